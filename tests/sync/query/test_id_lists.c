#include "sync/base/sorter.h"
#include "sync/query/ids.h"
#include "tests/support/unit.h"

#include <unistd.h>

static const struct list_case {
    const char *name, *content;
    const char *ids;     /* in order, each followed by | */
    const char *refusal; /* if `ids` is NULL */
} LISTS[] = {
    {"no header", "7\n255\nab\n", "255|7|ab|", NULL},
    {"one id and no line end", "7", "7|", NULL},
    {"an empty file", "", "", NULL},
    {"only a header", "user_id\n", "", NULL},
    {"as Windows saves it", "\xEF\xBB\xBFUser ID\r\n 7 \r\n\r\n\"8\"\r\n7\r\n", "7|8|", NULL},
    {"as a dataframe writes it", ",user_id\n0,7.0\n1,\n2,NA\n3,8.0\n", "7|8|", NULL},
    {"an export", "user_id,t.n_i\n'=1,5\n''@a,6\n\"a,b\",7\n", "'@a|=1|a,b|", NULL},
    {"an export of ids alone", "user_id\n#1\n\"a,b\"\nc|d\n\"e;f\"\n", "#1|a,b|c|d|e;f|", NULL},
    {"an export in JSON Lines", "{\"user_id\":\"'=1\",\"n\":1}\n{\"user_id\":\"7\"}\n", "'=1|7|", NULL},
    {"the user's column beside an order's id", "id;customer_id\n1;7\n", "7|", NULL},
    {"ids with a bar in them", "user_id\nauth0|1\nauth0|2\n", "auth0|1|auth0|2|", NULL},
    {"the same without a header, which could be a table", "7\nauth0|1\nauth0|2\n", NULL, "which of the 2"},
    {"JSON that lacks an id", "{\"user_id\":7}\n{\"uid\":8}\n", NULL, ":2: "},
    {"ids with a space in them", "a b\nc d\n", "a b|c d|", NULL},
    {"several columns and no heading", "1,7\n2,8\n", NULL, "which of the 2 columns"},
    {"an id that a spreadsheet rounded", "7\n1.51592E+18\n", NULL, ":2: "},
    {"lines that end in a separator", "7,\n8,\n", "7|8|", NULL},
    {"the same with a value after it", "7,\n8,\n9,10\n", NULL, ""},
    {"an id formatted as an amount", "user_id\n\"1,010\"\n", NULL, "as an amount"},
    {"a row with two ids", "user_id\n7\n8,9\n10\n", NULL, ":3: "},
};

static void test_list(void **state)
{
    const struct list_case *c = *state;
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    assert_true(g_file_set_contents_full(path, c->content, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    ts_error err = {0};
    g_autoptr(id_set) set = NULL;
    const ts_status status = id_set_read(path, NULL, &set, &err);
    unlink(path);
    if (!c->ids) {
        assert_int_equal(status, TS_ERR_DATA);
        assert_non_null(strstr(err.message, c->refusal));
        return;
    }
    assert_ok(status, &err);
    g_auto(buffer) listed = {0};
    str user;
    for (size_t position = 0; id_set_next(set, &position, &user);) {
        assert_true(id_set_has(set, user));
        buffer_add_str(&listed, user);
        buffer_add_byte(&listed, '|');
    }
    assert_str_equal(buffer_str(&listed), c->ids);
    assert_false(id_set_has(set, STR("70")));
}

static void test_membership(void **state)
{
    (void)state;
    enum { COUNT = 3000 };
    static char texts[COUNT][8];
    str thirds[COUNT / 3];
    for (int i = 0; i < COUNT; i++) {
        g_snprintf(texts[i], sizeof texts[i], "%d", i);
        if (i % 3 == 1)
            thirds[i / 3] = str_of(texts[i]);
    }
    ts_error err = {0};
    g_autoptr(id_set) set = NULL;
    assert_ok(id_set_of(thirds, COUNT / 3, &set, &err), &err);
    assert_int_equal(id_set_size(set), COUNT / 3);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(id_set_has(set, str_of(texts[i])), i % 3 == 1);
}

enum { RECORDS = 5003 };

static const struct sort_case {
    const char *name;
    size_t memory_bytes;
    uint64_t limit;
} SORTS[] = {
    {"in memory", SORTER_MEMORY_BYTES, UINT64_MAX},          {"in a few runs", 50000, UINT64_MAX},
    {"in more runs than stay open", 1000, UINT64_MAX},       {"the first few, from runs", 50000, 17},
    {"the first few, from memory", SORTER_MEMORY_BYTES, 17},
};

static ts_status expect_next(void *context, str key, str payload, ts_error *err)
{
    (void)err;
    int *next = context;
    g_autofree char *expected = g_strdup_printf("record%05d", (*next)++);
    assert_str_equal(key, expected);
    assert_str_equal(payload, expected + 6);
    return TS_OK;
}

static void test_sort(void **state)
{
    const struct sort_case *c = *state;
    g_autoptr(sorter) s = sorter_new(c->memory_bytes);
    ts_error err = {0};
    for (int i = 0; i < RECORDS; i++) {
        g_autofree char *key = g_strdup_printf("record%05d", i * 1237 % RECORDS);
        assert_ok(sorter_add(s, str_of(key), str_of(key + 6), &err), &err);
    }
    int next = 0;
    assert_ok(sorter_drain(s, c->limit, expect_next, &next, &err), &err);
    assert_int_equal(next, MIN(c->limit, RECORDS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_membership)};
    return RUN_CASES(LISTS, test_list) + RUN_CASES(SORTS, test_sort) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
