#include "mapping/compute/tags/frame.h"

#include "mapping/base/json_writer.h"
#include "mapping/compute/tags/grouping.h"

enum { FEW_EVENTS = 256, MAX_CACHED_BYTES = 48 << 20 };

void frame_init(frame *f, const definitions *d)
{
    *f = (frame){.definitions = d, .known_columns = expr_table_new(), .known_conditions = expr_table_new()};
}

void frame_free(frame *f)
{
    g_hash_table_unref(f->known_columns);
    g_hash_table_unref(f->known_conditions);
    arena_free(&f->plans);
    arena_free(&f->results);
    arena_free(&f->work);
    arena_free(&f->cache);
    g_free(f->positions);
    g_free(f->text_marks);
}

static size_t count_before(const event *events, size_t count, int64_t time_us)
{
    if (count == 0 || events[count - 1].time_us < time_us)
        return count;
    size_t low = 0;
    while (low < count && events[low].time_us < time_us) {
        const size_t middle = low + (count - low) / 2;
        if (events[middle].time_us < time_us)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The first instant of the `duration_us` that end at the clock. */
static int64_t window_start(int64_t clock_us, int64_t duration_us)
{
    int64_t start = 0;
    return __builtin_sub_overflow(clock_us, duration_us - 1, &start) ? INT64_MIN : start;
}

/* The store may or may not have trimmed the older events yet, so they must not shape a session. */
static void cut_kept_sessions(const frame *f, timeline kept)
{
    if (f->definitions->keep_us)
        for (size_t i = 0; i < kept.event_count; i++)
            kept.events[i].session = kept.events[i].cells[SLOT_SESSION];
    timeline_cut_sessions(&kept, f->definitions->session_gap_us);
}

static void grow_positions(frame *f)
{
    const size_t count = MAX(FEW_EVENTS, 2 * f->count);
    f->positions = g_renew(uint32_t, f->positions, count);
    for (; f->position_count < count; f->position_count++)
        f->positions[f->position_count] = (uint32_t)f->position_count;
}

static void forget_columns(frame *f)
{
    f->load++;
    f->local_seconds = NULL;
    f->cached_bytes = 0;
    arena_reset(&f->cache);
}

void frame_relieve(frame *f)
{
    if (f->count <= FEW_EVENTS)
        return;
    arena_reset(&f->work);
    if (f->cached_bytes > MAX_CACHED_BYTES)
        forget_columns(f);
}

void frame_load(frame *f, timeline *t, int64_t clock_us)
{
    timeline kept = *t;
    kept.event_count = count_before(t->events, t->event_count, time_after(clock_us, 1));
    if (f->definitions->keep_us && kept.event_count) {
        const size_t gone =
            count_before(kept.events, kept.event_count, window_start(clock_us, f->definitions->keep_us));
        kept.events += gone;
        kept.event_count -= gone;
    }
    if (f->uses_sessions)
        cut_kept_sessions(f, kept);

    f->timeline = t;
    f->events = kept.events;
    f->count = kept.event_count;
    f->clock_us = clock_us;
    f->gave_up = false;
    forget_columns(f);
    arena_reset(&f->results);
    arena_reset(&f->work);
    if (f->count >= f->position_count)
        grow_positions(f);
}

void frame_narrow(frame *f, int64_t from_us, int64_t to_us)
{
    f->count = count_before(f->events, f->count, to_us);
    const size_t early = count_before(f->events, f->count, from_us);
    if (early) {
        f->events += early;
        f->count -= early;
    }
}

event_subset event_subset_over(const frame *f, event_subset s, int64_t over_us, int64_t *due_us)
{
    if (!over_us)
        return s;
    const size_t early = count_before(f->events, f->count, window_start(f->clock_us, over_us));
    size_t first = 0;
    for (size_t i = 0; i < s.count; i++)
        first += s.at[i] < early;
    if (first < s.count)
        due_by(due_us, time_after(event_subset_time(f, s, first), over_us));
    return event_subset_part(s, first, s.count);
}

/* Sets *field to the field that `e` reads. False if it reads two different ones. */
static bool find_only_field(const expr *e, const expr **field)
{
    if (e->operand_count == 0 && e->op != EXPR_LITERAL) {
        if (*field && !expr_same(*field, e))
            return false;
        *field = e;
    }
    for (size_t i = 0; i < e->operand_count; i++)
        if (!find_only_field(e->operands[i], field))
            return false;
    return true;
}

column *frame_column(frame *f, const expr *e)
{
    if (!e)
        return NULL;
    column *c = g_hash_table_lookup(f->known_columns, e);
    if (c)
        return c;

    const bool is_whole = is_calendar_text(e->op) || e->type == VALUE_BOOLEAN;
    c = ARENA_NEW(&f->plans, column, 1);
    g_hash_table_insert(f->known_columns, (expr *)e, c);
    *c = (column){.source = e, .kind = is_whole ? VALUE_INTEGER : e->type, .next = f->columns};
    f->columns = c;
    f->uses_sessions |= expr_uses(e, EXPR_SESSION);
    const expr *field = NULL;
    if (e->operand_count && find_only_field(e, &field) && field && field->type == VALUE_STRING)
        c->only_text = frame_column(f, field);
    return c;
}

column *frame_session_column(frame *f)
{
    static const expr SESSION = {.op = EXPR_SESSION, .type = VALUE_STRING};
    return frame_column(f, &SESSION);
}

static void mark_slots(const expr *e, bool *slots)
{
    if (e->op == EXPR_SLOT)
        slots[e->index] = true;
    for (size_t i = 0; i < e->operand_count; i++)
        mark_slots(e->operands[i], slots);
}

bool *frame_slots(frame *f)
{
    bool *slots = ARENA_NEW0(&f->plans, bool, f->definitions->slot_count);
    slots[SLOT_SESSION] = f->uses_sessions;
    for (const column *c = f->columns; c; c = c->next)
        mark_slots(c->source, slots);
    return slots;
}

/* By position: the seconds since 1970 on the configured zone's wall clock. */
static const int64_t *frame_local_seconds(frame *f)
{
    if (!f->local_seconds) {
        int64_t *seconds = frame_cache(f, f->count * sizeof *seconds);
        for (size_t i = 0; i < f->count; i++)
            seconds[i] = zone_to_local(f->definitions->zone, floor_divide(f->events[i].time_us, SECOND_US));
        f->local_seconds = seconds;
    }
    return f->local_seconds;
}

static cell text_cell(timeline *t, str text)
{
    const uint32_t known = text_table_find(t->texts, text);
    return known != TEXT_NONE ? known : text_table_add(t->texts, arena_copy(t->scratch, text));
}

static cell evaluate_at(frame *f, const column *c, size_t position)
{
    const expr_context context = {.row = &f->events[position],
                                  .texts = f->timeline->texts,
                                  .values = f->tags,
                                  .zone = f->definitions->zone,
                                  .scratch = &f->work,
                                  .gave_up = &f->gave_up};
    if (c->source->type == VALUE_BOOLEAN)
        return expr_holds(c->source, &context);
    const value v = expr_eval(c->source, &context);
    if (v.kind == VALUE_STRING)
        return text_cell(f->timeline, value_str(v));
    return v.kind == VALUE_MISSING ? CELL_MISSING : (cell)v.integer;
}

/* Patterns are slow and texts repeat, so an expression on one text is evaluated once for each. */
static void evaluate_by_text(frame *f, const column *c, cell *cells)
{
    const grouping texts = group_events(f, c->only_text, frame_all(f));
    cell *results = ARENA_NEW(&f->work, cell, texts.count);
    size_t known = 0;
    for (size_t i = 0; i < f->count; i++) {
        if (texts.group_of[i] == known)
            results[known++] = evaluate_at(f, c, i);
        cells[i] = results[texts.group_of[i]];
    }
}

/* A week or a month is held as the number of its first day. */
static void evaluate_calendar(frame *f, expr_op op, cell *cells)
{
    const int64_t *local = frame_local_seconds(f);
    const size_t count = f->count;
    if (op == EXPR_HOUR) {
        for (size_t i = 0; i < count; i++)
            cells[i] = (cell)hour_of(local[i]);
        return;
    }
    for (size_t i = 0; i < count; i++)
        cells[i] = (cell)day_of(local[i]);
    for (size_t i = 0; op != EXPR_DATE && i < count; i++) {
        const int64_t day = (int64_t)cells[i];
        cells[i] = (cell)(op == EXPR_MONTH  ? day - date_from_days(day).day + 1
                          : op == EXPR_WEEK ? monday_of(day)
                                            : weekday_of(day));
    }
}

void column_evaluate(frame *f, const column *c, cell *cells)
{
    const event *events = f->events;
    const size_t count = f->count, slot = c->source->index;
    memset(cells + count, 0, CELLS_PER_BLOCK * sizeof *cells);
    switch (c->source->op) {
    case EXPR_SLOT:
        for (size_t i = 0; i < count; i++)
            cells[i] = events[i].cells[slot];
        break;
    case EXPR_SESSION:
        for (size_t i = 0; i < count; i++)
            cells[i] = events[i].session;
        break;
    case EXPR_TIME:
        for (size_t i = 0; i < count; i++)
            cells[i] = (cell)floor_divide(events[i].time_us, SECOND_US);
        break;
    case EXPR_TAG:
    case EXPR_KEYED:
        for (size_t i = 0; i < count; i++)
            cells[i] = i ? cells[0] : evaluate_at(f, c, 0);
        break;
    case EXPR_DATE:
    case EXPR_WEEK:
    case EXPR_MONTH:
    case EXPR_HOUR:
    case EXPR_WEEKDAY:
        evaluate_calendar(f, c->source->op, cells);
        break;
    default:
        if (c->only_text)
            evaluate_by_text(f, c, cells);
        else
            for (size_t i = 0; i < count; i++)
                cells[i] = evaluate_at(f, c, i);
    }
}

void column_fill(frame *f, column *c)
{
    cell *cells = frame_cache(f, frame_column_bytes(f));
    column_evaluate(f, c, cells);
    c->cells = cells;
    c->load = f->load;
}

value column_number_value(const column *c, cell held, arena *memory)
{
    if (c->source->type != VALUE_STRING || held == CELL_MISSING)
        return cell_value(held, c->kind, NULL);
    return date_value((int64_t)held, c->source->op, memory);
}

value column_key(frame *f, const column *c, cell held)
{
    const value v = column_value(f, c, held);
    if (v.kind == VALUE_STRING || v.kind == VALUE_MISSING)
        return v;
    /* The room is more than any number needs, so the buffer never grows. */
    enum { NUMBER_ROOM = 64 };
    buffer text = {arena_alloc(&f->results, NUMBER_ROOM), 0, NUMBER_ROOM};
    json_write_value(&text, v);
    return value_string(buffer_str(&text));
}

int column_compare(const frame *f, const column *c, cell a, cell b)
{
    if (a == b || c->kind == VALUE_INTEGER)
        return COMPARE((int64_t)a, (int64_t)b);
    const text_table *texts = f->timeline->texts;
    return value_compare(cell_value(a, c->kind, texts), cell_value(b, c->kind, texts));
}
