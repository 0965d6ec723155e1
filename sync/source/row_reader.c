/* Threads take turns to cut a block from the feed, then scan and map it alone. Each keeps its own counts. */
#include "sync/source/row_reader.h"

#include "mapping/base/lock.h"
#include "mapping/input/stray_quotes.h"
#include "sync/base/parallel.h"

enum {
    HOPELESS_ROWS = 100000, /* when so many are rejected and none is kept, the rest need not be read */
};

typedef struct {
    block block;
    scanner cells, line; /* `line` is for looking inside a row of several lines */
    row_mapper mapper;
    read_counts counts;
    field_counts *fields; /* the mapper counts the readable cells */
    spelling_memory names;
    buffer rejected_users; /* of a snapshot; each with its size */
    bool is_tail;
} reader_thread;

struct row_reader_state {
    pthread_mutex_t lock; /* guards the feed and the two below */
    bool is_over, has_good_rows;
    int64_t future_us;
    reader_thread *threads[PARALLEL_MAX_THREADS];
};

static const read_counts NO_COUNTS = {.first_us = INT64_MAX, .last_us = INT64_MIN};

static reader_thread *state_of_thread(row_reader *p, size_t thread)
{
    reader_thread **w = &p->state->threads[thread];
    if (!*w) {
        *w = g_new(reader_thread, 1);
        **w = (reader_thread){.cells.trims = true, .counts = NO_COUNTS};
        (*w)->fields = g_new0(field_counts, p->plan.source->field_count);
        row_mapper_init(&(*w)->mapper, &p->plan);
    }
    return *w;
}

/* `bad` is NULL unless it is one cell of an event that is rejected. */
static ts_status set_aside(row_reader *p, reader_thread *w, const bad_cell *bad, ts_error *err)
{
    const scanner *s = &w->cells;
    const bool is_ragged = p->feed->layout.name_count && s->count != p->feed->layout.name_count;
    const rejected_row row = {.source = p->request->source->name,
                              .file = p->plan.file,
                              .line = s->line,
                              .row = s->raw,
                              .field = bad ? p->plan.source->fields[bad->field].name : NULL,
                              .user = w->mapper.row.user,
                              .is_malformed = s->problem || is_ragged,
                              .why = bad ? &bad->why : &w->mapper.problem};
    return p->request->rejects ? rejects_add(p->request->rejects, &row, err) : TS_OK;
}

static ts_status cast_doubt(row_reader *p, size_t thread, reader_thread *w, subject_set subjects,
                            int64_t time_us, ts_error *err)
{
    const input_row row = {w->mapper.row.user, time_us, .is_tail = w->is_tail};
    if (!subjects)
        return TS_OK;
    if (w->is_tail && !p->tail_user.size)
        buffer_add_str(&p->tail_user, row.user);
    w->counts.doubts++;
    return batch_add_doubt(p->request->batch, thread, p->stand_ins, &row, subjects, err);
}

/* A last line that breaks off is most often still being written, so it needs more than to be rejected. One
 * that has its line end has a quote that is never closed. */
static void note_unread(row_reader *p, reader_thread *w, const scanner *cells)
{
    const row_clues *clues = p->request->clues;
    const bool has_line_end = w->is_tail && memchr(w->block.rows.data, '\n', w->block.rows.size);
    if (!w->is_tail && !w->counts.unread_line)
        w->counts.unread_line = w->cells.line;
    w->counts.has_unread_tail |=
        w->is_tail &&
        (clues ? row_clues_match(clues, cells->raw) != row_clues_match(clues, STR(""))
               : has_line_end || (!cells->problem && cells->count >= p->feed->layout.name_count));
}

/* The mapper has just been through these cells. */
static ts_status stand_in_for(row_reader *p, size_t thread, reader_thread *w, const scanner *cells,
                              ts_error *err)
{
    const row_clues *clues = p->request->clues;
    const subject_set subjects = clues ? row_clues_match(clues, cells->raw) : 0;
    const bool knows_user = row_map_knows_user(&w->mapper, cells, w->is_tail);
    if (!knows_user && (subjects || !clues))
        note_unread(p, w, cells);
    if (clues)
        return knows_user ? cast_doubt(p, thread, w, subjects, row_map_time_of_rejected(&w->mapper), err)
                          : TS_OK;

    input_row row;
    if (!row_map_stand_in(&w->mapper, cells, w->is_tail, &row))
        return TS_OK;
    if (p->request->source->snapshot)
        buffer_add_sized(&w->rejected_users, row.user);
    w->counts.stand_ins++;
    return batch_add_row(p->request->batch, thread, p->stand_ins, &row, err);
}

static ts_status reject_row(row_reader *p, size_t thread, reader_thread *w, ts_error *err)
{
    read_counts *t = &w->counts;
    if (!t->rows.rejected++) {
        t->problem_line = w->cells.line;
        t->problem = w->mapper.problem;
    }
    t->bad_text += w->cells.is_bad_text;
    TRY(set_aside(p, w, NULL, err));
    if (!p->stand_ins)
        return TS_OK;
    if (w->cells.problem != HIDES_ROWS)
        return stand_in_for(p, thread, w, &w->cells, err);
    for (str rest = w->cells.raw; scan_hidden_row(&w->line, w->cells.dialect, &rest);) {
        const row_outcome outcome = row_map(&w->mapper, &w->line);
        if (outcome == ROW_KEPT || outcome == ROW_REJECTED)
            TRY(stand_in_for(p, thread, w, &w->line, err));
    }
    return TS_OK;
}

__attribute__((cold)) static ts_status reject_cells(row_reader *p, size_t thread, reader_thread *w,
                                                    ts_error *err)
{
    const row_mapper *m = &w->mapper;
    w->counts.cells_rejected += m->cells_rejected;
    w->counts.all_unreadable += m->row.is_uncounted;
    if (p->plan.source->kind == SOURCE_TAGS)
        return set_aside(p, w, NULL, err);
    for (const bad_cell *bad = m->bad_cells; bad < m->bad_cells + m->cells_rejected; bad++) {
        field_counts *f = &w->fields[bad->field];
        if (!f->unreadable++) {
            f->problem_line = w->cells.line;
            f->problem = bad->why;
        }
        TRY(set_aside(p, w, bad, err));
        const row_clues *clues = p->request->clues;
        if (clues)
            TRY(cast_doubt(p, thread, w,
                           row_clues_readers(clues, bad->field) & row_clues_match(clues, w->cells.raw),
                           m->row.time_us, err));
    }
    return TS_OK;
}

static void watch_tags(const input_row *row, bool is_undated, read_counts *t)
{
    for (size_t i = 0; i < row->value_count; i++)
        t->filled_tags |= (uint64_t)(row->values[i].kind != VALUE_MISSING && row->tags[i] != LINK_TAG)
                          << row->tags[i] % 64;
    if (is_undated)
        t->values_hash += row_values_hash(row, 0);
}

static void watch_row(row_reader *p, reader_thread *w)
{
    const row_mapper *m = &w->mapper;
    read_counts *t = &w->counts;
    t->first_us = MIN(t->first_us, m->row.time_us);
    t->last_us = MAX(t->last_us, m->row.time_us);
    t->future += m->row.time_us > p->state->future_us;
    if (p->request->source->kind == SOURCE_TAGS)
        watch_tags(&m->row, !p->request->source->time.is_set, t);
    else if (G_UNLIKELY(!t->is_precise))
        t->is_precise = row_time_is_precise(m);
}

/* Moves *place on to the row's span. */
static inline void place_row(row_reader *p, const reader_thread *w, input_row *row, const span **place)
{
    row->position = w->block.offset + (uint64_t)(w->cells.raw.data - w->block.rows.data);
    row->is_tail = w->is_tail;
    while (row->position >= (*place)->end)
        ++*place;
    if (G_UNLIKELY(w->is_tail))
        buffer_add_str(&p->tail_user, row->user);
}

static ts_status keep_row(row_reader *p, size_t thread, reader_thread *w, const span **place, ts_error *err)
{
    input_row *row = &w->mapper.row;
    place_row(p, w, row, place);
    w->counts.rows.kept++;
    watch_row(p, w);
    if (G_UNLIKELY(w->mapper.cells_rejected))
        TRY(reject_cells(p, thread, w, err));
    /* Its name may be under another key. */
    if (G_UNLIKELY(p->request->clues) && p->stand_ins && row->values[ROW_EVENT].kind == VALUE_MISSING)
        TRY(cast_doubt(p, thread, w,
                       row_clues_match(p->request->clues, w->cells.raw) &
                           ~row_clues_match(p->request->clues, STR("")),
                       row->time_us, err));
    if (G_LIKELY(p->request->batch))
        return batch_add_row(p->request->batch, thread, (*place)->reading, row, err);
    if (p->request->names && p->plan.source->kind == SOURCE_EVENTS)
        spelling_meet_event(p->request->names, &w->names, value_str(row->values[ROW_EVENT]));
    return TS_OK;
}

static ts_status retract(row_reader *p, size_t thread, reader_thread *w, const span **place, ts_error *err)
{
    input_row row;
    if (!row_map_retraction(&w->mapper, &row))
        return TS_OK;
    place_row(p, w, &row, place);
    w->counts.stand_ins++;
    return batch_add_row(p->request->batch, thread, (*place)->reading, &row, err);
}

static ts_status read_block(row_reader *p, size_t thread, reader_thread *w, ts_error *err)
{
    const span *place = p->spans;
    scanner_start(&w->cells, p->feed->layout.dialect, buffer_str(&w->block.rows), w->block.line);
    while (scanner_next(&w->cells)) {
        if (G_UNLIKELY(w->cells.line_count > 1) && row_hides_rows(&w->mapper, &w->cells, &w->line)) {
            w->cells.problem = HIDES_ROWS;
        }
        switch (row_map(&w->mapper, &w->cells)) {
        case ROW_KEPT:
            TRY(keep_row(p, thread, w, &place, err));
            break;
        case ROW_FILTERED:
            w->counts.rows.filtered++;
            if (p->plan.retracts && p->request->batch)
                TRY(retract(p, thread, w, &place, err));
            break;
        case ROW_USERLESS:
            w->counts.rows.userless++;
            break;
        case ROW_REJECTED:
            TRY(reject_row(p, thread, w, err));
            break;
        case ROW_HEADER:
            break;
        case ROW_OTHER_HEADER:
            if (w->is_tail) /* it may be the same header, half written */
                break;
            error_describe(err, TS_ERR_DATA,
                           "line %" G_GUINT64_FORMAT " is another header, with other columns", w->cells.line);
            error_hint(err, "keep each export in a file of its own");
            return TS_ERR_DATA;
        }
    }
    return TS_OK;
}

/* Leaves the block empty when the work is over, for this thread or any other. */
static ts_status take_block(row_reader *p, reader_thread *w, ts_status so_far, ts_error *err)
{
    struct row_reader_state *shared = p->state;
    HOLD_LOCK(&shared->lock);
    ts_status status = so_far == TS_OK ? observer_check(p->request->observer, err) : so_far;
    shared->has_good_rows |= w->counts.rows.kept || w->counts.rows.filtered;
    shared->is_over |= !shared->has_good_rows && w->counts.rows.rejected >= HOPELESS_ROWS;
    w->block.rows.size = 0;
    if (status == TS_OK && !shared->is_over)
        status = feed_take(p->feed, &w->block, err);
    if (status != TS_OK)
        w->block.rows.size = 0;
    shared->is_over |= !w->block.rows.size;
    observer_progress(p->request->observer, "reading", p->done_bytes + stream_raw_position(p->feed->stream),
                      p->total_bytes);
    return status;
}

static ts_status read_blocks(void *context, size_t thread, size_t item, ts_error *err)
{
    (void)item;
    row_reader *p = context;
    reader_thread *w = state_of_thread(p, thread);
    ts_status status = take_block(p, w, TS_OK, err);
    while (w->block.rows.size)
        status = take_block(p, w, read_block(p, thread, w, err), err);
    return status;
}

static void merge_counts_into(read_counts *into, const read_counts *part)
{
    if (part->rows.rejected && (!into->rows.rejected || part->problem_line < into->problem_line)) {
        into->problem_line = part->problem_line;
        into->problem = part->problem;
    }
    into->is_precise |= part->is_precise;
    into->rows = row_counts_add(into->rows, part->rows);
    into->future += part->future;
    into->bad_text += part->bad_text;
    into->all_unreadable += part->all_unreadable;
    into->stand_ins += part->stand_ins;
    into->doubts += part->doubts;
    into->filled_tags |= part->filled_tags;
    into->values_hash += part->values_hash;
    into->has_unread_tail |= part->has_unread_tail;
    if (part->unread_line && (!into->unread_line || part->unread_line < into->unread_line))
        into->unread_line = part->unread_line;
    into->cells_rejected += part->cells_rejected;
    into->first_us = MIN(into->first_us, part->first_us);
    into->last_us = MAX(into->last_us, part->last_us);
}

/* Moves the thread's counts to the reader. */
static void collect_fields(row_reader *p, reader_thread *w)
{
    for (size_t i = 0; i < p->plan.source->field_count; i++) {
        field_counts *into = &p->fields[i], *part = &w->fields[i];
        if (part->unreadable && (!into->unreadable || part->problem_line < into->problem_line)) {
            into->problem_line = part->problem_line;
            into->problem = part->problem;
        }
        into->unreadable += part->unreadable;
        into->readable += w->mapper.readable_cells[i];
        part->unreadable = w->mapper.readable_cells[i] = 0;
    }
}

ts_status row_reader_rows(row_reader *p, ts_error *err)
{
    const source_config *source = p->request->source;
    p->counts = NO_COUNTS;
    p->fields = g_new0(field_counts, source->field_count);
    p->state = g_new0(struct row_reader_state, 1);
    /* A day's grace, so that a clock or a time zone that is a little off stops nothing. */
    p->state->future_us = source->time.is_set ? g_get_real_time() + DAY_US : NEVER_US;
    pthread_mutex_init(&p->state->lock, NULL);
    const bool adds_tags = source->kind == SOURCE_TAGS && p->feed->layout.dialect.format == FORMAT_JSONL;
    const size_t threads = p->feed->is_drained || adds_tags ? 1 : parallel_thread_count();
    state_of_thread(p, 0);
    const ts_status status = parallel_for(threads, threads, read_blocks, p, err);
    for (size_t i = 0; i < threads; i++)
        if (p->state->threads[i]) {
            merge_counts_into(&p->counts, &p->state->threads[i]->counts);
            collect_fields(p, p->state->threads[i]);
        }
    const bool gave_up = !p->state->has_good_rows && p->counts.rows.rejected >= HOPELESS_ROWS;
    return status == TS_OK && gave_up ? row_reader_judge(p, (row_counts){0}, false, err) : status;
}

ts_status row_reader_last_line(row_reader *p, bool is_tail, ts_error *err)
{
    reader_thread *w = state_of_thread(p, 0);
    w->counts = NO_COUNTS;
    w->is_tail = is_tail;
    feed_take_tail(p->feed, &w->block);
    const ts_status status = read_block(p, 0, w, err);
    if (is_tail) {
        p->tail_rows = w->counts.rows;
        w->counts.future = w->counts.bad_text = 0;
    } else {
        collect_fields(p, w);
    }
    merge_counts_into(&p->counts, &w->counts);
    return status;
}

bool row_reader_never_saw(const row_reader *p, size_t input)
{
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
        if (p->state->threads[i] && p->state->threads[i]->mapper.is_input_seen[input])
            return false;
    return p->feed->layout.dialect.format == FORMAT_JSONL && !p->request->source->inputs[input].is_file;
}

const size_t *row_reader_imported_tags(const row_reader *p, size_t *count)
{
    const buffer *in_json = &p->state->threads[0]->mapper.path_tags;
    *count = in_json->size ? in_json->size / sizeof(size_t) : p->plan.tag_count;
    return in_json->size ? (const size_t *)(const void *)in_json->data : p->plan.tags;
}

json_t *row_reader_header(const row_reader *p)
{
    const layout *l = &p->feed->layout;
    json_t *header = json_object();
    size_t count = 0;
    const size_t *tags = row_reader_imported_tags(p, &count);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(header, imported_tag(p->plan.imports, tags[i])->name, json_true());
    for (size_t i = p->plan.ignored_column; i < l->name_count; i++) {
        g_auto(buffer) name = {0};
        if (tag_name_of_column(&name, l->names[i]))
            continue;
        g_autofree char *marked = g_strdup_printf("-%.*s", STR_ARG(l->names[i]));
        json_object_set_new(header, marked, json_true());
    }
    return header;
}

ts_status row_reader_keep_in_dump(const row_reader *p, const reading *from, ts_error *err)
{
    input_row row = {.time_us = p->counts.last_us, .position = LAST_POSITION, .is_uncounted = true};
    row.tags = row_reader_imported_tags(p, &row.value_count);
    g_autofree value *values = g_new(value, row.value_count);
    for (size_t i = 0; i < row.value_count; i++)
        values[i] = value_unreadable();
    row.values = values;
    for (size_t i = 0; i < PARALLEL_MAX_THREADS && p->counts.rows.kept && row.value_count; i++) {
        const reader_thread *w = p->state->threads[i];
        for (cursor users = cursor_of(w ? buffer_str(&w->rejected_users) : STR("")); cursor_left(&users);) {
            row.user = cursor_sized(&users);
            TRY(batch_add_row(p->request->batch, 0, from, &row, err));
        }
    }
    return TS_OK;
}

void row_reader_free(row_reader *p)
{
    for (size_t i = 0; p->state && i < PARALLEL_MAX_THREADS; i++) {
        reader_thread *w = p->state->threads[i];
        if (!w)
            continue;
        buffer_free(&w->block.rows);
        buffer_free(&w->rejected_users);
        spelling_memory_free(&w->names);
        scanner_free(&w->cells);
        scanner_free(&w->line);
        row_mapper_free(&w->mapper);
        g_free(w->fields);
        g_free(w);
    }
    if (p->state)
        pthread_mutex_destroy(&p->state->lock);
    g_free(p->state);
    g_free(p->fields);
    buffer_free(&p->tail_user);
    row_plan_free(&p->plan);
}
