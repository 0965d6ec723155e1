/* Merges the rows of a source with `id` or `key`. Each input has its own version of an id, and the version
 * from the latest input is the event, whichever arrived first. Take a user's order A:
 *
 *     2 May   A, 500       500 {2 May}              the event
 *     4 May   A, 50        50  {4 May}              the event; 500 stays, with no copies
 *     3 May   A, 500       500 {2 May, 3 May}       it came late, and changes nothing
 *     5 May   A, void      -   {5 May}              `where` skips it: a retraction, and no event
 *
 * Withdraw 5 May, and the order is 50 again. A retraction is stored as a blank row, at the time of what it
 * takes back; with `key`, one also comes from the user to whom the order has moved. */
#include "mapping/base/sort.h"
#include "mapping/timeline/rows.h"

/* One input's word on an id. */
typedef struct {
    event_row *row;
    count_in_input from;
    bool is_retraction, is_kept;
} version;

typedef struct {
    record *r;
    const track *t;
    reading *const *readings;
    version *versions;
    size_t count;
} id_merge;

static int by_id(const void *a, const void *b)
{
    return COMPARE(((const event_row *)a)->fingerprint, ((const event_row *)b)->fingerprint);
}

static int earliest_first(const void *a, const void *b)
{
    const version *x = a, *y = b;
    if (x->from.order_us != y->from.order_us)
        return COMPARE(x->from.order_us, y->from.order_us);
    if (x->from.input_id != y->from.input_id)
        return COMPARE(x->from.input_id, y->from.input_id);
    if (x->from.has_tail != y->from.has_tail)
        return COMPARE(x->from.has_tail, y->from.has_tail);
    if (x->row->arrived_in != y->row->arrived_in)
        return COMPARE(x->row->arrived_in, y->row->arrived_in);
    /* Stored rows have no position: of two from one input, the one that counts, or takes back, was the later.
     */
    return x->row->arrived_in ? COMPARE(x->row->position, y->row->position)
                              : COMPARE(x->from.count, y->from.count);
}

static void add_versions(id_merge *m, event_row *row)
{
    if (row->arrived_in) {
        const reading *from = m->readings[row->arrived_in - 1];
        m->versions[m->count++] = (version){row,
                                            {from->input_id, from->order_us, 1, row->is_tail},
                                            .is_retraction = row->time_us == RETRACTION_US};
        return;
    }
    count_in_input given;
    for (row_input_reader each = row_inputs_open(m->r, m->t, row); row_inputs_next(&each, &given);)
        if (input_gives(input_table_find(m->t->arrived_from->inputs, given.input_id), row->time_us))
            m->versions[m->count++] = (version){row, given, .is_retraction = each.is_retraction};
}

static bool says_the_same(const id_merge *m, const version *a, const version *b)
{
    if (a->is_retraction || b->is_retraction)
        return a->is_retraction == b->is_retraction;
    return a->row->time_us == b->row->time_us &&
           memcmp(a->row->cells, b->row->cells, m->r->catalog->adopted->slot_count * sizeof(cell)) == 0;
}

/* Keeps the last word of each of the latest inputs, and of the first. An input's unfinished last line may be
 * withdrawn, so the word before it stays too. And so does the row with the latest time: `keep` spares its
 * correction as long as it is there, or else that row, read again, would pass for new.
 * Returns that time, or INT64_MIN if there are only new retractions, with nothing to take back. */
static int64_t choose_versions(id_merge *m)
{
    const size_t most = m->t->source->config->snapshot ? SNAPSHOT_ROW_MAX_INPUTS : ROW_MAX_INPUTS;
    version *kept[SNAPSHOT_ROW_MAX_INPUTS], *latest = NULL;
    size_t count = 0;
    for (version *v = m->versions + m->count; v-- > m->versions;) {
        size_t same = 0;
        while (same < count && (kept[same]->from.input_id != v->from.input_id || kept[same]->from.has_tail))
            same++;
        if (same == count)
            kept[count < most ? count++ : most - 1] = v;
        else if (v->row->arrived_in && !kept[same]->row->arrived_in && !kept[same]->is_retraction &&
                 v->row->time_us == kept[same]->row->time_us &&
                 v->from.order_us < kept[same]->from.order_us && rows_agree(m->r, v->row, kept[same]->row))
            rows_fill_in(m->r, kept[same]->row, v->row); /* read again for a new field */
        if (v->row->time_us != RETRACTION_US && (!latest || v->row->time_us > latest->row->time_us))
            latest = v;
    }
    if (!latest)
        return INT64_MIN;
    latest->is_kept = true;
    latest->from.count = 0;
    for (size_t i = 0; i < count; i++) {
        kept[i]->is_kept = true;
        kept[i]->from.count = 1;
    }
    return latest->row->time_us;
}

/* One row for each distinct word. Returns how many. */
static size_t write_versions(id_merge *m, int64_t latest_us, event_row *out)
{
    size_t count = 0;
    for (version *v = m->versions + m->count; v-- > m->versions;) {
        if (!v->is_kept)
            continue;
        row_inputs_begin(m->r, !count && !v->is_retraction, v->is_retraction);
        for (version *same = m->versions; same <= v; same++) {
            if (same->is_kept && says_the_same(m, same, v)) {
                row_inputs_add(m->r, m->t, same->from);
                same->is_kept = false;
            }
        }
        out[count] = *v->row;
        out[count].time_us = v->is_retraction ? latest_us : v->row->time_us;
        out[count].arrived_in = 0;
        row_inputs_end(m->r, &out[count++]);
    }
    return count;
}

/* An input's last word, which is not known yet, and which a later input has already corrected. */
static bool is_replaced_on_arrival(const id_merge *m, const version *v)
{
    if (!v->row->arrived_in || v->is_retraction || v[1].from.input_id == v->from.input_id)
        return false;
    for (const version *other = m->versions; other < m->versions + m->count; other++)
        if (other != v && says_the_same(m, other, v))
            return false;
    return true;
}

static void account(const id_merge *m, const event_row *rows, size_t count)
{
    const version *winner = m->count ? &m->versions[m->count - 1] : NULL;
    bool is_news = winner && !winner->is_retraction && winner->row->arrived_in;
    for (const event_row *before = rows; before < rows + count; before++) {
        if (!before->copies)
            continue;
        const bool stays = winner && !winner->is_retraction && before->time_us == winner->row->time_us &&
                           rows_agree(m->r, before, winner->row);
        count_in_input given = {0};
        for (row_input_reader each = row_inputs_open(m->r, m->t, before); row_inputs_next(&each, &given);)
            continue;
        record_count(m->r, m->t, given.input_id, 0, !stays);
        is_news = is_news && !says_the_same(m, &(version){.row = (event_row *)before}, winner);
    }
    if (is_news)
        record_count(m->r, m->t, winner->from.input_id, 1, 0);
    for (const version *v = m->versions; winner && v < winner; v++)
        if (is_replaced_on_arrival(m, v))
            record_count(m->r, m->t, v->from.input_id, 1, 1);
}

/* `out` may be at or before `rows`. */
static size_t merge_id(id_merge *m, event_row *rows, size_t count, event_row *out)
{
    arena_reset(&m->r->merge_memory);
    size_t room = count;
    for (size_t i = 0; i < count; i++)
        room += rows[i].arrived_in ? 0 : m->r->texts.texts[rows[i].inputs].size;
    m->versions = ARENA_NEW(&m->r->merge_memory, version, room);
    m->count = 0;
    for (size_t i = 0; i < count; i++)
        add_versions(m, &rows[i]);
    sort_nearly_ordered(m->versions, m->count, sizeof(version), earliest_first);

    const int64_t latest_us = choose_versions(m);
    account(m, rows, count);
    event_row *written = ARENA_NEW(&m->r->merge_memory, event_row, count);
    const size_t kept = latest_us == INT64_MIN ? 0 : write_versions(m, latest_us, written);
    size_t stored = 0;
    for (size_t i = 0; i < count; i++)
        stored += !rows[i].arrived_in;
    m->r->is_changed |= kept < stored;
    memcpy(out, written, kept * sizeof *out);
    return kept;
}

void rows_merge_by_id(record *r, track *t, reading *const *readings)
{
    event_row *rows = t->rows.items;
    id_merge m = {r, t, .readings = readings};
    size_t merged = 0;
    event_row lone = {0}; /* most new ids come once, and then have the inputs of the last such */
    sort_nearly_ordered(rows, t->rows.count, sizeof *rows, by_id);
    for (size_t first = 0, end = 0; first < t->rows.count; first = end) {
        bool has_arrival = false;
        for (; end < t->rows.count && rows[end].fingerprint == rows[first].fingerprint; end++)
            has_arrival |= rows[end].arrived_in > 0;
        if (has_arrival && end == first + 1 && !rows[first].is_tail && rows[first].time_us != RETRACTION_US) {
            rows[merged] = rows[first];
            rows_keep_lone(r, t, readings, &rows[merged++], &lone);
        } else if (has_arrival || t->needs_review) {
            merged += merge_id(&m, rows + first, end - first, rows + merged);
        } else {
            memmove(rows + merged, rows + first, (end - first) * sizeof *rows);
            merged += end - first;
        }
    }
    t->rows.count = merged;
    sort_nearly_ordered(rows, merged, sizeof *rows, rows_by_time_and_id);
}
