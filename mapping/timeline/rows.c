#include "mapping/timeline/rows.h"

#include "mapping/base/sort.h"
#include "mapping/timeline/counts_by_input.h"

__attribute__((noinline)) static void prepare_rows(record *r, track *t, size_t expected)
{
    enum { ROWS_AT_ONCE = 64 };
    t->blank_count = MIN(expected, ROWS_AT_ONCE);
    t->blank_cells = record_new_cells(r, t, t->blank_count);
    VECTOR_RESERVE(&t->rows, t->rows.count + t->blank_count);
}

__attribute__((flatten)) void rows_add(record *r, track *t, arrival *a, size_t expected)
{
    if (G_UNLIKELY(!t->blank_count))
        prepare_rows(r, t, expected);
    const source_config *source = t->source->config;
    cell *cells = t->blank_cells;
    t->blank_cells += r->catalog->adopted->slot_count;
    t->blank_count--;
    const char *values = a->values.at;
    cells[SLOT_EVENT] = cell_take(&values, &r->texts);
    cells[SLOT_SESSION] = cell_take(&values, &r->texts);
    for (const source_field *f = source->fields, *end = f + source->field_count; f < end; f++)
        cells[f->slot] = cell_take(&values, &r->texts);
    t->rows.items[t->rows.count++] = (event_row){.time_us = a->time_us,
                                                 .fingerprint = a->fingerprint,
                                                 .cells = cells,
                                                 .counts_by_input = TEXT_NONE,
                                                 .input_id = a->input_id,
                                                 .position = a->position,
                                                 .arrived_in = a->from->index + 1,
                                                 .is_tail = a->is_tail};
}

static str counts_of(const record *r, const event_row *row)
{
    return row->counts_by_input == TEXT_NONE ? (str){0} : r->texts.texts[row->counts_by_input];
}

/* Gives the row the counts by input that are in the scratch buffer. */
static void take_counts_by_input(record *r, event_row *row)
{
    const str packed = buffer_str(&r->scratch);
    uint32_t text = text_table_find(&r->texts, packed);
    if (text == TEXT_NONE)
        text = text_table_add(&r->texts, arena_copy(&r->memory, packed));
    r->is_changed |= text != row->counts_by_input;
    row->counts_by_input = text;
    row->copies = counts_by_input_most(packed);
}

static void set_count(record *r, event_row *row, count_in_input changed)
{
    r->scratch.size = 0;
    counts_by_input_set(&r->scratch, counts_of(r, row), changed);
    take_counts_by_input(r, row);
}

void rows_withdraw_tail(record *r, track *t, uint64_t input_id)
{
    size_t kept = 0;
    for (size_t i = 0; i < t->rows.count; i++) {
        event_row row = t->rows.items[i];
        const count_in_input h = counts_by_input_find(counts_of(r, &row), input_id);
        if (h.has_tail)
            set_count(r, &row, (count_in_input){input_id, h.count ? h.count - 1 : 0, false});
        if (!h.has_tail || row.copies)
            t->rows.items[kept++] = row;
    }
    t->rows.count = kept;
}

static inline int by_time(const void *a, const void *b)
{
    const event_row *x = a, *y = b;
    if (x->time_us != y->time_us)
        return x->time_us < y->time_us ? -1 : 1;
    return x->fingerprint != y->fingerprint ? COMPARE(x->fingerprint, y->fingerprint)
                                            : COMPARE(x->arrived_in, y->arrived_in);
}

/* Fingerprints are short, so the kept cells must agree too. One side lacks a field that was added later. */
static bool is_same_row(const record *r, const event_row *a, const event_row *b)
{
    if (a->time_us != b->time_us || a->fingerprint != b->fingerprint)
        return false;
    for (size_t i = 0; i < r->catalog->adopted->slot_count; i++)
        if (a->cells[i] != b->cells[i] && a->cells[i] != CELL_MISSING && b->cells[i] != CELL_MISSING)
            return false;
    return true;
}

static void fill_in_cells(record *r, event_row *row, const event_row *from)
{
    for (size_t i = 0; i < r->catalog->adopted->slot_count; i++) {
        if (row->cells[i] == CELL_MISSING && from->cells[i] != CELL_MISSING) {
            row->cells[i] = from->cells[i];
            r->is_changed = true;
        }
    }
}

/* Counts the copies of rows[first] that its reading gave, among the rows of the same time and fingerprint,
 * and moves them next to it. */
static count_in_input gather_copies(const record *r, event_row *rows, size_t first, size_t count)
{
    count_in_input found = {rows[first].input_id, 1, rows[first].is_tail};
    for (size_t i = first + 1; i < count && by_time(&rows[first], &rows[i]) == 0; i++) {
        if (!is_same_row(r, &rows[first], &rows[i]))
            continue;
        const event_row copy = rows[i];
        rows[i] = rows[first + found.count];
        rows[first + found.count++] = copy;
        found.has_tail |= copy.is_tail;
    }
    return found;
}

static event_row *find_merged(const record *r, event_row *rows, size_t merged, const event_row *row)
{
    for (; merged && rows[merged - 1].time_us == row->time_us &&
           rows[merged - 1].fingerprint == row->fingerprint;
         merged--)
        if (is_same_row(r, &rows[merged - 1], row))
            return &rows[merged - 1];
    return NULL;
}

static size_t add_copies(record *r, event_row *row, count_in_input arrived)
{
    const uint32_t before = row->copies;
    count_in_input h = counts_by_input_find(counts_of(r, row), arrived.input_id);
    /* Input id 0 stands for every input that has ended, and remembers only the one that had most. */
    h.count = arrived.input_id ? h.count + arrived.count : MAX(h.count, arrived.count);
    h.has_tail |= arrived.has_tail;
    set_count(r, row, h);
    return row->copies - before;
}

/* Whether rows[i] is no tail, and shares its time with neither the last merged row nor the next. */
static inline bool is_alone(const event_row *rows, size_t merged, size_t i, size_t count)
{
    return !rows[i].is_tail && (!merged || rows[merged - 1].time_us != rows[i].time_us) &&
           (i + 1 == count || rows[i + 1].time_us != rows[i].time_us);
}

static size_t merge_by_content(record *r, track *t)
{
    event_row *rows = t->rows.items;
    const size_t count = t->rows.count;
    sort_nearly_ordered(rows, count, sizeof *rows, by_time);
    size_t merged = 0, added = 0;
    uint64_t lone_input_id = 0; /* nearly every new row is alone, and then held like the last such */
    uint32_t lone_counts_by_input = TEXT_NONE;
    for (size_t i = 0; i < count;) {
        event_row *row = &rows[i];
        if (row->arrived_in && is_alone(rows, merged, i, count)) {
            if (lone_counts_by_input == TEXT_NONE || lone_input_id != row->input_id) {
                add_copies(r, row, (count_in_input){lone_input_id = row->input_id, 1, false});
                lone_counts_by_input = row->counts_by_input;
            }
            row->counts_by_input = lone_counts_by_input;
            added += row->copies = 1;
        } else if (row->arrived_in) {
            const count_in_input arrived = gather_copies(r, rows, i, count);
            event_row *same = find_merged(r, rows, merged, row);
            if (same)
                fill_in_cells(r, same, row);
            else
                *(same = &rows[merged++]) = *row;
            added += add_copies(r, same, arrived);
            i += arrived.count;
            continue;
        }
        if (merged != i)
            rows[merged] = *row;
        merged++;
        i++;
    }
    t->rows.count = merged;
    return added;
}

static int by_id_then_rank(const void *a, const void *b)
{
    const event_row *x = a, *y = b;
    if (x->fingerprint != y->fingerprint)
        return COMPARE(x->fingerprint, y->fingerprint);
    if (x->input_id != y->input_id)
        return COMPARE(x->input_id, y->input_id);
    if (x->is_tail != y->is_tail)
        return COMPARE(x->is_tail, y->is_tail);
    return x->arrived_in != y->arrived_in ? COMPARE(x->arrived_in, y->arrived_in)
                                          : COMPARE(x->position, y->position);
}

/* Whether the row that wins among these, which share an id, says something that the stored winner did not. */
static bool is_news(const record *r, const event_row *rows, size_t count)
{
    const event_row *winner = &rows[count - 1];
    for (size_t i = 0; i < count; i++)
        if (rows[i].copies && rows[i].time_us == winner->time_us &&
            memcmp(rows[i].cells, winner->cells, r->catalog->adopted->slot_count * sizeof(cell)) == 0)
            return false;
    return winner->arrived_in && !winner->is_retraction;
}

/* If a correction moved the event back in time, `keep` would drop it first, and the replaced row, read again,
 * would pass for new. So the latest replaced time stays as a blank row of the lowest rank, which holds the
 * trimming off. */
static bool find_marker(record *r, const track *t, const event_row *rows, size_t replaced, event_row *marker)
{
    const event_row *latest = &rows[replaced];
    for (size_t i = 0; i < replaced; i++)
        latest = rows[i].time_us > latest->time_us ? &rows[i] : latest;
    if (latest == &rows[replaced])
        return false;
    *marker = (event_row){latest->time_us, latest->fingerprint, record_new_cells(r, t, 1),
                          .counts_by_input = latest->counts_by_input};
    return true;
}

static void set_rank(record *r, event_row *row, bool wins)
{
    r->scratch.size = 0;
    counts_by_input_append(&r->scratch,
                           (count_in_input){row->input_id, wins && !row->is_retraction, row->is_tail});
    if (row->is_retraction)
        counts_by_input_append(&r->scratch, (count_in_input){0});
    take_counts_by_input(r, row);
}

/* A retraction stays as a blank row with no copies, at the time of what it takes back, so that reading that
 * again revives nothing. Returns false if these rows, which share an id, have nothing to take back. */
static bool date_retractions(event_row *rows, size_t count)
{
    int64_t latest_us = INT64_MIN;
    for (size_t i = 0; i < count; i++)
        if (rows[i].time_us != RETRACTION_US)
            latest_us = MAX(latest_us, rows[i].time_us);
    for (size_t i = 0; i < count; i++) {
        if (rows[i].time_us == RETRACTION_US) {
            rows[i].time_us = latest_us;
            rows[i].is_retraction = true;
        }
    }
    return latest_us != INT64_MIN;
}

/* The last row of an id is the event. While that is a tail, the row that it replaced stays too, with no
 * copies, to come back if the tail is withdrawn. */
static size_t merge_by_id(record *r, track *t)
{
    event_row *rows = t->rows.items;
    for (size_t i = 0; i < t->rows.count; i++) {
        if (rows[i].arrived_in)
            continue;
        cursor packed = cursor_of(counts_of(r, &rows[i]));
        const count_in_input rank = counts_by_input_next(&packed);
        rows[i].input_id = rank.input_id;
        rows[i].is_tail = rank.has_tail;
        rows[i].is_retraction = cursor_left(&packed) > 0;
    }
    sort_nearly_ordered(rows, t->rows.count, sizeof *rows, by_id_then_rank);
    size_t merged = 0, added = 0;
    for (size_t first = 0, end = 0; first < t->rows.count; first = end) {
        size_t settled = first;
        for (; end < t->rows.count && rows[end].fingerprint == rows[first].fingerprint; end++)
            settled = rows[end].is_tail ? settled : end;
        if (!date_retractions(rows + first, end - first))
            continue;
        added += is_news(r, rows + first, end - first);
        event_row marker;
        if (find_marker(r, t, rows + first, settled - first, &marker)) {
            rows[merged] = marker;
            set_rank(r, &rows[merged++], false);
        }
        for (size_t i = settled; i < end; i++) {
            rows[merged] = rows[i];
            set_rank(r, &rows[merged++], i + 1 == end);
        }
    }
    t->rows.count = merged;
    sort_nearly_ordered(rows, merged, sizeof *rows, by_time);
    return added;
}

size_t rows_merge(record *r, track *t)
{
    return t->source->config->id_count ? merge_by_id(r, t) : merge_by_content(r, t);
}
