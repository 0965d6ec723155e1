/* What source_read puts in a batch as files change and as the store casts doubt. Between runs the ledger goes
 * through its stored form. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "sync/source/ledger.h"
#include "tests/support/unit.h"

#define HEADER "u,t,i\n"
#define ROW(user) #user ",1000000000,1\n"
#define TAIL(user) #user ",1000000000,1"

typedef struct {
    char *folder;
    config *config;
    GHashTable *stored;
    ledger *ledger;
    uint64_t last_batch;
    GString *arrivals, *order;
    source_totals totals;
} bench;

static int set_up(void **state)
{
    bench *b = *state = g_new0(bench, 1);
    b->folder = g_dir_make_tmp("tagsync-XXXXXX", NULL);
    b->stored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    b->ledger = checkpoint_new(0);
    b->arrivals = g_string_new("");
    b->order = g_string_new("");
    return 0;
}

static int tear_down(void **state)
{
    bench *b = *state;
    g_autoptr(GDir) files = g_dir_open(b->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(b->folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(b->folder);
    checkpoint_free(b->ledger);
    config_free(b->config);
    g_hash_table_unref(b->stored);
    g_string_free(b->arrivals, true);
    g_string_free(b->order, true);
    g_free(b->folder);
    g_free(b);
    return 0;
}

static bench *configured(void **state, const char *settings)
{
    bench *b = *state;
    g_autofree char *yaml = g_strdup_printf("name: t\nsources:\n  app: {user: u, time: t, %s}\n", settings);
    ts_error err;
    assert_ok(config_parse(str_of(yaml), "tagsync.yaml", b->folder, &b->config, NULL, &err), &err);
    return b;
}

/* `mode` is that of fopen; with no text the file is removed. */
static void put(const bench *b, const char *name, const char *mode, const char *text)
{
    g_autofree char *path = g_build_filename(b->folder, name, NULL);
    if (!text) {
        assert_int_equal(g_unlink(path), 0);
        return;
    }
    FILE *file = fopen(path, mode);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void store_entry(void *context, str key, str entry)
{
    g_hash_table_replace(context, g_strndup(key.data, key.size), g_bytes_new(entry.data, entry.size));
}

static void save_and_load(bench *b)
{
    b->last_batch = checkpoint_take_number(b->ledger);
    checkpoint_save(b->ledger, b->last_batch, store_entry, b->stored);
    assert_false(checkpoint_has_changes(b->ledger));
    checkpoint_free(b->ledger);
    b->ledger = checkpoint_new(b->last_batch);
    g_usleep(5000); /* so that the next file has a later modification time */
    GHashTableIter at;
    g_hash_table_iter_init(&at, b->stored);
    for (void *key = NULL, *bytes = NULL; g_hash_table_iter_next(&at, &key, &bytes);) {
        ts_error err;
        const str entry = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
        if (entry.size)
            assert_ok(checkpoint_load(b->ledger, str_of(key), entry, &err), &err);
    }
}

/* Users have one letter. "a1" is a row of a under input id 1, "a1?" a tail, and "-a1" a withdrawal. */
typedef struct {
    int64_t order_us;
    char text[8];
} placed_row;

static int by_order(const void *a, const void *b)
{
    return COMPARE(((const placed_row *)a)->order_us, ((const placed_row *)b)->order_us);
}

/* `order` gets the rows alone, earliest first. */
static void spell_arrivals(GString *out, GString *order, const batch *rows)
{
    g_autoptr(GArray) placed = g_array_new(false, false, sizeof(placed_row));
    size_t count = 0;
    reading *const *readings = batch_readings(rows, &count);
    for (const char *user = "abcdef"; *user; user++) {
        const unsigned partition = partition_of((str){user, 1});
        g_auto(spill_slice) slice = {0};
        ts_error err;
        if (!spill_slice_count(batch_rows(rows, ROWS_OF_USERS), partition))
            continue;
        assert_ok(spill_load(batch_rows(rows, ROWS_OF_USERS), partition, 0, SIZE_MAX, &slice, &err), &err);
        const spill_group *group = spill_find(&slice, (str){user, 1});
        for (size_t i = 0; group && i < group->count; i++) {
            const arrival a = arrival_unpack(group->payloads[i], readings);
            if (!a.from->is_discarded)
                g_string_append_printf(out, "%s%s%c%d%s", out->len ? " " : "", a.is_withdrawal ? "-" : "",
                                       *user, (int)a.input_id, a.is_tail ? "?" : "");
            placed_row row = {a.from->order_us, ""};
            g_snprintf(row.text, sizeof row.text, "%c%d", *user, (int)a.input_id);
            if (!a.is_withdrawal)
                g_array_append_val(placed, row);
        }
    }
    g_array_sort(placed, by_order);
    for (unsigned i = 0; i < placed->len; i++)
        g_string_append_printf(order, "%s%s", i ? " " : "", g_array_index(placed, placed_row, i).text);
}

static const char *read_source(bench *b, bool is_following, ts_status expected)
{
    g_autoptr(batch) rows = batch_new();
    g_autoptr(rejects) rejected = rejects_new(b->config, NULL);
    const source_request request = {b->config, b->config->definitions->sources, b->ledger, rows,
                                    rejected,  .is_following = is_following};
    ts_error err = {0};
    b->totals = (source_totals){0};
    if (source_read(&request, &b->totals, &err) != expected)
        fail_msg("unexpected result: %s", err.message);
    spell_arrivals(g_string_truncate(b->arrivals, 0), g_string_truncate(b->order, 0), rows);
    return b->arrivals->str;
}

#define assert_run(b, expected)                                                                              \
    (assert_string_equal(read_source(b, false, TS_OK), expected), save_and_load(b))

static void assert_names(GPtrArray *names, const char *expected)
{
    g_ptr_array_add(names, NULL);
    g_autofree char *joined = g_strjoinv(", ", (char **)names->pdata);
    g_ptr_array_unref(names);
    assert_string_equal(joined, expected);
}

static void test_a_file_goes_on_under_its_input_id(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "log", "w", HEADER ROW(a) TAIL(b));
    assert_run(b, "a1 b1?");
    assert_false(source_has_news(b->config, b->config->definitions->sources, b->ledger));
    assert_string_equal(read_source(b, false, TS_OK), "");
    assert_false(checkpoint_has_changes(b->ledger));

    put(b, "log", "a", "0\n" ROW(c));
    assert_true(source_has_news(b->config, b->config->definitions->sources, b->ledger));
    assert_run(b, "-b1 b1 c1");

    put(b, "log.1", "w", HEADER ROW(a) TAIL(b) "0\n" ROW(c) ROW(d));
    put(b, "log", "w", HEADER ROW(e));
    assert_non_null(strstr(read_source(b, false, TS_OK), "d1 e"));
    assert_int_equal(b->totals.rows_added, 2);
    assert_names(checkpoint_gone(b->ledger, false), "");
}

static void test_a_header_alone_does_not_make_it_the_same_file(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "log", "w", HEADER TAIL(a));
    assert_run(b, "a1?");
    put(b, "log.1", "w", HEADER TAIL(a) "0\n");
    put(b, "log", "w", HEADER ROW(b));
    assert_true(g_str_has_prefix(read_source(b, false, TS_OK), "-a1 a1 b"));
    assert_false(g_str_has_suffix(b->arrivals->str, "b1"));
}

static void test_following_waits_for_a_fresh_line(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "log", "w", HEADER ROW(a) TAIL(b));
    assert_string_equal(read_source(b, true, TS_OK), "a1");
    save_and_load(b);
    assert_false(source_has_news(b->config, b->config->definitions->sources, b->ledger));
    put(b, "log", "a", "\n" TAIL(c));
    assert_string_equal(read_source(b, true, TS_OK), "b1");
    save_and_load(b);
    assert_run(b, "c1?");
}

static void test_doubt_reads_again_from_the_start(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "old", "w", HEADER ROW(f));
    assert_run(b, "f1");
    put(b, "log", "w", HEADER ROW(a) TAIL(b));
    assert_run(b, "a3 b3?");
    put(b, "log", "a", "\n" TAIL(c));
    assert_run(b, "-b3 b3 c3?");
    checkpoint_doubt(b->ledger, b->last_batch);
    save_and_load(b);
    assert_run(b, "a3 -b3 b3 -c3 c3?");
    assert_run(b, "");

    checkpoint_forget_user(b->ledger, STR("b"));
    checkpoint_forbid_resuming(b->ledger);
    assert_run(b, "");
    put(b, "log", "a", "\n");
    assert_run(b, "a3 b3 -c3 -c3 c3");
}

static void test_what_is_doubted_and_gone_is_named_once(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "log", "w", HEADER ROW(a));
    put(b, "other", "w", HEADER ROW(b));
    assert_run(b, "a1 b2");
    put(b, "copy", "w", HEADER ROW(b));
    assert_run(b, "");
    assert_int_equal(b->totals.rows_repeated, 1);
    put(b, "log", NULL, NULL);
    put(b, "other", NULL, NULL);
    checkpoint_doubt(b->ledger, 0);
    assert_string_equal(read_source(b, false, TS_OK), "b2");
    g_autoptr(GPtrArray) marks = checkpoint_just_read(b->ledger);
    assert_int_equal(marks->len, 1);
    assert_true(g_str_has_suffix(g_ptr_array_index(marks, 0), " copy"));
    assert_true(checkpoint_has_found(b->ledger, g_ptr_array_index(marks, 0)));
    assert_false(checkpoint_has_found(b->ledger, "abc copy"));
    assert_names(checkpoint_gone(b->ledger, true), "log");
    assert_names(checkpoint_gone(b->ledger, true), "");
    assert_names(checkpoint_gone(b->ledger, false), "log");
    assert_names(checkpoint_gone_by_stat(b->ledger, b->config), "log");
    save_and_load(b);
    put(b, "found", "w", HEADER ROW(a));
    assert_run(b, "a1");
}

static void test_old_bytes_keep_their_rank(void **state)
{
    bench *b = configured(state, "files: '*', id: i");
    put(b, "orders", "w", HEADER ROW(a) TAIL(b));
    assert_run(b, "a1 b1?");
    put(b, "patch", "w", HEADER ROW(b));
    assert_run(b, "b3");
    put(b, "orders", "a", "\n" ROW(c));
    assert_run(b, "-b1 b1 c1");
    assert_string_equal(b->order->str, "b1 c1");
    put(b, "backup", "w", HEADER ROW(a) TAIL(b));
    assert_run(b, "");
    checkpoint_doubt(b->ledger, 0);
    read_source(b, false, TS_OK);
    assert_string_equal(b->order->str, "a1 b1 b3 c1");
}

static void test_many_appends_keep_their_order(void **state)
{
    bench *b = configured(state, "files: '*', id: i");
    put(b, "orders", "w", HEADER ROW(a));
    assert_run(b, "a1");
    put(b, "patch", "w", HEADER ROW(b));
    assert_run(b, "b3");
    for (int i = 0; i < 40; i++) {
        put(b, "orders", "a", ROW(c));
        read_source(b, false, TS_OK);
        save_and_load(b);
    }
    checkpoint_doubt(b->ledger, 0);
    read_source(b, false, TS_OK);
    assert_true(
        g_str_has_prefix(b->order->str, "a1 c1")); /* the oldest appends have joined the first bytes */
    assert_non_null(strstr(b->order->str, "c1 b3 c1"));
    assert_int_equal(b->totals.rows_added, 42);
}

static void test_a_fresh_ledger_tells_what_is_gone(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "grown", "w", HEADER ROW(a));
    put(b, "moved", "w", HEADER ROW(b));
    put(b, "rewritten", "w", HEADER ROW(c) ROW(d));
    assert_run(b, "a1 b2 c3 d3");
    put(b, "grown", "a", ROW(e));
    put(b, "elsewhere", "w", HEADER ROW(b) ROW(f));
    put(b, "moved", NULL, NULL);
    put(b, "rewritten", "w", HEADER ROW(c) ROW(e) ROW(f));
    g_autoptr(checkpoint) old = b->ledger;
    b->ledger = checkpoint_new(b->last_batch);
    read_source(b, false, TS_OK);
    assert_names(checkpoint_gone_since(old, b->ledger), "rewritten");
}

static void test_a_failed_file_is_tried_again(void **state)
{
    bench *b = configured(state, "files: '*'");
    put(b, "bad", "w", HEADER "a,never,1\n");
    put(b, "good", "w", HEADER ROW(b));
    assert_string_equal(read_source(b, false, TS_ERR_DATA), "b2");
    assert_false(source_has_news(b->config, b->config->definitions->sources, b->ledger));
    save_and_load(b);
    assert_string_equal(read_source(b, false, TS_ERR_DATA), "");
}

static void test_doubt_takes_a_command_back(void **state)
{
    bench *b = configured(
        state,
        "command: [sh, -c, 'echo u,t; case $TAGSYNC_SINCE in 1970*) echo a,1e9;; *) echo b,1e9;; esac']");
    assert_run(b, "a1");
    const uint64_t first = b->last_batch;
    assert_run(b, "b4");
    checkpoint_doubt(b->ledger, b->last_batch);
    assert_run(b, "b4");
    checkpoint_doubt(b->ledger, first);
    assert_string_equal(read_source(b, false, TS_OK), "a1");
    assert_names(checkpoint_gone(b->ledger, true), "earlier output of sh");
}

static void test_a_damaged_entry_is_refused(void **state)
{
    bench *b = configured(state, "files: '*', id: i");
    put(b, "log", "w", HEADER ROW(a) TAIL(b));
    assert_run(b, "a1 b1?");
    GBytes *entry = g_hash_table_lookup(b->stored, "1");
    for (size_t size = 0; size < g_bytes_get_size(entry); size++) {
        g_autoptr(checkpoint) l = checkpoint_new(0);
        ts_error err;
        assert_int_equal(checkpoint_load(l, STR("1"), (str){g_bytes_get_data(entry, NULL), size}, &err),
                         TS_ERR_REFUSED);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_file_goes_on_under_its_input_id),
        TEST(test_a_header_alone_does_not_make_it_the_same_file),
        TEST(test_following_waits_for_a_fresh_line),
        TEST(test_doubt_reads_again_from_the_start),
        TEST(test_what_is_doubted_and_gone_is_named_once),
        TEST(test_old_bytes_keep_their_rank),
        TEST(test_many_appends_keep_their_order),
        TEST(test_a_fresh_ledger_tells_what_is_gone),
        TEST(test_a_failed_file_is_tried_again),
        TEST(test_doubt_takes_a_command_back),
        TEST(test_a_damaged_entry_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
