/* Ingest on the memory store: reading, recording, applying and confirming, with no server. */
#include "sync/ingest/compute.h"
#include "sync/ingest/ingest.h"
#include "sync/query/view.h"
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

#define HEADER "user,time,amount\n"
#define SEPTEMBER_1 (1788220800 * SECOND_US)

typedef struct {
    workspace workspace;
    ts_error err;
} fixture;

static int set_up(void **state)
{
    fixture *f = *state = g_new0(fixture, 1);
    f->workspace.config =
        config_fixture("name: t\nsources: {s: {user: user, time: time, fields: {amount: integer}}}\n"
                       "tags: {t.week_i: sum(amount) over 7d}");
    f->workspace.store = store_open_memory("t", UINT64_MAX, NULL);
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    store_free(f->workspace.store);
    config_free(f->workspace.config);
    g_free(f);
    return 0;
}

typedef enum { WHOLE, DRY_RUN, KILLED_BEFORE_CONFIRMING } ending;

static pass_counts run(fixture *f, const char *rows, int day, ending end)
{
    const sync_options options = {true, SEPTEMBER_1 + day * DAY_US, .body = &(str){rows, strlen(rows)},
                                  .is_dry_run = end == DRY_RUN};
    g_auto(loaded_store) ls = {.workspace = &f->workspace};
    assert_ok(loaded_store_define(&ls, f->workspace.config->definitions->text, &f->err), &f->err);
    assert_ok(loaded_store_load(&ls, &f->err), &f->err);
    g_autoptr(ingest) in = ingest_new(&ls, &options);
    assert_ok(ingest_choose_sources(in, &f->err), &f->err);
    assert_ok(ingest_read(in, true, &f->err), &f->err);
    assert_ok(ingest_record(in, &f->err), &f->err);
    pass p = {&ls, options.is_dry_run, .batch = in->batch, .shares = in->shares};
    assert_ok(compute_all(&p, &f->err), &f->err);
    if (end == WHOLE)
        assert_ok(ingest_confirm(in, &f->err), &f->err);
    return p.counts;
}

static ts_status take_tag(void *sum, size_t position G_GNUC_UNUSED, const profile *user,
                          ts_error *err G_GNUC_UNUSED)
{
    *(int64_t *)sum = user ? user->values[0].integer : -1;
    return TS_OK;
}

/* -1 for a user with no profile. */
static int64_t week_of(fixture *f, const char *user)
{
    g_autoptr(store_view) v = NULL;
    int64_t sum = 0;
    assert_ok(store_view_open(&f->workspace, &v, &f->err), &f->err);
    assert_ok(store_view_get(v, VIEW_AS_IT_IS, &(str){user, strlen(user)}, 1, take_tag, &sum, &f->err),
              &f->err);
    return sum;
}

static bool is_unconfirmed(fixture *f)
{
    g_auto(store_root) root = {0};
    bool found = false;
    assert_ok(root_load(f->workspace.store, &root, &f->err), &f->err);
    assert_ok(store_has_unconfirmed(f->workspace.store, root.catalog, &found, &f->err), &f->err);
    return found;
}

static const char ROWS[] = HEADER "ann,2026-09-01 10:00,5\nann,2026-09-03 10:00,7\nbob,2026-09-03 10:00,1\n";

static void test_changed_users_wait_in_the_backlog(void **state)
{
    fixture *f = *state;
    assert_int_equal(run(f, ROWS, 4, WHOLE).rows.new_rows, 3);
    assert_int_equal(week_of(f, "ann"), 12);
    backlog waiting;
    assert_ok(backlog_measure(f->workspace.store, &waiting, &f->err), &f->err);
    assert_int_equal(waiting.pending, 2);
    assert_false(is_unconfirmed(f));
}

static void test_the_clock_computes_only_those_who_are_due(void **state)
{
    fixture *f = *state;
    run(f, ROWS, 4, WHOLE);
    assert_int_equal(run(f, HEADER, 5, WHOLE).users_computed, 0);
    assert_int_equal(run(f, HEADER, 8, WHOLE).users_computed, 1);
    assert_int_equal(week_of(f, "ann"), 7);
    assert_int_equal(run(f, HEADER, 2, WHOLE).users_computed, 2); /* an earlier clock: everyone */
    assert_int_equal(week_of(f, "bob"), -1);
}

static void test_a_run_that_was_cut_short_can_be_repeated(void **state)
{
    fixture *f = *state;
    run(f, ROWS, 4, KILLED_BEFORE_CONFIRMING);
    assert_true(is_unconfirmed(f));
    assert_int_equal(run(f, ROWS, 4, WHOLE).rows.repeated_rows, 3);
    assert_int_equal(week_of(f, "ann"), 12);
    assert_false(is_unconfirmed(f));
}

static void test_a_dry_run_writes_nothing(void **state)
{
    fixture *f = *state;
    assert_int_equal(run(f, ROWS, 4, DRY_RUN).documents_changed, 2);
    g_auto(store_root) root = {0};
    g_auto(store_states) states = {0};
    assert_ok(root_load(f->workspace.store, &root, &f->err), &f->err);
    assert_ok(states_load(f->workspace.store, &states, &f->err), &f->err);
    assert_null(root.catalog);
    assert_int_equal(states.total.version, 0);
}

static void test_the_old_rows_of_an_erased_user_are_skipped(void **state)
{
    fixture *f = *state;
    g_auto(operations) erasures = {0};
    erasures_add(&erasures, str_of(erasure_id_of(f->workspace.store, STR("ann")).text),
                 (erasure){.time_us = SEPTEMBER_1 + DAY_US});
    assert_ok(store_run(f->workspace.store, &erasures, &f->err), &f->err);
    assert_int_equal(run(f, ROWS, 4, WHOLE).rows.erased_rows, 1);
    assert_int_equal(week_of(f, "ann"), 7);
}

static void test_the_root_changes_only_by_compare_and_set(void **state)
{
    fixture *f = *state;
    store *s = f->workspace.store;
    run(f, ROWS, 4, WHOLE);
    g_auto(store_root) first = {0}, second = {0};
    g_auto(operations) won = {0}, lost = {0};
    bool committed = false;
    assert_ok(root_load(s, &first, &f->err), &f->err);
    assert_ok(root_load(s, &second, &f->err), &f->err);
    assert_ok(root_commit(s, &first, &won, false, &committed, &f->err), &f->err);
    assert_true(committed);
    assert_ok(root_commit(s, &second, &lost, false, &committed, &f->err), &f->err);
    assert_false(committed);

    /* A doubt that another process has cast since is not cleared, and a time only goes up. */
    assert_ok(notes_record_number(s, &first, ON_ERASURES_UNSAVED, 5, &f->err), &f->err);
    assert_ok(notes_record(s, &second, ON_ERASURES_SAVED, NULL, &f->err), &f->err);
    assert_ok(notes_record_number(s, &first, ON_JOURNAL_ADVANCING, 9, &f->err), &f->err);
    assert_ok(notes_record_number(s, &second, ON_JOURNAL_ADVANCING, 8, &f->err), &f->err);
    assert_ok(root_load(s, &first, &f->err), &f->err);
    assert_int_equal(note_number(&first, NOTE_UNSAVED, 0), 5);
    assert_int_equal(note_number(&first, NOTE_JOURNAL, 0), 9);
}

static void test_a_lease_has_one_holder(void **state)
{
    fixture *f = *state;
    g_autoptr(leases) first = leases_new(f->workspace.store), second = leases_new(f->workspace.store);
    bool taken = false;
    assert_ok(leases_try(first, "job", &taken, &f->err), &f->err);
    assert_true(taken);
    assert_ok(leases_try(second, "job", &taken, &f->err), &f->err);
    assert_false(taken);
    leases_release(first);
    assert_ok(leases_try(second, "job", &taken, &f->err), &f->err);
    assert_true(taken);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {TEST(test_changed_users_wait_in_the_backlog),
                                       TEST(test_the_clock_computes_only_those_who_are_due),
                                       TEST(test_a_run_that_was_cut_short_can_be_repeated),
                                       TEST(test_a_dry_run_writes_nothing),
                                       TEST(test_the_old_rows_of_an_erased_user_are_skipped),
                                       TEST(test_the_root_changes_only_by_compare_and_set),
                                       TEST(test_a_lease_has_one_holder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
