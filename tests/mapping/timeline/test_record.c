/* "Same event" against a plain count of each file's rows, through packing and unpacking at every step. */
#include "mapping/timeline/record.h"
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

enum { FILES = 4, DISTINCT_ROWS = 12, SEEDS = 300, STEPS = 25, NO_TAIL = -1 };

static const char YAML[] =
    "name: t\n"
    "sources: {app: {user: u, time: t, fields: {amount: double, item: string, n: integer}}}\n"
    "tags: {a.n_i: count()}\n";

typedef struct {
    config *config;
    catalog *catalog;
    record *record;
    buffer stored;
    unsigned held[FILES][DISTINCT_ROWS]; /* the model; file 0 is the most that any ended stream had */
    int tails[FILES];
} bench;

static void bench_open(bench *b, bool has_words)
{
    ts_error err = {0};
    *b = (bench){.config = config_fixture(YAML),
                 .catalog = catalog_new("id"),
                 .tails = {NO_TAIL, NO_TAIL, NO_TAIL, NO_TAIL}};
    assert_ok(catalog_adopt(b->catalog, b->config->definitions, &err), &err);
    for (size_t i = 0; has_words && i < 2; i++)
        stored_source_append_word(catalog_source(b->catalog, 0), i ? STR("apple") : STR("b"));
    b->record = record_new(b->catalog);
}

static void bench_close(bench *b)
{
    record_free(b->record);
    catalog_free(b->catalog);
    config_free(b->config);
    buffer_free(&b->stored);
}

/* Rows share times and even fingerprints; `n` tells them apart. */
static void row_values(unsigned row, value values[5])
{
    static const char *const TEXTS[] = {"app", "apple", "application", "b"};
    static const double AMOUNTS[] = {19.99, -0.01, 1e-7, 1e300, 0};
    values[0] = value_string(str_of(TEXTS[row % 4]));
    values[1] = row % 3 ? value_string(str_of(TEXTS[row % 3])) : value_missing();
    values[2] = row % 6 < 5 ? value_double(AMOUNTS[row % 6]) : value_missing();
    values[3] = value_string(str_of(TEXTS[row / 3 % 4]));
    values[4] = value_integer(row % 2 ? -INT64_MAX + (int64_t)row : row);
}

static int64_t row_time(int row)
{
    return row / 4 * (SECOND_US + row / 8) - SECOND_US;
}

static str pack_row(arena *memory, const reading *from, int row, bool is_tail)
{
    value values[5];
    row_values(row, values);
    const input_row input = {.time_us = row_time(row),
                             .fingerprint = row / 2,
                             .is_tail = is_tail,
                             .values = values,
                             .value_count = 5};
    char *packed = arena_alloc(memory, arrival_room(&input));
    return (str){packed, arrival_put(packed, from, &input) - packed};
}

static void read_more(bench *b, GRand *random)
{
    const int file = g_rand_int_range(random, 0, FILES);
    reading from = {
        .source = &b->config->definitions->sources[0], .input_id = (uint64_t)file, .is_request = !file};
    g_auto(arena) memory = {0};
    str arrivals[16];
    size_t count = 0;
    if (b->tails[file] != NO_TAIL) {
        char *packed = arena_alloc(&memory, WITHDRAWAL_ROOM);
        arrivals[count++] = (str){packed, arrival_put_withdrawal(packed, &from, from.input_id) - packed};
        b->held[file][b->tails[file]]--;
        b->tails[file] = NO_TAIL;
    }
    unsigned added[DISTINCT_ROWS] = {0};
    for (int left = g_rand_int_range(random, 0, 10); left; left--) {
        const int row = g_rand_int_range(random, 0, DISTINCT_ROWS);
        if (file && left == 1 && g_rand_boolean(random))
            b->tails[file] = row;
        arrivals[count++] = pack_row(&memory, &from, row, b->tails[file] != NO_TAIL);
        added[row]++;
    }
    for (int row = 0; row < DISTINCT_ROWS; row++)
        b->held[file][row] = file ? b->held[file][row] + added[row] : MAX(b->held[file][row], added[row]);

    ts_error err = {0};
    buffer packed = {0};
    assert_ok(record_load(b->record, STR("7"), buffer_str(&b->stored), &err), &err);
    record_merge(b->record, arrivals, count, &(reading *){&from}, NOT_ERASED);
    record_header_pack(&packed, (record_header){0});
    record_pack(b->record, &packed);
    assert_true(b->record->is_changed || !b->stored.size ||
                str_equal(buffer_str(&packed), buffer_str(&b->stored)));
    buffer_free(&b->stored);
    b->stored = packed;
}

static bool is_row(const bench *b, const timeline *t, const event *e, int row)
{
    value expected[5];
    row_values(row, expected);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const size_t slot = i < ROW_FIRST_FIELD
                                ? SLOT_EVENT + i
                                : b->config->definitions->sources[0].fields[i - ROW_FIRST_FIELD].slot;
        if (value_compare(cell_value(e->cells[slot], b->config->definitions->slots[slot].type, t->texts),
                          expected[i]) != 0)
            return false;
    }
    return e->time_us == row_time(row);
}

static void assert_matches_model(bench *b)
{
    ts_error err = {0};
    assert_ok(record_load(b->record, STR("7"), buffer_str(&b->stored), &err), &err);
    const timeline *t = record_timeline(b->record);
    size_t total = 0;
    for (int row = 0; row < DISTINCT_ROWS; row++) {
        unsigned most = 0, found = 0;
        for (int file = 0; file < FILES; file++)
            most = MAX(most, b->held[file][row]);
        for (size_t i = 0; i < t->event_count; i++)
            found += is_row(b, t, &t->events[i], row);
        assert_int_equal(found, most);
        total += most;
    }
    assert_int_equal(t->event_count, total);
    for (size_t i = 1; i < t->event_count; i++)
        assert_true(t->events[i - 1].time_us <= t->events[i].time_us);
    for (uint32_t i = 0; i < t->texts->count; i++) /* equal texts must be equal cells */
        assert_int_equal(text_table_find(t->texts, t->texts->texts[i]), i);
}

static void test_a_row_counts_as_in_the_file_that_has_it_most(void **state)
{
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        bench b;
        bench_open(&b, seed % 2);
        for (int step = 0; step < STEPS; step++) {
            read_more(&b, random);
            assert_matches_model(&b);
        }
        bench_close(&b);
    }
}

static void test_a_record_that_is_cut_short_is_refused(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    bench b;
    bench_open(&b, true);
    for (int step = 0; step < STEPS; step++)
        read_more(&b, random);
    for (size_t size = RECORD_HEADER_BYTES + 1; size < b.stored.size; size++) {
        ts_error err = {0};
        assert_int_equal(record_load(b.record, STR("7"), (str){b.stored.data, size}, &err), TS_ERR_REFUSED);
    }
    bench_close(&b);
}

/* Tracks of two rows with no columns: the first second and two gaps, the counts by input, the fingerprints.
 */
static void test_a_track_that_cannot_be_right_is_refused(G_GNUC_UNUSED void **state)
{
    const struct {
        str track;
        ts_status status;
    } cases[] = {
        {STR("\2\2\0\0\2\7\1\1\0\2\1\2\1\0\0abcdefgh"), TS_OK}, /* of format 1 */
        {STR("\0\0\2\0\0\2\10\1\1\0\3\2\1\2\1abcdefgh"), TS_OK},
        {STR("\0\0\2\0\0\2\10\3\1\0\3\2\1\2\1abcdefgh"), TS_ERR_REFUSED}, /* two changes, one value */
        {STR("\0\0\2\0\0\2\13\1\1\0\6\376\377\377\177\1\2\1abcdefgh"), TS_ERR_REFUSED}, /* 2^27 copies */
    };
    bench b;
    bench_open(&b, false);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ts_error err = {0};
        b.stored.size = 0;
        record_header_pack(&b.stored, (record_header){0});
        buffer_add_varint(&b.stored, catalog_source(b.catalog, 0)->number);
        buffer_add_sized(&b.stored, cases[i].track);
        assert_int_equal(record_load(b.record, STR("7"), buffer_str(&b.stored), &err), cases[i].status);
    }
    bench_close(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_row_counts_as_in_the_file_that_has_it_most),
                                       cmocka_unit_test(test_a_record_that_is_cut_short_is_refused),
                                       cmocka_unit_test(test_a_track_that_cannot_be_right_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
