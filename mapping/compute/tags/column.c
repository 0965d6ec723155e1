/* The columns of a frame. */
#include "mapping/base/json_writer.h"
#include "mapping/compute/tags/frame.h"
#include "mapping/compute/tags/grouping.h"

static column *find_column(frame *f, const expr *e)
{
    column *c = g_hash_table_lookup(f->known_columns, e);
    if (c)
        return c;

    const bool is_whole = is_calendar_text(e->op) || e->type == VALUE_BOOLEAN;
    c = ARENA_NEW(&f->plans, column, 1);
    g_hash_table_insert(f->known_columns, (expr *)e, c);
    *c = (column){.source = e, .kind = is_whole ? VALUE_INTEGER : e->type, .next = f->columns};
    f->columns = c;

    const expr *field = NULL;
    if (e->operand_count && expr_find_only_field(e, &field) && field && field->type == VALUE_STRING)
        c->only_text = frame_column(f, field);
    return c;
}

column *frame_column(frame *f, const expr *e)
{
    if (expr_uses(e, EXPR_SESSION)) {
        frame_session_column(f);
        f->names_sessions = true;
    }
    return e ? find_column(f, e) : NULL;
}

column *frame_session_column(frame *f)
{
    static const expr SESSION = {.op = EXPR_SESSION, .type = VALUE_STRING};
    return f->sessions = find_column(f, &SESSION);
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
    slots[SLOT_SESSION] = f->sessions;
    for (const column *c = f->columns; c; c = c->next)
        mark_slots(c->source, slots);
    return slots;
}

/* By position: the seconds since 1970 on the configured zone's wall clock. */
static const int64_t *frame_local_seconds(frame *f)
{
    if (!f->local_seconds) {
        int64_t *seconds = frame_cache(f, f->count * sizeof *seconds);
        zone_to_local_all(f->definitions->zone, f->times_us, f->count, seconds);
        f->local_seconds = seconds;
    }
    return f->local_seconds;
}

static cell text_cell(frame *f, str text)
{
    if (!f->block) {
        const uint32_t known = text_table_find(f->timeline->texts, text);
        return known != TEXT_NONE
                   ? known
                   : text_table_add(f->timeline->texts, arena_copy(f->timeline->scratch, text));
    }
    /* Cells are compared only within a column, so these texts need not be told from the block's. */
    const text_table *shared = &f->block->texts;
    if (f->texts == shared) {
        text_table_clear(&f->made);
        text_table_clear(&f->with_made);
        for (uint32_t i = 0; i < shared->count; i++)
            text_table_append(&f->with_made, shared->texts[i]);
        f->texts = &f->with_made;
    }
    const uint32_t known = text_table_find(&f->made, text);
    if (known != TEXT_NONE)
        return shared->count + known;
    text = arena_copy(&f->loaded, text);
    text_table_add(&f->made, text);
    return text_table_append(&f->with_made, text);
}

static cell cell_of(frame *f, value v)
{
    if (v.kind == VALUE_STRING)
        return text_cell(f, value_str(v));
    return v.kind == VALUE_MISSING ? CELL_MISSING : (cell)v.integer;
}

static void fill_row(const frame *f, const expr *e, size_t position, cell *cells)
{
    if (e->op == EXPR_SLOT)
        picks_gather(&f->block->columns[e->index], &f->picks[position], 1, &cells[e->index]);
    for (size_t i = 0; i < e->operand_count; i++)
        if (e->operands[i]->op != EXPR_LITERAL)
            fill_row(f, e->operands[i], position, cells);
}

/* `row` has room for every slot. */
static cell evaluate_at(frame *f, const column *c, size_t position, cell *row)
{
    const bool had_given_up = f->gave_up;
    if (f->block)
        fill_row(f, c->source, position, row);
    const expr_context context = {.row = f->block ? &(event){f->times_us[position], row, CELL_MISSING}
                                                  : &f->events[position],
                                  .texts = f->texts,
                                  .zone = f->definitions->zone,
                                  .scratch = &f->work,
                                  .gave_up = &f->gave_up};
    const cell result = c->source->type == VALUE_BOOLEAN ? expr_holds(c->source, &context)
                                                         : cell_of(f, expr_eval(c->source, &context));
    if (!had_given_up)
        f->gave_up_at = position;
    return result;
}

/* Patterns are slow and texts repeat, so an expression on one text is evaluated once for each. */
static void evaluate_each(frame *f, const column *c, cell *cells)
{
    cell *row = ARENA_NEW(&f->work, cell, f->definitions->slot_count);
    if (!c->only_text) {
        for (size_t i = 0; i < f->count; i++)
            cells[i] = evaluate_at(f, c, i, row);
        return;
    }
    const grouping texts = group_events(f, c->only_text, frame_places(f, f->count));
    cell *results = ARENA_NEW(&f->work, cell, texts.count);
    size_t known = 0;
    for (size_t i = 0; i < f->count; i++) {
        if (texts.group_of[i] == known)
            results[known++] = evaluate_at(f, c, i, row);
        cells[i] = results[texts.group_of[i]];
    }
}

static void evaluate_slot(const frame *f, size_t slot, cell *restrict cells)
{
    const event *events = f->events;
    const size_t count = f->count;
    if (f->block)
        picks_gather(&f->block->columns[slot], f->picks, count, cells);
    else if (slot != SLOT_SESSION)
        for (size_t i = 0; i < count; i++)
            cells[i] = events[i].cells[slot];
    else
        for (size_t i = 0; i < count; i++)
            cells[i] = events[i].session;
    for (size_t i = 0; f->block && slot == SLOT_SESSION && i < count; i++)
        cells[i] |= (cell)f->owners[i] << 32;
}

static void evaluate_tag(frame *f, const column *c, cell *cells)
{
    for (size_t i = 0; i < f->count; i++)
        cells[i] = i && frame_user_at(f, i) == frame_user_at(f, i - 1)
                       ? cells[i - 1]
                       : cell_of(f, c->by_user[frame_user_at(f, i) - f->user_serial]);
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
    const expr_op op = c->source->op;
    memset(cells + f->count, 0, CELLS_PER_BLOCK * sizeof *cells);
    if (op == EXPR_SLOT || op == EXPR_SESSION)
        evaluate_slot(f, op == EXPR_SLOT ? c->source->index : SLOT_SESSION, cells);
    else if (op == EXPR_TIME)
        for (size_t i = 0; i < f->count; i++)
            cells[i] = (cell)floor_divide(f->times_us[i], SECOND_US);
    else if (is_calendar_text(op) || op == EXPR_HOUR || op == EXPR_WEEKDAY)
        evaluate_calendar(f, op, cells);
    else if (op == EXPR_TAG || op == EXPR_KEYED)
        evaluate_tag(f, c, cells);
    else
        evaluate_each(f, c, cells);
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
    const text_table *texts = f->texts;
    return value_compare(cell_value(a, c->kind, texts), cell_value(b, c->kind, texts));
}
