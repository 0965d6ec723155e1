#include "tests/fuzz/scan_checks.h"
#include "tests/support/unit.h"

#define CSV(delimiter)                                                                                       \
    {                                                                                                        \
        FORMAT_CSV, delimiter, '\n', 2                                                                       \
    }
#define JSON                                                                                                 \
    {                                                                                                        \
        FORMAT_JSONL, 0, '\n', 0                                                                             \
    }
#define ACCESS                                                                                               \
    {                                                                                                        \
        FORMAT_ACCESS_LOG, 0, '\n', 0                                                                        \
    }

static const struct scan_case {
    const char *name;
    dialect dialect;
    const char *text, *rows;
} CASES[] = {
    {"plain", CSV(','), "a,b\nc,\n,d", "1:a|b\n2:c|\n3:|d\n"},
    {"CRLF and padding", CSV(','), " a , b \r\n\"c\" , \" d \"\r\n", "1:a|b\n2:c| d \n"},
    {"blank and separator-only rows", CSV(';'), "\n;;\n ; \r\na;b\n\x1A", "4:a|b\n"},
    {"quoted delimiters, quotes and lines", CSV(','), "\"a,\"\"b\"\"\",\"c\nd\"\ne,f\n",
     "1:a,\"b\"|c\nd\n3:e|f\n"},
    {"a quote inside a cell is a byte", CSV(','), "5\" disk,a\nb,c\"\n", "1:5\" disk|a\n2:b|c\"\n"},
    {"an open quote costs its row", CSV(','), "a,\"b\nc,d\ne,f\n", "1!\n2:c|d\n3:e|f\n"},
    {"also when a later cell is quoted", CSV(','), "a,\"b\nc,d\ne,\"f\"\n", "1!\n2:c|d\n3:e|f\n"},
    {"text after the closing quote", CSV(','), "\"a\" b,c\nd,e\n", "1!\n2:d|e\n"},
    {"tabs need no quoting", CSV('\t'), "\"a\" b\tc\n\t\"d\n", "1:\"a\" b|c\n2:|\"d\n"},
    {"Hive", CSV(1), "\"a\"\001\\N\001b\n", "1:\"a\"||b\n"},
    {"old Mac line ends", {FORMAT_CSV, ',', '\r', 2}, "a,b\rc,\"d\re\"\r", "1:a|b\n2:c|d\re\n"},
    {"bytes that are not UTF-8", CSV(','), "a,\xE9\nb,é\nc,\xED\xA0\x80\n", "1!\n2:b|é\n3!\n"},
    {"every digit is kept", JSON, "{\"a\":12345678901234567890,\"b\":null}", "1:12345678901234567890|\n"},
    {"nesting", JSON, "{\"a\":{\"b\":[1,true]}}\r\n\n", "1:{\"b\":[1,true]}|[1,true]|1|true\n"},
    {"half a surrogate pair", JSON, "{\"a\":\"\\ud83d!\\ud83d\\ude00\"}", "1:\uFFFD!😀\n"},
    {"lines that are not objects", JSON, "[1]\n{\"a\":1}x\n{\"a\":01}\n{\"a\":\n{}", "1!\n2!\n3!\n4!\n5:\n"},
    {"combined log", ACCESS,
     "192.0.2.1 - ann lee [01/Sep/2026:10:00:00 +0000] \"GET /a b?c=1 HTTP/1.1\" 200 5 \"-\" \"x "
     "\\\"\\xC3\\xA9\\x22\" \"more\"\r\n",
     "1:192.0.2.1|ann lee|01/Sep/2026:10:00:00 +0000|GET|/a b|c=1|200|5||x \"é\"\n"},
    {"common log with a virtual host", ACCESS, "shop.example:443 ::1 - - [t] \"-\" 400 -",
     "1:::1||t||||400|||\n"},
    {"a request of bytes", ACCESS, "::1 - - [t] \"\\x16\\x03 \\xFF\" 400 0",
     "1:::1||t|\\x16\\x03|\\xFF||400|0||\n"},
    {"a log line cut short", ACCESS, "::1 - - [t] \"GET / HTTP/1.1\" 200 5 \"-\" \"Mozi", "1!\n"},
};

static void test_case(void **state)
{
    const struct scan_case *c = *state;
    g_auto(buffer) rows = {0};
    spell_rows(&rows, c->dialect, str_of(c->text), 1);
    assert_str_equal(buffer_str(&rows), c->rows);
    for (size_t step = 1; step < 20; step++)
        assert_true(blocks_agree_with_whole(c->dialect, str_of(c->text), step));
}

static void add_any(buffer *out, GRand *random, const char *const *pieces, size_t piece_count, int most)
{
    for (int left = g_rand_int_range(random, 0, most + 1); left; left--)
        buffer_add_text(out, pieces[g_rand_int_range(random, 0, (int)piece_count)]);
}

static const char *const CSV_PIECES[] = {",", "\"", "\n", "\r\n", " ", "a", "é", "\"\"", "0123456789abcdef",
                                         "\t"};

static void test_written_cells_are_read_back(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 3000; round++) {
        g_auto(buffer) row = {0};
        buffer cells[5] = {{0}};
        for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
            buffer_add_text(&cells[i], i == 2 ? "x" : "");
            add_any(&cells[i], random, CSV_PIECES, G_N_ELEMENTS(CSV_PIECES), 4);
            g_autoptr(GString) written = g_string_new(buffer_text(&cells[i]));
            if (strpbrk(written->str, ",\"\r\n") || g_rand_boolean(random)) {
                g_string_replace(written, "\"", "\"\"", 0);
                g_string_append(g_string_prepend(written, "\""), "\"");
            }
            buffer_add_text(&row, written->str);
            buffer_add_text(&row, i + 1 < G_N_ELEMENTS(cells) ? "," : "\r\n");
        }
        g_auto(scanner) s = {0};
        scanner_start(&s, (dialect)CSV(','), buffer_str(&row), 1);
        assert_true(scanner_next(&s));
        assert_null(s.problem);
        assert_int_equal(s.count, G_N_ELEMENTS(cells));
        for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
            assert_str_equal(s.cells[i], buffer_text(&cells[i]));
            buffer_free(&cells[i]);
        }
        assert_false(scanner_next(&s));
    }
}

static const char *const TIDY_PIECES[] = {"\"a,b\",", "\"\",", "\"a\"\"\"\r\n", "abc,", " \\N,", "\"a\"\n"};

static void test_any_text_can_be_cut_into_blocks(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 3000; round++) {
        g_auto(buffer) text = {0};
        buffer_add_text(&text, "a,");
        for (int part = 0; part < 3; part++) {
            add_any(&text, random, TIDY_PIECES, G_N_ELEMENTS(TIDY_PIECES), round % 40);
            add_any(&text, random, CSV_PIECES, G_N_ELEMENTS(CSV_PIECES), 40 - round % 40);
        }
        if (!blocks_agree_with_whole((dialect)CSV(round % 2 ? ',' : '\t'), buffer_str(&text),
                                     1 + round % 211))
            fail_msg("%s", buffer_text(&text));
    }
}

static void add_json(buffer *out, GRand *random, int depth)
{
    static const char *const SCALARS[] = {"0", "-12", "1.5e-3", "2E+2", "true", "false", "null"};
    static const char *const LETTERS[] = {
        "a", ".", "é", "\\\"", "\\\\", "\\n", "\\u00e9", "\\ud83d\\ude00", "0123456789"};
    const int kind = depth ? g_rand_int_range(random, depth > 3 ? 2 : 0, 6) : 0;
    if (kind >= 4) {
        buffer_add_text(out, SCALARS[g_rand_int_range(random, 0, G_N_ELEMENTS(SCALARS))]);
        return;
    }
    buffer_add_byte(out, "{[\"\""[kind]);
    for (int i = 0, count = g_rand_int_range(random, 0, 5); kind < 2 && i < count; i++) {
        buffer_add_text(out, i ? ", " : "");
        if (kind == 0) {
            buffer_add_byte(out, '"');
            add_any(out, random, LETTERS, G_N_ELEMENTS(LETTERS), 3);
            buffer_add(out, (char[]){(char)('a' + i), '"', ':'}, 3);
        }
        add_json(out, random, depth + 1);
    }
    add_any(out, random, LETTERS, G_N_ELEMENTS(LETTERS), kind < 2 ? 0 : 4);
    buffer_add_byte(out, "}]\"\""[kind]);
}

static void test_json_is_read_as_jansson_reads_it(void **state)
{
    (void)state;
    static const char DAMAGE[] = "{}[]\",:\\ \t0-.eu\x01\xC3";
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 6000; round++) {
        g_auto(buffer) line = {0};
        add_json(&line, random, 0);
        if (round % 2)
            line.data[g_rand_int_range(random, 0, (int)line.size)] = DAMAGE[round / 2 % (sizeof DAMAGE - 1)];
        if (!json_agrees_with_jansson(buffer_str(&line)))
            fail_msg("%s", buffer_text(&line));
    }
}

static const char *problem_of_repeated(dialect d, const char *start, const char *piece, size_t count)
{
    g_auto(buffer) line = {0};
    buffer_add_text(&line, start);
    for (size_t i = 0; i < count; i++)
        buffer_add_text(&line, piece);
    g_auto(scanner) s = {0};
    scanner_start(&s, d, buffer_str(&line), 1);
    assert_true(scanner_next(&s));
    return s.problem ? s.problem : "";
}

static void test_limits(void **state)
{
    (void)state;
    assert_string_equal(problem_of_repeated((dialect)CSV(','), "", "a", ROW_MAX_BYTES), "");
    assert_non_null(strstr(problem_of_repeated((dialect)CSV(','), "a", "a", ROW_MAX_BYTES), "1 MiB"));
    assert_non_null(strstr(problem_of_repeated((dialect)CSV(','), "a", ",", 100000), "100,000"));
    assert_non_null(strstr(problem_of_repeated((dialect)JSON, "{\"a\":", "[", 100000), "64 deep"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_written_cells_are_read_back),
                                       cmocka_unit_test(test_any_text_can_be_cut_into_blocks),
                                       cmocka_unit_test(test_json_is_read_as_jansson_reads_it),
                                       cmocka_unit_test(test_limits)};
    return RUN_CASES(CASES, test_case) + cmocka_run_group_tests(tests, NULL, NULL);
}
