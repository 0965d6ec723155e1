/* Whatever the request sizes and the failures, each item ends with the answer that was meant for it. */
#include "tests/support/unit.h"

#include "sync/elastic/bulk_queue.h"

enum { GROUPS = 12, LOADS = 3 };

/* An item's version is its user's number, and that decides its final answer. */
static const bulk_outcome FATES[] = {BULK_WRITTEN, BULK_CONFLICT, BULK_REFUSED};

static size_t submit_groups(bulk_queue *q, GRand *random)
{
    int user = 0;
    for (unsigned partition = 0; partition < GROUPS; partition++) {
        bulk_group *g = bulk_group_new(partition, 0);
        for (int left = g_rand_int_range(random, 0, 20); left; left--, user++) {
            g_autofree char *id = g_strdup_printf("%d", user);
            bulk_group_add(g, str_of(id), user, g_rand_boolean(random) ? STR("{}") : STR(""));
        }
        bulk_queue_add(q, g);
    }
    return (size_t)user;
}

/* Plays the engine, going only by the request's body. */
static size_t answer(bulk_queue *q, bulk_load *load, GRand *random)
{
    g_auto(buffer) body = {0};
    g_autoptr(GArray) failures = g_array_new(FALSE, FALSE, sizeof(bulk_failure));
    const size_t actions = bulk_load_write(load, &body);
    const char *at = buffer_text(&body);
    assert_int_equal(actions, load->item_count + !strstr(at, "{\"index\""));
    for (size_t position = 0; (at = strstr(at, "\"version\":")); position++) {
        at += strlen("\"version\":");
        const int64_t user = g_ascii_strtoll(at, NULL, 10);
        bulk_failure f = {position, user % 3 == 1 ? ANSWER_CONFLICT : ANSWER_BAD_DOCUMENT, user + 1, "bad"};
        if (g_rand_boolean(random))
            f.kind = ANSWER_BUSY;
        if (f.kind == ANSWER_BUSY || user % 3)
            g_array_append_val(failures, f);
    }
    return bulk_queue_settle(q, load, (const void *)failures->data, failures->len);
}

static size_t check_finished(bulk_queue *q)
{
    size_t items = 0;
    for (bulk_group *g; (g = g_queue_pop_head(&q->finished)); bulk_group_free(g))
        for (size_t i = 0; i < bulk_group_size(g); i++, items++) {
            const bulk_item item = bulk_group_item(g, i);
            g_autofree char *id = g_strndup(item.user.data, item.user.size);
            const int64_t user = g_ascii_strtoll(id, NULL, 10);
            assert_int_equal(item.outcome, FATES[user % 3]);
            assert_int_equal(item.index_version, item.outcome == BULK_CONFLICT ? user + 1 : 0);
        }
    return items;
}

static void every_item_gets_its_own_answer(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        bulk_queue q = {0};
        bulk_load loads[LOADS] = {0};
        const size_t submitted = submit_groups(&q, random);
        size_t settled = 0, collected = 0;
        while (q.open_groups) {
            bulk_load *load = &loads[g_rand_int_range(random, 0, LOADS)];
            const size_t limit = (size_t)g_rand_int_range(random, 1, 3000);
            if (!load->item_count) {
                bulk_queue_take(&q, limit, load);
                assert_true(load->byte_count <= limit || load->item_count == 1);
            } else if (limit % 4 == 0) {
                bulk_queue_put_back(&q, load);
            } else {
                settled += answer(&q, load, random);
            }
            collected += check_finished(&q);
        }
        assert_int_equal(settled, submitted);
        assert_int_equal(collected, submitted);
        assert_int_equal(q.waiting_bytes, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_item_gets_its_own_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
