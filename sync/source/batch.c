#include "sync/source/batch.h"

#include "mapping/base/lock.h"
#include "mapping/model/alias.h"
#include "mapping/timeline/catalog.h"
#include "sync/base/parallel.h"

enum { SNAPSHOT_MAX_TIMES = 10000, CACHE_LINE_BYTES = 64 };

typedef struct {
    reading public; /* first, so that a reading leads back here */
    _Atomic uint64_t partitions[PARTITIONS / 64];
    /* new_dump by time: of imported tags, while it may be a dump; guarded by the batch's lock. */
    GHashTable *times;
} tracked_reading;

typedef struct {
    const reading *last_reading; /* with last_time_us, what was last noted in `times` */
    int64_t last_time_us;
    bool has_many_times;
    char apart[CACHE_LINE_BYTES]; /* keeps threads off each other's cache lines */
} adder;

struct batch {
    spill *rows[ROW_HOLDERS], *keys;
    GPtrArray *readings;
    imported_tags tags;
    pthread_mutex_t lock;
    adder adders[PARALLEL_MAX_THREADS];
};

static void free_reading(void *item)
{
    tracked_reading *tracked = item;
    g_clear_pointer(&tracked->times, g_hash_table_unref);
    g_clear_pointer(&tracked->public.earlier_dumps, g_array_unref);
    g_free(tracked);
}

batch *batch_new(void)
{
    batch *b = g_new0(batch, 1);
    for (size_t i = 0; i < ROW_HOLDERS; i++)
        b->rows[i] = spill_new();
    b->keys = spill_new();
    b->readings = g_ptr_array_new_with_free_func(free_reading);
    pthread_mutex_init(&b->lock, NULL);
    return b;
}

void batch_free(batch *b)
{
    if (!b)
        return;

    for (size_t i = 0; i < ROW_HOLDERS; i++)
        spill_free(b->rows[i]);
    spill_free(b->keys);
    imported_tags_free(&b->tags);
    g_ptr_array_unref(b->readings);
    pthread_mutex_destroy(&b->lock);
    g_free(b);
}

imported_tags *batch_imported_tags(batch *b)
{
    return &b->tags;
}

reading *batch_begin_reading(batch *b, const source_config *source)
{
    tracked_reading *tracked = g_new0(tracked_reading, 1);
    tracked->public = (reading){.source = source, .index = b->readings->len, .tags = &b->tags};
    if (source->kind == SOURCE_TAGS)
        tracked->times = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_ptr_array_add(b->readings, tracked);
    return &tracked->public;
}

static tracked_reading *tracked_at(const batch *b, size_t index)
{
    return g_ptr_array_index(b->readings, index);
}

__attribute__((noinline)) static ts_status note_time(batch *b, adder *a, const reading *from,
                                                     const input_row *row, ts_error *err)
{
    const int64_t time_us = row->time_us;
    if (a->last_reading == from && (a->last_time_us == time_us || a->has_many_times))
        return TS_OK;
    HOLD_LOCK(&b->lock);
    GHashTable *times = tracked_at(b, from->index)->times;
    if (!g_hash_table_contains(times, &time_us)) /* a tail is the last row */
        g_hash_table_add(times, g_memdup2(&(new_dump){time_us, row->is_tail}, sizeof(new_dump)));
    a->last_reading = from;
    a->last_time_us = time_us;
    a->has_many_times = !from->source->snapshot && g_hash_table_size(times) > 1;
    if (g_hash_table_size(times) <= SNAPSHOT_MAX_TIMES)
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "the snapshots of source %s have more than %d different times",
                   from->source->name, SNAPSHOT_MAX_TIMES);
    error_hint(err, "with snapshot: true, `time` is when the whole table was taken, not when a row changed");
    return TS_ERR_DATA;
}

static ts_status begin_arrival(batch *b, size_t thread, const reading *from, str user, size_t room,
                               spill_place *out, ts_error *err)
{
    const unsigned partition = partition_of(user);
    _Atomic uint64_t *word = &tracked_at(b, from->index)->partitions[partition / 64];
    const uint64_t bit = UINT64_C(1) << partition % 64;
    if (!(atomic_load_explicit(word, memory_order_relaxed) & bit))
        atomic_fetch_or(word, bit);
    const row_holders holders =
        name_is_alias(from->source->alias_kinds, user) ? ROWS_OF_ALIASES : ROWS_OF_USERS;
    return spill_begin(b->rows[holders], thread, partition, user, room, out, err);
}

__attribute__((noinline)) static ts_status note_key(batch *b, size_t thread, const reading *from,
                                                    const input_row *row, ts_error *err)
{
    char key[1 + sizeof row->fingerprint] = {(char)from->source->index};
    fixed_put(key + 1, row->fingerprint, sizeof row->fingerprint);
    const str name = {key, sizeof key};
    batch_key place = {0};
    place.position = row->position;
    place.reading = from->index;
    place.is_tail = row->is_tail;
    spill_place to;
    /* By the key alone: a source's index may change, but where its keys are stored may not. */
    TRY(spill_begin(b->keys, thread, (unsigned)(row->fingerprint >> 56), name, sizeof place + row->user.size,
                    &to, err));
    spill_end(to, str_put(str_put(to.payload, (str){(const char *)&place, sizeof place}), row->user));
    return TS_OK;
}

__attribute__((flatten)) ts_status batch_add_row(batch *b, size_t thread, const reading *from,
                                                 const input_row *row, ts_error *err)
{
    if (from->source->kind == SOURCE_TAGS && !from->is_stand_in)
        TRY(note_time(b, &b->adders[thread], from, row, err));
    if (G_UNLIKELY(from->source->has_key))
        TRY(note_key(b, thread, from, row, err));
    spill_place place;
    TRY(begin_arrival(b, thread, from, row->user, arrival_room(row), &place, err));
    spill_end(place, arrival_put(place.payload, from, row));
    return TS_OK;
}

ts_status batch_withdraw_tail(batch *b, size_t thread, const reading *from, str user, uint64_t input_id,
                              ts_error *err)
{
    spill_place place;
    TRY(begin_arrival(b, thread, from, user, WITHDRAWAL_ROOM, &place, err));
    spill_end(place, arrival_put_withdrawal(place.payload, from, input_id));
    return TS_OK;
}

ts_status batch_add_doubt(batch *b, size_t thread, const reading *from, const input_row *row,
                          uint32_t subjects, ts_error *err)
{
    spill_place place;
    TRY(begin_arrival(b, thread, from, row->user, WITHDRAWAL_ROOM, &place, err));
    spill_end(place, arrival_put_doubt(place.payload, from, subjects, row->time_us, row->is_tail));
    return TS_OK;
}

void batch_settle_source(batch *b, const source_config *source, const input_table *inputs)
{
    for (size_t i = 0; i < b->readings->len; i++) {
        reading *r = &tracked_at(b, i)->public;
        if (r->source != source)
            continue;
        r->is_discarded |= !inputs;
        r->inputs = inputs;
    }
}

const spill *batch_keys(const batch *b)
{
    return b->keys;
}

reading *const *batch_readings(const batch *b, size_t *count)
{
    *count = b->readings->len;
    return (reading *const *)b->readings->pdata;
}

const spill *batch_rows(const batch *b, row_holders holders)
{
    return b->rows[holders];
}

bool batch_touches(const batch *b, const source_config *source, unsigned partition)
{
    for (size_t i = 0; i < b->readings->len; i++) {
        const tracked_reading *tracked = tracked_at(b, i);
        if (tracked->public.source == source && !tracked->public.is_discarded &&
            tracked->partitions[partition / 64] >> partition % 64 & 1)
            return true;
    }
    return false;
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const new_dump *)a)->time_us, ((const new_dump *)b)->time_us);
}

GArray *batch_find_dumps(batch *b, const source_config *source)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    GArray *times = g_array_new(FALSE, FALSE, sizeof(new_dump));
    for (size_t i = 0; source->kind == SOURCE_TAGS && i < b->readings->len; i++) {
        tracked_reading *tracked = tracked_at(b, i);
        reading *r = &tracked->public;
        if (r->source != source || r->is_discarded || r->is_stand_in)
            continue;
        r->is_dump = source->snapshot || (!r->is_piecemeal && g_hash_table_size(tracked->times) == 1);
        GHashTableIter each;
        g_hash_table_iter_init(&each, tracked->times);
        for (void *key = NULL; r->is_dump && g_hash_table_iter_next(&each, &key, NULL);) {
            new_dump *found = key, *known = g_hash_table_lookup(seen, key);
            if (known)
                known->is_from_tail &= found->is_from_tail;
            else
                g_hash_table_add(seen, found);
        }
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, seen);
    for (void *found = NULL; g_hash_table_iter_next(&all, &found, NULL);)
        g_array_append_vals(times, found, 1);
    g_array_sort(times, by_time);
    return times;
}
