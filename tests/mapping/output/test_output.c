#include "mapping/output/bins.h"
#include "mapping/output/csv.h"
#include "mapping/output/table.h"
#include "mapping/output/terminal.h"
#include "tests/support/unit.h"

#include <float.h>
#include <math.h>

static const struct cell_case {
    const char *name, *text, *written, *copied;
} CELLS[] = {
    {"plain text", "gold", "gold", "gold"},
    {"nothing", "", "", ""},
    {"a comma", "a,b", "\"a,b\"", "\"a,b\""},
    {"a quote", "5\" disk", "\"5\"\" disk\"", "\"5\"\" disk\""},
    {"a line end", "a\nb", "\"a\nb\"", "\"a\nb\""},
    {"a formula", "=1+1", "'=1+1", "'=1+1"},
    {"a function", "@SUM(A1)", "'@SUM(A1)", "'@SUM(A1)"},
    {"arithmetic", "-2+3", "'-2+3", "'-2+3"},
    {"a formula after white space", "\t=1", "\"'\t=1\"", "\"'\t=1\""},
    {"a formula after a semicolon", "a;=1", "\"a;=1\"", "\"a;=1\""},
    {"a full-width sign", "＝1", "'＝1", "'＝1"},
    {"a phone number", "+8613800138000", "'+8613800138000", "'+8613800138000"},
    {"a negative amount", "-1,234.50", "\"'-1,234.50\"", "\"-1,234.50\""},
    {"an exponent", "-1e-5", "'-1e-5", "-1e-5"},
    {"a reference to a cell", "-E5", "'-E5", "'-E5"},
    {"text that looks guarded", "'=1", "''=1", "'=1"},
    {"a harmless apostrophe", "'tis", "'tis", "'tis"},
};

static void test_cell(void **state)
{
    const struct cell_case *c = *state;
    g_auto(buffer) written = {0};
    g_auto(buffer) copied = {0};
    csv_write_text(&written, str_of(c->text));
    csv_copy_cell(&copied, str_of(c->text));
    assert_str_equal(buffer_str(&written), c->written);
    assert_str_equal(buffer_str(&copied), c->copied);
}

static void test_every_guard_comes_off_again(void **state)
{
    (void)state;
    static const char LETTERS[] = "'=+-@ a1";
    for (unsigned n = 0; n < 8 * 8 * 8 * 8; n++) {
        const char text[] = {LETTERS[n & 7], LETTERS[n >> 3 & 7], LETTERS[n >> 6 & 7], LETTERS[n >> 9], 0};
        g_auto(buffer) out = {0};
        csv_write_text(&out, str_of(text));
        const char *written = buffer_text(&out);
        assert_int_equal(strspn(written + strspn(written, " "), "=+-@"), 0);
        assert_str_equal(csv_unguard(buffer_str(&out)), text);
    }
}

static void test_values_in_cells(void **state)
{
    (void)state;
    const value members[] = {value_string(STR("=a")), value_integer(-2)};
    const value row[] = {value_integer(-5),
                         value_double(-0.25),
                         value_missing(),
                         {.kind = VALUE_LIST, .size = 1, .members = members},
                         {.kind = VALUE_MAP, .size = 1, .members = members}};
    g_auto(buffer) out = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(row); i++) {
        csv_write_value(&out, row[i]);
        buffer_add_byte(&out, '|');
    }
    assert_str_equal(buffer_str(&out),
                     "-5|-0.25||\"[\"\"=a\"\"]\"|\"[{\"\"key\"\":\"\"=a\"\",\"\"value\"\":-2}]\"|");
}

static const struct terminal_case {
    const char *name, *text, *shown;
    size_t width;
} TERMINAL[] = {
    {"an escape sequence", "\033[2J", "\\x1b[2J", 7},
    {"line ends", "a\r\n", "a\\x0d\\n", 7},
    {"a C1 control", "\xc2\x9b", "\\x9b", 4},
    {"bytes that are not text", "\xff\xe4\xb8", "\\xff\\xe4\\xb8", 12},
    {"wide letters", "微信", "微信", 4},
    {"a combining accent", "e\xcc\x81", "e\xcc\x81", 1},
};

static void test_terminal(void **state)
{
    const struct terminal_case *c = *state;
    g_auto(buffer) out = {0};
    terminal_write(&out, str_of(c->text));
    assert_str_equal(buffer_str(&out), c->shown);
    assert_int_equal(terminal_width(buffer_str(&out)), c->width);
}

static void test_text_cannot_be_reversed_on_a_terminal(void **state)
{
    (void)state;
    char override[6] = {0};
    g_auto(buffer) out = {0};
    terminal_write(&out, (str){override, (size_t)g_unichar_to_utf8(0x202E, override) + 1});
    assert_str_equal(buffer_str(&out), "\\u202e\\x00");
}

static void test_table(void **state)
{
    (void)state;
    g_autoptr(table) t = table_new();
    g_auto(buffer) out = {0};
    table_add_headings(t, (const char *[]){"app", "users", NULL});
    table_add_text(t, STR("微信"));
    table_add_value(t, value_integer(1200000));
    table_add_bar(t, 60);
    table_end_row(t);
    table_add_prose(t, "a\n  b\a");
    table_add_number(t, "%d", 3);
    table_add_bar(t, 3);
    table_write(t, &out);
    assert_str_equal(buffer_str(&out), "app        users\n"
                                       "微信     1200000  ██████████████████████████████\n"
                                       "a b\\x07        3  █▌\n");
}

static const struct bins_case {
    const char *name;
    double least, greatest;
    value_kind type;
    size_t most, count;
    double first, second;
} BINS[] = {
    {"round edges", 3, 947, VALUE_DOUBLE, 20, 19, 0, 50},
    {"the greatest on an edge", 0, 100, VALUE_INTEGER, 10, 6, 0, 20},
    {"tenths", 0.3, 0.95, VALUE_DOUBLE, 10, 7, 0.3, 0.4},
    {"negative numbers", -12, 7, VALUE_INTEGER, 5, 5, -15, -10},
    {"one value", 5, 5, VALUE_DOUBLE, 20, 1, 5, 6},
};

static void test_bins(void **state)
{
    const struct bins_case *c = *state;
    value edges[21];
    assert_int_equal(bins_choose(c->least, c->greatest, c->type, c->most, edges), c->count);
    assert_true(value_real(edges[0]) == c->first && value_real(edges[1]) == c->second);
}

static void check_bins(double least, double greatest, value_kind type, size_t most)
{
    value edges[21];
    const size_t count = bins_choose(least, greatest, type, most, edges);
    assert_in_range(count, 1, most);
    assert_true(edges[0].kind == type && value_real(edges[0]) <= least);
    assert_true(edges[count].kind == VALUE_MISSING || value_real(edges[count]) > greatest);
    for (size_t i = 1; i < count; i++)
        assert_true(value_compare(edges[i - 1], edges[i]) < 0);
}

static void test_bins_cover_any_range(void **state)
{
    (void)state;
    static const double ENDS[] = {-DBL_MAX, -0x1p63, -1e15, -3,       -1e-310, 0,      1e-9,
                                  0.1,      1,       1e15,  1e15 + 1, 0x1p63,  DBL_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(ENDS); i++)
        for (size_t j = i; j < G_N_ELEMENTS(ENDS); j++)
            for (size_t most = 1; most <= 20; most++) {
                check_bins(ENDS[i], ENDS[j], VALUE_DOUBLE, most);
                if (fabs(ENDS[i]) <= 0x1p63 && fabs(ENDS[j]) <= 0x1p63)
                    check_bins(floor(ENDS[i]), floor(ENDS[j]), VALUE_INTEGER, most);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_guard_comes_off_again), cmocka_unit_test(test_values_in_cells),
        cmocka_unit_test(test_text_cannot_be_reversed_on_a_terminal), cmocka_unit_test(test_table),
        cmocka_unit_test(test_bins_cover_any_range)};
    return RUN_CASES(CELLS, test_cell) + RUN_CASES(TERMINAL, test_terminal) + RUN_CASES(BINS, test_bins) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
