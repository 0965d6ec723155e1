#include "mapping/model/user_id.h"
#include "tests/support/unit.h"

static const struct id_case {
    const char *text, *id, *key; /* a NULL id is refused, and an empty one is no user */
} CASES[] = {
    {"255", "255", "FF000000"},
    {"0", "0", "00000000"},
    {" 305419896\t", "305419896", "87654321"},
    {"4294967295", "4294967295", "FFFFFFFF"},
    {"4294967296", "4294967296", "0000000010000000"},
    {"18446744073709551615", "18446744073709551615", "FFFFFFFFFFFFFFFF"},
    {"18446744073709551616", "18446744073709551616", "6313631353539303733373034343736343438313s"},
    {"s_01", "s_01", "1303F537s"},
    {"007", "007", "730303s"},
    {"-1", "-1", "13D2s"},
    {"用", "用", "8A497Es"},
    {"123.0", "123", "B7000000"},
    {"123.5", "123.5", "53E2332313s"},
    {"12E45678", "12E45678", "8373635343542313s"},
    {"9007199254740992.0", NULL, NULL},
    {"1.51592E+18", NULL, NULL},
    {"1,5E+18", NULL, NULL},
    {"2e+17", NULL, NULL},
    {"\xff", NULL, NULL},
    {" ", "", NULL},
    {"NULL", "", NULL},
    {"\\N", "", NULL},
    {"undefined", "", NULL},
    {"None", "", NULL},
    {"nan", "", NULL},
    {"NaN", "", NULL},
    {"-", "", NULL},
    {"(null)", "", NULL},
    {"N/A", "", NULL},
    {"#N/A", "", NULL},
    {"00000000-0000-0000-0000-000000000000", "", NULL},
    {"Nan", "Nan", "E616E4s"},
};

static void test_id(void **state)
{
    const struct id_case *c = *state;
    ts_error err = {0};
    str id = {0};
    assert_int_equal(user_id_normalise(str_of(c->text), &id, &err), c->id ? TS_OK : TS_ERR_DATA);
    if (c->id)
        assert_str_equal(id, c->id);
    if (!c->id || !c->key)
        return;
    g_auto(buffer) key = {0}, back = {0};
    user_id_write_key(&key, id);
    assert_str_equal(buffer_str(&key), c->key);
    assert_true(user_id_from_key(&back, buffer_str(&key)));
    assert_str_equal(buffer_str(&back), c->id);
}

static const char *const NO_USERS_KEYS[] = {"",     "s",   "FF", "GG000000", "FF00000000000000",
                                            "133s", "13s", "FFs"};

static void test_no_users_key(void **state)
{
    g_auto(buffer) id = {0};
    assert_false(user_id_from_key(&id, str_of(*(const char **)*state)));
}

static void test_only_digits_are_plain(void **state)
{
    (void)state;
    for (size_t size = 4; size <= 16; size++)
        for (size_t at = 0; at < size; at++)
            for (int byte = 0; byte < 256; byte++) {
                char text[] = "9012345678999999";
                text[at] = (char)byte;
                assert_int_equal(user_id_is_plain((str){text, size}), g_ascii_isdigit(byte));
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_only_digits_are_plain)};
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_CASES(CASES, test_id) +
           RUN_CASES(NO_USERS_KEYS, test_no_users_key);
}
