/* Folds rows of imported tags into a track, so that what was already known takes no more room.
 *
 * A track keeps, for each column, the values that it was given and when. A reader at any clock takes the
 * latest, so rows may arrive in any order. Take one user's crm.plan_s, in a daily dump:
 *
 *     dump 0  Mon  free     entries: (free, dump 0)
 *     dump 1  Tue  free              (free, dumps 0-1)                 the run grows, and nothing is added
 *     dump 2  Wed  pro               (free, dumps 0-1) (pro, dump 2)   it differs from Tuesday's
 *     dump 3  Thu  free              the same, and (free, dump 3)      0, 1, 3 is no run: its steps differ
 *
 * A row that is in no dump gives an entry with its own time, unless that is already the last word then.
 * A cell that cannot be read gives an entry too: the old value still wins, but is in doubt. A rejected row
 * has no time, so its doubt stands at every clock. Each entry also says whether it is news: see
 * imports_news.c.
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
    uint16_t tag_number; /* in its reading; only the low bits matter */
    bool is_echo;        /* once it is merged */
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
            cells[(*cell_count)++] = (imported_cell){value_unreadable(), a, .column = column};
        while (cursor_left(&a->values)) {
            const size_t number = cursor_varint(&a->values);
            const size_t column =
                number == LINK_TAG ? LINK_COLUMN
                                   : stored_source_column_of(t->source, a->from->tags->indexes.items[number]);
            const value v = value_unpack(&a->values);
            g_assert(column != NO_SLOT || a->from->is_stand_in); /* a file that fails adds no columns */
            if (column != NO_SLOT)
                cells[(*cell_count)++] =
                    (imported_cell){v, a, (uint32_t)column, .tag_number = (uint16_t)number};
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
                      .origin = a->from->origin,
                      .tail_input_id = a->is_tail ? a->input_id : 0,
                      .is_undated = a->from->is_undated};
    e.dump_count = a->from->is_dump;
    e.first_dump = a->from->is_dump ? find_new_dump(t->source, a->time_us) : t->source->dumps->len;
    e.time_us = a->from->is_dump ? 0 : a->time_us;
    return e;
}

bool import_extend_run(import_entry *run, const import_entry *next)
{
    if (!run->dump_count || run->is_withdrawn || run->is_mended ||
        run->tail_input_id != next->tail_input_id || run->is_undated != next->is_undated ||
        value_compare(run->value, next->value) != 0)
        return false;
    const uint32_t last = run->first_dump + (run->dump_count - 1) * run->dump_stride;
    if (next->first_dump <= last || (run->dump_count > 1 && (next->first_dump - last != run->dump_stride ||
                                                             run->run_echoes != next->is_echo)))
        return false;
    run->dump_stride = next->first_dump - last;
    run->dump_count++;
    run->run_echoes = next->is_echo;
    return true;
}

/* The merge of one column, whose entries start at `first` and end the track. */
typedef struct {
    record *record;
    track *track;
    size_t first;
    bool had_any, was_erased;
    size_t earliest_run; /* that may grow: at equal times the later entry wins */
} column_merge;

typedef struct {
    uint64_t source;
    const path_word *word;
} correction;

static bool is_corrected(const kept_value *k, const void *context)
{
    const correction *c = context;
    return k->input_count && k->inputs[0].source == c->source && k->time_us == c->word->time_us &&
           value_compare(k->value, c->word->entry->value) == 0;
}

/* A path that gives another value for the same time takes its old one back. */
static void take_back(const column_merge *m, const path_word *word)
{
    import_entry *e = word->entry;
    if (!word->is_sure || word->member + 1 < e->dump_count)
        return;
    kept_remove_if(&m->record->kept, is_corrected, &(correction){m->track->source->identity, word});
    if (word->member)
        e->dump_count--;
    else
        e->is_withdrawn = true;
}

/* Sets whether the cell is an echo. Returns whether its path has changed its word. */
static bool compare_with_path(const column_merge *m, imported_cell *c, bool is_first_of_reading)
{
    const reading *from = c->row->from;
    c->is_echo = from->is_copy || imports_is_damage(m->track, m->first, c->row, c->value, c->tag_number);
    if (!m->had_any && !m->was_erased)
        return false;
    imports_withdraw_far_ahead(m->track, m->first, from, c->row->time_us);
    const path_history said = imports_ask_path(m->track, m->first, from, c->value, c->row->time_us);
    const bool differs = said.word.entry && value_compare(said.word.entry->value, c->value) != 0;
    if (is_first_of_reading && !from->only_adds)
        c->is_echo |= imports_is_echo(m->track, m->first, from, c->value, &said, m->was_erased);
    if (differs && said.word.time_us == c->row->time_us && !c->is_echo)
        take_back(m, &said.word);
    m->record->is_changed |= said.unread_us != NEVER_US;
    return differs;
}

/* Whether the last word at that time says all that `next` does. Two paths then share it. */
static bool joins_last_word(const column_merge *m, const import_entry *next, int64_t time_us)
{
    const dated_value last = imports_last_word(m->track, m->first, time_us);
    if (!last.entry || last.time_us != time_us || last.entry->tail_input_id || last.entry->is_mended ||
        value_compare(last.entry->value, next->value) != 0 ||
        (m->track->source->config->snapshot && last.order / 2 != next->first_dump))
        return false;
    import_entry *e = &m->track->entries.items[last.entry - m->track->entries.items];
    const bool is_start = !e->dump_count || last.order / 2 == e->first_dump;
    if ((is_start ? e->is_echo : e->run_echoes) && !next->is_echo)
        return false;
    if (is_start && e->origin && e->origin != next->origin) {
        e->origin = 0;
        m->record->is_changed = true;
    }
    return true;
}

static void append_entry(column_merge *m, const import_entry *next)
{
    enum { RUNS_TRIED = 4 };
    track *t = m->track;
    size_t at = t->entries.count;
    m->record->is_changed = true;
    for (; next->dump_count && at > m->earliest_run && at + RUNS_TRIED > t->entries.count; at--) {
        if (import_extend_run(&t->entries.items[at - 1], next)) {
            m->earliest_run = at;
            return;
        }
    }
    *VECTOR_PUSH(&t->entries) = *next;
    m->earliest_run = t->entries.count;
}

/* `rival` is the next cell if that has the same time, and so wins. Returns whether the tag's value changes.
 */
static bool add_cell(column_merge *m, imported_cell *c, const imported_cell *before,
                     const imported_cell *rival)
{
    const int64_t time_us = c->row->time_us;
    const bool is_tied = before && before->row->time_us == time_us, looks_back = m->had_any || is_tied;
    const bool is_readable = !value_is_unreadable(c->value);
    const dated_value known =
        looks_back && m->track->entries.count > m->first
            ? imports_winner(m->track, &(size_t){m->first}, time_us, &(int64_t){NEVER_US})
            : (dated_value){0};
    const bool changes = is_readable && (!known.entry || value_compare(known.entry->value, c->value) != 0);
    const bool is_new_word =
        is_readable && compare_with_path(m, c, !before || before->row->from != c->row->from);
    import_entry next = entry_of(m->track, c);
    next.is_echo = c->is_echo;
    next.first_dump = rival && !next.dump_count ? 0 : next.first_dump;
    m->earliest_run = is_tied ? m->earliest_run : m->first;
    if (!looks_back || is_new_word || !joins_last_word(m, &next, time_us))
        append_entry(m, &next);
    return changes;
}

typedef enum { DOUBT_STANDS, DOUBT_ANSWERED, DOUBT_GONE } doubt_fate;

/* What the cells from that reading on do to a doubt from the rejected row of a path. One that another path
 * answers is remembered, so that mending the row later gives no news. */
static doubt_fate fate_of_doubt(const column_merge *m, const imported_cell *cells, size_t count,
                                uint32_t origin, uint32_t from_reading)
{
    const int64_t latest_us = imports_last_word(m->track, m->first, NEVER_US).time_us;
    doubt_fate fate = DOUBT_STANDS;
    for (const imported_cell *c = cells; c < cells + count; c++) {
        if (value_is_unreadable(c->value) || c->row->from->index < from_reading)
            continue;
        if (!origin || c->row->from->origin == origin)
            return DOUBT_GONE;
        fate = !c->is_echo && c->row->time_us >= latest_us ? DOUBT_ANSWERED : fate;
    }
    return fate;
}

static import_entry *find_doubt(const column_merge *m, uint32_t origin)
{
    const track *t = m->track;
    for (import_entry *e = t->entries.items + m->first; e < VECTOR_END(&t->entries); e++)
        if (import_is_standing_doubt(e) && !e->is_withdrawn && e->origin == origin)
            return e;
    return NULL;
}

static void settle_doubt(const column_merge *m, import_entry *doubt, doubt_fate fate, bool was_mended)
{
    const bool is_mended = was_mended || fate == DOUBT_ANSWERED;
    m->record->is_changed |= doubt->is_mended != is_mended;
    doubt->is_mended = is_mended;
    doubt->is_withdrawn |= fate == DOUBT_GONE;
}

/* A column keeps one standing doubt for each path. */
static void merge_doubts(const column_merge *m, const imported_cell *cells, size_t count)
{
    track *t = m->track;
    for (import_entry *e = t->entries.items + m->first; e < VECTOR_END(&t->entries); e++)
        if (import_is_standing_doubt(e))
            settle_doubt(m, e, fate_of_doubt(m, cells, count, e->origin, 0), e->is_mended);
    for (const imported_cell *c = cells; c < cells + count; c++) {
        const reading *from = c->row->from;
        if (!from->is_stand_in)
            continue;
        if (!find_doubt(m, from->origin)) {
            *VECTOR_PUSH(&t->entries) = entry_of(t, c);
            m->record->is_changed = true;
        }
        settle_doubt(m, find_doubt(m, from->origin),
                     fate_of_doubt(m, cells, count, from->origin, from->index + 1), false);
    }
}

static bool is_rival(const imported_cell *next, const imported_cell *c)
{
    return next->row->time_us == c->row->time_us && !next->row->is_tail && !value_is_unreadable(next->value);
}

/* `is_new` is by arrival, from `arrivals` on. */
static void merge_cells(column_merge *m, imported_cell *cells, size_t count, const arrival *arrivals,
                        bool *is_new)
{
    const imported_cell *before = NULL;
    bool changed_in_tie = false;
    for (size_t i = 0; i < count; i++) {
        imported_cell *c = &cells[i];
        const imported_cell *rival = i + 1 < count && is_rival(&cells[i + 1], c) ? &cells[i + 1] : NULL;
        /* Within an input the last row is its word. Another input's value stays, as it may suppress. */
        if (c->row->from->is_stand_in ||
            (rival && (rival->row->from == c->row->from || value_is_unreadable(c->value))))
            continue;
        changed_in_tie |= add_cell(m, c, before, rival);
        is_new[c->row - arrivals] |= changed_in_tie && !rival;
        changed_in_tie &= rival != NULL;
        before = c;
    }
    merge_doubts(m, cells, count);
}

/* A row can link many aliases, and so can a table. A rejected row's link is a former one from the start. */
static void merge_links(const column_merge *m, const imported_cell *cells, size_t count,
                        const arrival *arrivals, bool *is_new)
{
    track *t = m->track;
    for (const imported_cell *c = cells; c < cells + count; c++)
        is_new[c->row - arrivals] |= c->value.kind == VALUE_STRING && !c->row->is_uncounted &&
                                     !imports_have_link(t, m->first, c->value);
    for (const imported_cell *c = cells; c < cells + count; c++)
        if (c == cells || c[-1].row->from != c->row->from || c[-1].row->time_us != c->row->time_us)
            imports_unlink(t, m->first, c->row->from, c->row->time_us);
    for (const imported_cell *c = cells; c < cells + count; c++) {
        import_entry link = entry_of(t, c);
        link.is_echo = c->row->from->is_stand_in;
        if (c->value.kind == VALUE_STRING)
            *VECTOR_PUSH(&t->entries) = link;
    }
    imports_join_links(t, m->first);
    m->record->is_changed |= m->had_any || t->entries.count > m->first;
}

static void drop_withdrawn(record *r, track *t)
{
    const size_t count = t->entries.count;
    t->entries.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!t->entries.items[i].is_withdrawn)
            t->entries.items[t->entries.count++] = t->entries.items[i];
    r->is_changed |= t->entries.count < count;
}

void imports_merge(record *r, track *t, arrival *arrivals, size_t count, bool was_erased)
{
    size_t cell_count = 0;
    imported_cell *cells = sorted_cells(r, t, arrivals, count, &cell_count);
    bool *is_new = ARENA_NEW0(&r->memory, bool, count);
    const size_t old_count = t->entries.count;
    import_entry *old = ARENA_NEW(&r->memory, import_entry, old_count);
    for (size_t i = 0; i < old_count; i++)
        old[i] = t->entries.items[i];

    t->entries.count = 0;
    for (size_t i = 0, k = 0; i < old_count || k < cell_count;) {
        const uint32_t column =
            MIN(i < old_count ? old[i].column : UINT32_MAX, k < cell_count ? cells[k].column : UINT32_MAX);
        const size_t first = t->entries.count, first_cell = k;
        while (i < old_count && old[i].column == column)
            *VECTOR_PUSH(&t->entries) = old[i++];
        while (k < cell_count && cells[k].column == column)
            k++;
        column_merge m = {r, t, first, t->entries.count > first, .was_erased = was_erased};
        if (k > first_cell && column == LINK_COLUMN)
            merge_links(&m, cells + first_cell, k - first_cell, arrivals, is_new);
        else if (k > first_cell)
            merge_cells(&m, cells + first_cell, k - first_cell, arrivals, is_new);
    }
    drop_withdrawn(r, t);
    for (size_t i = 0; i < count; i++)
        record_count(r, t, arrivals[i].input_id, is_new[i], 0);
}
