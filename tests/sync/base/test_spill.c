#include "mapping/base/buffer.h"
#include "sync/base/spill.h"
#include "tests/support/unit.h"

enum { USERS = 40, PAYLOADS = 700, PAYLOAD_BYTES = 1000, LIMIT = 600 };

/* More than one slice holds, all in one partition. */
static void test_a_large_partition_comes_back_whole_in_slices(void **state)
{
    (void)state;
    g_autoptr(spill) s = spill_new();
    ts_error err = {0};
    char user[16], payload[PAYLOAD_BYTES] = {0};
    for (int i = 0; i < USERS * PAYLOADS; i++) {
        g_snprintf(user, sizeof user, "%d", i % USERS);
        g_snprintf(payload, sizeof payload, "%s %d", user, i / USERS);
        spill_place place;
        assert_ok(spill_begin(s, 0, 5, str_of(user), sizeof payload, &place, &err), &err);
        spill_end(place, mempcpy(place.payload, payload, sizeof payload));
    }
    assert_int_equal(spill_slice_count(s, 4), 0);
    assert_int_equal(spill_slice_count(s, 5), 2);

    g_auto(spill_slice) slice = {0};
    size_t users = 0;
    for (size_t index = 0; index < 2; index++, users += slice.count) {
        assert_ok(spill_load(s, 5, index, LIMIT, &slice, &err), &err);
        for (const spill_group *g = slice.groups; g < slice.groups + slice.count; g++) {
            assert_ptr_equal(spill_find(&slice, g->user), g);
            assert_int_equal(spill_slice_of(g->user, 2), index);
            assert_int_equal(g->count, LIMIT);
            assert_int_equal(g->dropped, PAYLOADS - LIMIT);
            for (size_t i = 0; i < g->count; i++) {
                g_snprintf(payload, sizeof payload, "%.*s %zu", STR_ARG(g->user), i);
                assert_string_equal(g->payloads[i].data, payload);
            }
        }
    }
    assert_int_equal(users, USERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_large_partition_comes_back_whole_in_slices)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
