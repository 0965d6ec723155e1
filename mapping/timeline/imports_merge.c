/* Folds rows of imported tags into a track, so that what was already known takes no more room. */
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
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += cursor_left(&arrivals[i].values) / 2; /* a cell takes two bytes at least */
    imported_cell *cells = ARENA_NEW(&r->memory, imported_cell, room);
    *cell_count = 0;
    for (arrival *a = arrivals; a < arrivals + count; a++) {
        while (cursor_left(&a->values)) {
            const size_t tag_index = cursor_varint(&a->values);
            g_assert(tag_index < t->source->column_of_tag->len);
            const size_t column = g_array_index(t->source->column_of_tag, size_t, tag_index);
            cells[(*cell_count)++] = (imported_cell){value_unpack(&a->values), a, (uint32_t)column};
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
                      .tail_holder = a->is_tail ? a->holder : 0,
                      .is_undated = a->from->is_undated};
    e.dump_count = a->from->is_dump;
    e.first_dump = a->from->is_dump ? find_new_dump(t->source, a->time_us) : t->source->dumps->len;
    e.time_us = a->from->is_dump ? 0 : a->time_us;
    return e;
}

static bool extend_run(import_entry *run, const import_entry *next)
{
    if (!run->dump_count || run->tail_holder != next->tail_holder || run->is_undated != next->is_undated ||
        value_compare(run->value, next->value) != 0)
        return false;
    const uint32_t last = run->first_dump + (run->dump_count - 1) * run->dump_stride;
    if (next->first_dump <= last || (run->dump_count > 1 && next->first_dump - last != run->dump_stride))
        return false;
    run->dump_stride = next->first_dump - last;
    run->dump_count++;
    return true;
}

/* Adds to the column's entries, which start at `first` and end the track. Returns whether it is news. */
static bool add_entry(record *r, track *t, size_t first, const import_entry *next, int64_t time_us,
                      bool had_any)
{
    sighting known = {0};
    int64_t unused_us = NEVER_US;
    if (had_any)
        known = imports_winner(t, &(size_t){first}, time_us, &unused_us);
    const bool is_news = !known.entry || value_compare(known.entry->value, next->value) != 0;
    const bool is_known = !is_news && known.time_us == time_us && !known.entry->tail_holder;
    if (is_known && !t->source->config->snapshot)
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
    return next->column == c->column && next->row->time_us == c->row->time_us && !next->row->is_tail &&
           !value_is_unreadable(next->value);
}

size_t imports_merge(record *r, track *t, arrival *arrivals, size_t count)
{
    size_t cell_count = 0, news = 0;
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
        const size_t first = t->entries.count;
        for (; i < old_count && old[i].column == column; i++)
            *VECTOR_PUSH(&t->entries) = old[i];
        const bool had_any = t->entries.count > first;
        for (; k < cell_count && cells[k].column == column; k++) {
            if (k + 1 < cell_count && is_replaced_by(&cells[k], &cells[k + 1]))
                continue;
            const import_entry next = entry_of(t, &cells[k]);
            is_news[cells[k].row - arrivals] |= add_entry(r, t, first, &next, cells[k].row->time_us, had_any);
        }
    }
    for (size_t i = 0; i < count; i++)
        news += is_news[i] && arrivals[i].position != STAND_IN_POSITION;
    return news;
}
