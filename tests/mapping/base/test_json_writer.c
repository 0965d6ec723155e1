/* The writer against jansson and printf, on seeded random values. */
#include <jansson.h>
#include <math.h>

#include "mapping/base/json_writer.h"
#include "tests/support/unit.h"

enum { ROUNDS = 30000 };

static json_t *read_back(value v)
{
    g_auto(buffer) out = {0};
    json_write_value(&out, v);
    json_t *parsed = json_loadb(out.data, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    assert_non_null(parsed);
    for (size_t i = 0; i < out.size; i++)
        assert_false(g_ascii_iscntrl(out.data[i]));
    return parsed;
}

static void test_strings(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int n = g_rand_int_range(random, 0, 40); n; n--)
            g_string_append_unichar(
                text, (gunichar)(g_rand_int_range(random, 0, 10)
                                     ? g_rand_int_range(random, '#', '[')
                                     : g_rand_int_range(random, 0, round % 2 ? 0x100 : 0xD000)));
        json_auto_t *parsed = read_back(value_string((str){text->str, text->len}));
        assert_true(str_equal((str){json_string_value(parsed), json_string_length(parsed)},
                              (str){text->str, text->len}));
    }
}

static void test_integers(void **state)
{
    (void)state;
    for (int bits = 0; bits < 64; bits++) {
        const int64_t numbers[] = {INT64_MAX >> bits, INT64_MIN / (INT64_C(1) << MIN(bits, 62)),
                                   (int64_t)pow(10, bits % 19), (int64_t)pow(10, bits % 19) - 1};
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
            json_auto_t *parsed = read_back(value_integer(numbers[i]));
            assert_true(json_is_integer(parsed) && json_integer_value(parsed) == numbers[i]);
        }
    }
    g_auto(buffer) text = {0};
    for (int64_t part = 0; part < 10000; part++) { /* every value of each half of a group of eight digits */
        text.size = 0;
        json_write_integer(&text, part * 10001);
        g_autofree char *expected = g_strdup_printf("%" G_GINT64_FORMAT, part * 10001);
        assert_string_equal(buffer_text(&text), expected);
    }
}

static void test_doubles_keep_15_digits(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t round = 0; round < ROUNDS; round++) {
        double x = g_rand_int_range(random, -1000000, 1000000) / pow(10, g_rand_int_range(random, -12, 12));
        for (int nudges = g_rand_int_range(random, 0, 8); nudges; nudges--)
            x = nextafter(x, INFINITY);
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        const double expected = g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", x), NULL);
        json_auto_t *parsed = read_back(value_double(x));
        assert_true(json_is_real(parsed) && json_real_value(parsed) == expected);
        assert_true(round_to_15_digits(x) == expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_strings), cmocka_unit_test(test_integers),
                                       cmocka_unit_test(test_doubles_keep_15_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
