#include "mapping/index/reply.h"
#include "tests/support/unit.h"

static const char REPLY[] =
    "{\"pit_id\":\"p\",\"hits\": {\"total\":{\"value\":3},\"hits\": [\n"
    "{\"_id\":\"F\",\"_version\":1790000000000001,\"_source\":{\"a\":\n\"}\\\"\\\\\"},\"sort\":[4]},"
    "{\"sort\":[7,\"\\u5fae\"]} , {\"fields\":{\"user_id\":[\"u\"]},\"sort\":[8589934592]}"
    "]},\"timed_out\":false}";

static void test_hits_of_every_engine(void **state)
{
    (void)state;
    g_auto(reply_page) page = {0};
    search_hit hit;
    assert_true(reply_page_split(&page, STR("{\"hits\":{\"hits\":[]}}")) && page.hit_count == 0);
    assert_true(reply_page_split(&page, str_of(REPLY)));
    assert_int_equal(page.hit_count, 3);
    assert_true(json_is_false(json_object_get(page.envelope, "timed_out")));
    assert_true(reply_page_hit(&page, 0, &hit) && hit.version == 1790000000000001 && hit.position == 4);
    assert_str_equal(hit.key, "F");
    assert_str_equal(hit.source, "{\"a\": \"}\\\"\\\\\"}");
    assert_true(reply_page_hit(&page, 1, &hit) && hit.position == 7);
    assert_str_equal(hit.user, "微");
    assert_true(reply_page_hit(&page, 2, &hit) && hit.position == 8589934592);
    assert_str_equal(hit.user, "u");
}

static void test_a_reply_cut_anywhere_is_refused(void **state)
{
    (void)state;
    g_auto(reply_page) page = {0};
    for (size_t size = 0; size < strlen(REPLY); size++) {
        g_autofree char *cut = g_memdup2(REPLY, size);
        assert_false(reply_page_split(&page, (str){cut, size}));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_hits_of_every_engine),
                                       cmocka_unit_test(test_a_reply_cut_anywhere_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
