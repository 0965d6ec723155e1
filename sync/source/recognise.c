/* One pass over the file checks every candidate, at the offsets where each would end. */
#include "sync/source/recognise.h"

typedef struct {
    uint64_t size, hash;
    ledger_entry *entry;
    enum { AT_PREFIX, AT_TAIL, AT_EARLIER_STATE } kind;
} known_prefix;

static int nearest_first(const void *left, const void *right)
{
    const known_prefix *a = left, *b = right;
    if (a->size != b->size)
        return COMPARE(a->size, b->size);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->entry->key, b->entry->key);
}

/* The hash of a file held in memory, or 0. It rules out copies at once, when many files start alike. */
static uint64_t whole_hash(const feed *f)
{
    if (!f->is_drained)
        return 0;
    prefix_hasher whole = f->passed;
    prefix_add(&whole, buffer_str(&f->ahead));
    return prefix_mark_of(&whole).hash;
}

static void add_prefix(GArray *points, known_prefix point, uint64_t whole)
{
    if (!point.entry->is_claimed || (point.kind != AT_PREFIX && (!whole || whole == point.hash)))
        g_array_append_val(points, point);
}

static void add_prefixes(GArray *points, ledger_entry *e, uint64_t whole)
{
    add_prefix(points, (known_prefix){e->prefix.size, e->prefix.hash, e, AT_PREFIX}, whole);
    add_prefix(points, (known_prefix){e->prefix.size + e->tail_size, e->tail_hash, e, AT_TAIL}, whole);
    for (size_t i = 0; e->is_claimed && i < list_length(e->stretches); i++) {
        const stretch *s = &g_array_index(e->stretches, stretch, i);
        add_prefix(points, (known_prefix){s->size, s->hash, e, AT_EARLIER_STATE}, whole);
    }
}

/* A prefix that is only a header fits many files, and so may a file under another name: the tail must fit
 * too. */
static bool prefix_is_enough(const ledger_entry *e, const char *name)
{
    return row_total(e->rows) && g_str_equal(e->name, name);
}

static ts_status reach(feed *f, const char *name, const known_prefix *point, recognition *best, ts_error *err)
{
    ledger_entry *e = point->entry;
    bool matches = false, is_at_end = false;
    TRY(feed_starts_with(f, point->size, point->hash, &matches, err));
    if (!matches || (point->kind == AT_PREFIX && !prefix_is_enough(e, name)))
        return TS_OK;
    TRY(feed_is_at_end(f, &is_at_end, err));
    const bool has_same_tail = point->kind != AT_PREFIX;
    if (!e->is_claimed)
        *best = (recognition){e, false, has_same_tail, has_same_tail && is_at_end};
    else if (is_at_end && !best->is_same)
        *best = (recognition){e, true, true, true};
    return TS_OK;
}

ts_status recognise(feed *f, const char *name, GPtrArray *candidates, recognition *out, ts_error *err)
{
    *out = (recognition){0};
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(known_prefix));
    const uint64_t whole = candidates->len ? whole_hash(f) : 0;
    for (unsigned i = 0; i < candidates->len; i++)
        add_prefixes(points, g_ptr_array_index(candidates, i), whole);
    g_array_sort(points, nearest_first);
    for (unsigned i = 0; i < points->len; i++)
        TRY(reach(f, name, &g_array_index(points, known_prefix, i), out, err));
    return TS_OK;
}

ts_status recognise_grown(feed *f, const char *name, ledger_entry *e, recognition *out, ts_error *err)
{
    *out = (recognition){0};
    bool matches = false;
    if (f->head == e->head)
        TRY(feed_jump(f, e->prefix, e->lines, &matches, err));
    g_autoptr(GPtrArray) only = g_ptr_array_new();
    if (matches)
        g_ptr_array_add(only, e);
    return recognise(f, name, only, out, err);
}
