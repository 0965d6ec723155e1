/* Folds rows of imported tags into a track, so that what was already known takes no more room.
 *
 * A track keeps, for each column, the values that it was given and when. A reader at any clock takes the
 * latest, so rows may arrive in any order. Take one user's crm.plan_s, in a daily dump:
 *
 *     dump 0  Mon  free     entries: (free, dump 0)
 *     dump 1  Tue  free              (free, dumps 0-1)                 the run grows, and nothing is added
 *     dump 2  Wed  pro               (free, dumps 0-1) (pro, dump 2)   news: it differs from Tuesday's
 *     dump 3  Thu  free              the same, and (free, dump 3)      0, 1, 3 is no run: its steps differ
 *
 * A row that is in no dump gives an entry with its own time, unless that is already the last word then.
 * A cell that cannot be read gives an entry too: the old value still wins, but is in doubt. A rejected row
 * has no time, so its doubt stands at every clock, until a readable value comes for the column.
 *
 * The merge sorts the new cells by column and time, and walks them beside the old entries, column by column.
 */
#include "mapping/base/sort.h"
#include "mapping/timeline/imports.h"

/* One cell of a row that has arrived. */
typedef struct {
    value value;
    const arrival *row;
    uint32_t column;
} imported_cell;

static inline int by_column_time_and_reading(const void *a, const void *b)
{
    const imported_cell *x = a, *y = b;
    if (x->column != y->column)
        return COMPARE(x->column, y->column);
    if (x->row->time_us != y->row->time_us)
        return COMPARE(x->row->time_us, y->row->time_us);
    return x->row->from != y->row->from ? COMPARE(x->row->from->index, y->row->from->index)
                                        : COMPARE(x->row->position, y->row->position);
}

static imported_cell *sorted_cells(record *r, const track *t, arrival *arrivals, size_t count,
                                   size_t *cell_count)
{
    const size_t columns = t->source->columns->len;
    size_t room = 0;
    for (size_t i = 0; i < count; i++) /* a cell takes two bytes at least */
        room += cursor_left(&arrivals[i].values) ? cursor_left(&arrivals[i].values) / 2 : columns;
    imported_cell *cells = ARENA_NEW(&r->memory, imported_cell, room);
    *cell_count = 0;
    for (arrival *a = arrivals; a < arrivals + count; a++) {
        for (uint32_t column = 0; !cursor_left(&a->values) && column < columns; column++)
            cells[(*cell_count)++] = (imported_cell){value_unreadable(), a, column};
        while (cursor_left(&a->values)) {
            const size_t tag_index = a->from->tags->indexes.items[cursor_varint(&a->values)];
            const size_t column = stored_source_column_of(t->source, tag_index);
            const value v = value_unpack(&a->values);
            g_assert(column != NO_SLOT || a->from->is_stand_in); /* a file that fails adds no columns */
            if (column != NO_SLOT)
                cells[(*cell_count)++] = (imported_cell){v, a, (uint32_t)column};
        }
    }
    sort_nearly_ordered(cells, *cell_count, sizeof *cells, by_column_time_and_reading);
    return cells;
}

/* The position of the batch's dump with this time, or of its first later one. */
static uint32_t find_new_dump(const stored_source *source, int64_t time_us)
{
    size_t low = source->first_new_dump, high = source->dumps->len;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (source_dump(source, middle)->time_us < time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static import_entry entry_of(const track *t, const imported_cell *c)
{
    const arrival *a = c->row;
    import_entry e = {.value = c->value,
                      .column = c->column,
                      .tail_input_id = a->is_tail ? a->input_id : 0,
                      .is_undated = a->from->is_undated};
    e.dump_count = a->from->is_dump;
    e.first_dump = a->from->is_dump ? find_new_dump(t->source, a->time_us) : t->source->dumps->len;
    e.time_us = a->from->is_dump ? 0 : a->time_us;
    return e;
}

static bool extend_run(import_entry *run, const import_entry *next)
{
    if (!run->dump_count || run->tail_input_id != next->tail_input_id ||
        run->is_undated != next->is_undated || value_compare(run->value, next->value) != 0)
        return false;
    const uint32_t last = run->first_dump + (run->dump_count - 1) * run->dump_stride;
    if (next->first_dump <= last || (run->dump_count > 1 && next->first_dump - last != run->dump_stride))
        return false;
    run->dump_stride = next->first_dump - last;
    run->dump_count++;
    return true;
}

static bool is_last_word(const track *t, size_t first, const import_entry *e, int64_t time_us)
{
    const dated_value last = imports_last_word(t, first, time_us);
    return last.entry && last.time_us == time_us && !last.entry->tail_input_id &&
           value_compare(last.entry->value, e->value) == 0;
}

/* Adds to the column's entries, which start at `first` and end the track. Returns whether it is news. */
static bool add_entry(record *r, track *t, size_t first, const import_entry *next, int64_t time_us,
                      bool had_any)
{
    dated_value known = {0};
    int64_t unused_us = NEVER_US;
    if (had_any)
        known = imports_winner(t, &(size_t){first}, time_us, &unused_us);
    const bool is_unreadable = value_is_unreadable(next->value);
    const bool is_news =
        !is_unreadable && (!known.entry || value_compare(known.entry->value, next->value) != 0);
    if (had_any && !t->source->config->snapshot &&
        (is_unreadable || (!is_news && known.time_us == time_us)) && is_last_word(t, first, next, time_us))
        return false;
    r->is_changed = true;
    enum { RUNS_TRIED = 4 };
    for (size_t i = t->entries.count; next->dump_count && i > first && i + RUNS_TRIED > t->entries.count; i--)
        if (extend_run(&t->entries.items[i - 1], next))
            return is_news;
    *VECTOR_PUSH(&t->entries) = *next;
    return is_news;
}

static bool is_replaced_by(const imported_cell *c, const imported_cell *next)
{
    return next->row->time_us == c->row->time_us && !next->row->is_tail && !value_is_unreadable(next->value);
}

/* Whether one of the cells is readable, and comes from this reading or a later one. */
static bool has_readable(const imported_cell *cells, size_t count, uint32_t from_reading)
{
    for (size_t i = 0; i < count; i++)
        if (!value_is_unreadable(cells[i].value) && cells[i].row->from->index >= from_reading)
            return true;
    return false;
}

/* A column keeps one standing doubt at most. */
static bool has_standing_doubt(const track *t, size_t first)
{
    for (size_t i = first; i < t->entries.count; i++)
        if (import_is_standing_doubt(&t->entries.items[i]))
            return true;
    return false;
}

/* Ends the track with one column's old entries and new cells. `is_news` is by arrival, from `arrivals` on. */
static void merge_column(record *r, track *t, const import_entry *old, size_t old_count,
                         const imported_cell *cells, size_t count, const arrival *arrivals, bool *is_news)
{
    const size_t first = t->entries.count;
    for (size_t i = 0; i < old_count; i++) {
        if (import_is_standing_doubt(&old[i]) && has_readable(cells, count, 0))
            r->is_changed = true;
        else
            *VECTOR_PUSH(&t->entries) = old[i];
    }
    const bool had_any = t->entries.count > first;
    for (const imported_cell *c = cells; c < cells + count; c++) {
        if (c + 1 < cells + count && is_replaced_by(c, c + 1))
            continue;
        const import_entry next = entry_of(t, c);
        if (import_is_standing_doubt(&next) &&
            (has_standing_doubt(t, first) || has_readable(cells, count, c->row->from->index + 1)))
            continue;
        is_news[c->row - arrivals] |= add_entry(r, t, first, &next, c->row->time_us, had_any);
    }
}

void imports_merge(record *r, track *t, arrival *arrivals, size_t count)
{
    size_t cell_count = 0;
    const imported_cell *cells = sorted_cells(r, t, arrivals, count, &cell_count);
    bool *is_news = ARENA_NEW0(&r->memory, bool, count);
    const size_t old_count = t->entries.count;
    import_entry *old = ARENA_NEW(&r->memory, import_entry, old_count);
    for (size_t i = 0; i < old_count; i++)
        old[i] = t->entries.items[i];

    t->entries.count = 0;
    for (size_t i = 0, k = 0; i < old_count || k < cell_count;) {
        const uint32_t column =
            MIN(i < old_count ? old[i].column : UINT32_MAX, k < cell_count ? cells[k].column : UINT32_MAX);
        const size_t first_old = i, first_cell = k;
        while (i < old_count && old[i].column == column)
            i++;
        while (k < cell_count && cells[k].column == column)
            k++;
        merge_column(r, t, old + first_old, i - first_old, cells + first_cell, k - first_cell, arrivals,
                     is_news);
    }
    for (size_t i = 0; i < count; i++)
        record_count(r, t, arrivals[i].input_id, is_news[i], 0);
}
