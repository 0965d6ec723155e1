#include "mapping/base/json_writer.h"
#include "mapping/base/number_parse.h"
#include "tests/support/unit.h"

// clang-format off
#define POINT {.decimal = '.'}
#define COMMA {.decimal = ','}
#define STATED(mark) {.decimal = (mark), .is_stated = true}
#define FIELD {.decimal = '.', .allows_placeholders = true}
// clang-format on

/* `expected` is the number as JSON, or part of the complaint. */
static const struct number_case {
    const char *text;
    value_kind type;
    number_style style;
    const char *expected;
} CASES[] = {
    {"42", VALUE_INTEGER, POINT, "42"},
    {" +42 ", VALUE_INTEGER, POINT, "42"},
    {"\u221242", VALUE_INTEGER, POINT, "-42"},
    {"42.00", VALUE_INTEGER, POINT, "42"},
    {"1.5e3", VALUE_INTEGER, POINT, "1500"},
    {"9223372036854775807", VALUE_INTEGER, POINT, "9223372036854775807"},
    {"9223372036854775808", VALUE_INTEGER, POINT, "out of range"},
    {"-9223372036854775808", VALUE_INTEGER, POINT, "out of range"},
    {"1.51592E+18", VALUE_INTEGER, POINT, "lost digits"},
    {"42.5", VALUE_INTEGER, POINT, "not a whole number"},
    {"1e-9999999", VALUE_INTEGER, POINT, "not a whole number"},
    {"1:02:03", VALUE_INTEGER, POINT, "3723"},
    {"100:00:00", VALUE_INTEGER, POINT, "360000"},
    {"0:00:01.05", VALUE_DOUBLE, POINT, "1.05"},
    {"02:03", VALUE_INTEGER, POINT, "not a number"},
    {"1:60:00", VALUE_INTEGER, POINT, "not a number"},
    {"42", VALUE_DOUBLE, POINT, "42.0"},
    {".5", VALUE_DOUBLE, POINT, "0.5"},
    {"-0.0", VALUE_DOUBLE, POINT, "0.0"},
    {"1e999", VALUE_DOUBLE, POINT, "out of range"},
    {"42", VALUE_MISSING, POINT, "42"},
    {"-42.0", VALUE_MISSING, POINT, "-42.0"},
    {"", VALUE_DOUBLE, POINT, "null"},
    {"NA", VALUE_INTEGER, POINT, "null"},
    {"\\N", VALUE_DOUBLE, POINT, "null"},
    {"NaN", VALUE_DOUBLE, POINT, "not a number"},
    {"inf", VALUE_DOUBLE, POINT, "not a number"},
    {"0x10", VALUE_INTEGER, POINT, "not a number"},
    {"12 kg", VALUE_DOUBLE, POINT, "not a number"},
    {"$12", VALUE_DOUBLE, POINT, "not a number"},
    {"-", VALUE_DOUBLE, POINT, "not a number"},
    {".", VALUE_DOUBLE, POINT, "not a number"},
    {"1.2.3", VALUE_DOUBLE, POINT, "not a number"},
    {"1 2", VALUE_DOUBLE, POINT, "not a number"},
    {"12,34.5", VALUE_DOUBLE, POINT, "not a number"},
    {"1,234.50", VALUE_DOUBLE, POINT, "1234.5"},
    {"1,234,567", VALUE_INTEGER, POINT, "1234567"},
    {"1.234,50", VALUE_DOUBLE, COMMA, "1234.5"},
    {"1\u00A0234,5", VALUE_DOUBLE, COMMA, "1234.5"},
    {"1'234.5", VALUE_DOUBLE, POINT, "1234.5"},
    {"12,5", VALUE_DOUBLE, COMMA, "12.5"},
    {"12.5", VALUE_DOUBLE, COMMA, "12.5"},
    {"0.125", VALUE_DOUBLE, COMMA, "0.125"},
    {"1,234", VALUE_DOUBLE, COMMA, "1.234"},
    {"12,5", VALUE_DOUBLE, POINT, "unexpected decimal mark"},
    {"12.5", VALUE_DOUBLE, STATED(','), "unexpected decimal mark"},
    {"1,234", VALUE_DOUBLE, POINT, "or a thousands mark"},
    {"1.234", VALUE_DOUBLE, COMMA, "or a thousands mark"},
    {"1,200", VALUE_INTEGER, POINT, "1200"},
    {"1,000", VALUE_INTEGER, COMMA, "or a thousands mark"},
    {"1,234", VALUE_DOUBLE, STATED('.'), "1234.0"},
    {"1.234", VALUE_INTEGER, STATED(','), "1234"},
    {"NaN", VALUE_DOUBLE, FIELD, "null"},
    {"-nan", VALUE_DOUBLE, FIELD, "null"},
    {" N/a ", VALUE_DOUBLE, FIELD, "null"},
    {"#N/A", VALUE_DOUBLE, FIELD, "null"},
    {"<NA>", VALUE_DOUBLE, FIELD, "null"},
    {"NONE", VALUE_DOUBLE, FIELD, "null"},
    {"Null", VALUE_DOUBLE, FIELD, "null"},
    {"NA_real_", VALUE_DOUBLE, FIELD, "null"},
    {"-", VALUE_DOUBLE, FIELD, "null"},
    {"\u2014", VALUE_DOUBLE, FIELD, "null"},
    {".", VALUE_DOUBLE, FIELD, "null"},
    {"-1.#IND", VALUE_DOUBLE, FIELD, "null"},
    {"#VALUE!", VALUE_DOUBLE, FIELD, "not a number"},
    {"#DIV/0!", VALUE_DOUBLE, FIELD, "not a number"},
    {"about 5", VALUE_DOUBLE, FIELD, "not a number"},
    {"Inf", VALUE_DOUBLE, FIELD, "not a number"},
    {"-Infinity", VALUE_DOUBLE, FIELD, "not a number"},
    {"nano", VALUE_DOUBLE, FIELD, "not a number"},
    {"n/a", VALUE_INTEGER, FIELD, "null"},
    {"-1", VALUE_INTEGER, FIELD, "-1"},
    {"1,234", VALUE_DOUBLE, FIELD, "or a thousands mark"},
};

static void test_spelling(void **state)
{
    const struct number_case *c = *state;
    ts_error err = {0};
    value number;
    g_auto(buffer) written = {0};
    if (number_parse_styled(str_of(c->text), c->type, c->style, &number, &err) != TS_OK) {
        assert_true(g_str_has_suffix(err.message, c->expected));
        return;
    }
    json_write_value(&written, number);
    assert_str_equal(buffer_str(&written), c->expected);
}

static void test_doubles_are_rounded_as_by_strtod(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 50000; i++) {
        char text[48];
        g_snprintf(text, sizeof text, "%s%u.%0*u", i % 5 ? "" : "-", g_rand_int(random) >> i % 32, i % 7,
                   g_rand_int(random) >> i % 29);
        ts_error err;
        value number;
        assert_ok(number_parse(str_of(text), VALUE_DOUBLE, '.', &number, &err), &err);
        if (number.real != g_ascii_strtod(text, NULL))
            fail_msg("%s gave %.17g", text, number.real);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_doubles_are_rounded_as_by_strtod)};
    return RUN_CASES(CASES, test_spelling) + cmocka_run_group_tests(tests, NULL, NULL);
}
