#include "sync/source/reexport.h"

#include "mapping/base/lock.h"

enum { TIME_BITS = 18, OVERLAP_SECONDS = 60 };
enum { FIRST_DIFFERS = 1, LAST_DIFFERS = 2, IS_UNCHANGED = 4 };

struct reexport_check {
    const ledger *ledger;
    GHashTable *by_content;              /* to the entry */
    uint8_t times[(1 << TIME_BITS) / 8]; /* spares nearly every row the look-up */
    uint64_t shape;
    bool has_other_shapes;

    const ledger_entry *self;
    const ledger_entry *replaced; /* what this input's path held, if that had another header */
    bool is_json;
    pthread_mutex_t lock;
    GHashTable *met; /* entry to what this input has shown of it */
};

static size_t time_bit(uint64_t time_us)
{
    return (size_t)(time_us * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TIME_BITS));
}

static void add_edge_row(reexport_check *w, const edge_row *row, const ledger_entry *e)
{
    if (!row->content)
        return;
    w->has_other_shapes |= g_hash_table_size(w->by_content) && row->shape != w->shape;
    w->shape = row->shape;
    w->times[time_bit(row->time_us) / 8] |= (uint8_t)(1 << time_bit(row->time_us) % 8);
    g_hash_table_replace(w->by_content, g_memdup2(&row->content, sizeof row->content), (void *)e);
}

void reexport_check_add(reexport_check *w, const ledger_entry *e)
{
    add_edge_row(w, &e->first, e);
    add_edge_row(w, &e->last, e);
}

reexport_check *reexport_check_new(const ledger *l)
{
    reexport_check *w = g_new0(reexport_check, 1);
    w->ledger = l;
    w->by_content = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    w->met = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pthread_mutex_init(&w->lock, NULL);
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        reexport_check_add(w, e);
    return w;
}

void reexport_check_free(reexport_check *w)
{
    if (!w)
        return;
    g_hash_table_unref(w->by_content);
    g_hash_table_unref(w->met);
    pthread_mutex_destroy(&w->lock);
    g_free(w);
}

edge_row edge_row_of(const row_mapper *m)
{
    return (edge_row){row_content_hash(&m->row) | 1, m->row.fingerprint, m->shape, (uint64_t)m->row.time_us};
}

bool reexport_check_begin(reexport_check *w, const row_plan *plan, const ledger_entry *self)
{
    g_hash_table_remove_all(w->met);
    w->self = self;
    w->is_json = plan->layout->dialect.format == FORMAT_JSONL;
    const ledger_entry *named = self ? NULL : g_hash_table_lookup(w->ledger->by_name, plan->file);
    const bool has_other_header =
        named && named->last.content && !named->is_json && !w->is_json && named->last.shape != plan->shape;
    w->replaced = has_other_header ? named : NULL;
    return g_hash_table_size(w->by_content) && (w->is_json || w->has_other_shapes || w->shape != plan->shape);
}

/* A header tells for the whole file. In JSON each row has its own keys, so a row that is there unchanged
 * shows that the other one, with other keys, is another event. */
static unsigned compare(const edge_row *known, const edge_row *row, bool is_json, unsigned differs)
{
    if (known->content != row->content)
        return 0;
    if (is_json && known->fingerprint == row->fingerprint)
        return IS_UNCHANGED;
    return known->shape != row->shape ? differs : 0;
}

void reexport_check_row(reexport_check *w, const row_mapper *m)
{
    const size_t bit = time_bit((uint64_t)m->row.time_us);
    if (G_LIKELY(!(w->times[bit / 8] >> bit % 8 & 1)))
        return;
    const edge_row row = edge_row_of(m);
    const ledger_entry *e = g_hash_table_lookup(w->by_content, &row.content);
    if (!e || e == w->self)
        return;
    const bool is_json = w->is_json || e->is_json;
    HOLD_LOCK(&w->lock);
    unsigned *shown = g_hash_table_lookup(w->met, e);
    if (!shown)
        g_hash_table_insert(w->met, (void *)e, shown = g_new0(unsigned, 1));
    *shown |=
        compare(&e->first, &row, is_json, FIRST_DIFFERS) | compare(&e->last, &row, is_json, LAST_DIFFERS);
}

static bool is_well_before_end(int64_t time_us, const ledger_entry *e)
{
    return time_us < (int64_t)e->last.time_us - OVERLAP_SECONDS * SECOND_US;
}

/* The last row alone proves nothing unless the input reaches back before it: one user may do the same thing
 * twice as a log is rotated. A part from the middle has neither edge_row, and is known by its path. */
static const ledger_entry *find_original(const reexport_check *w, int64_t first_us, int64_t last_us)
{
    GHashTableIter at;
    g_hash_table_iter_init(&at, w->met);
    for (void *e = NULL, *item = NULL; g_hash_table_iter_next(&at, &e, &item);) {
        const unsigned shown = *(unsigned *)item;
        if (!(shown & IS_UNCHANGED) &&
            (shown & FIRST_DIFFERS || (shown & LAST_DIFFERS && is_well_before_end(first_us, e))))
            return e;
    }
    const ledger_entry *e = w->replaced;
    return e && first_us <= last_us && first_us >= (int64_t)e->first.time_us && is_well_before_end(last_us, e)
               ? e
               : NULL;
}

ts_status reexport_check_judge(const reexport_check *w, const source_config *source, int64_t first_us,
                               int64_t last_us, ts_error *err)
{
    const ledger_entry *e = find_original(w, first_us, last_us);
    if (!e)
        return TS_OK;
    error_describe(err, TS_ERR_DATA,
                   "it has rows that were read from %s with other columns, and they would count twice",
                   e->name);
    error_hint(err,
               "export it with the columns that it had; or keep only the new export and run "
               "`tagsync reset --yes --source %s`; or give the source an `id`",
               source->name);
    return TS_ERR_DATA;
}
