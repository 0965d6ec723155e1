/* Events as columns: one user's, or those of a block's users that can matter. Tags, funnels and reports first
 * say which expressions they need; each distinct one is then evaluated at most once for a load, when it is
 * first read. One frame a thread. */
#pragma once

#include "mapping/compute/tags/picks.h"
#include "mapping/lang/date_parts.h"
#include "mapping/model/definitions.h"
#include "mapping/timeline/timeline.h"

/* Positions in the frame, ascending: by user, and then by time. */
typedef struct {
    const uint32_t *at;
    size_t count;
} event_subset;

/* Equal values have equal cells. A date or a month is held as a number, which sorts as its text does. */
typedef struct column {
    const expr *source;
    value_kind kind;          /* of the cells */
    struct column *only_text; /* the one text field that `source` reads, if it reads nothing else */
    const value *by_user;     /* if `source` is a tag: its values, which the owner of the frame sets */
    const cell *cells;
    uint64_t load; /* the one that `cells` belongs to */
    struct column *next;
} column;

typedef struct {
    const definitions *definitions;
    int64_t clock_us;
    size_t count;
    const int64_t *times_us; /* by position */
    const text_table *texts;
    size_t first, end;    /* the positions on show: all, or one user's */
    uint64_t user_serial; /* of the load's first user. No two users that a frame ever shows have the same */

    /* Of a timeline. */
    timeline *timeline;
    const event *events;
    /* Of a block; else NULL. By position: the event in the block, and its user. */
    const timeline_block *block;
    const uint32_t *picks;
    const uint16_t *owners;
    const uint32_t *runs; /* where each user who has events starts, and then the count */
    size_t run_count;
    text_table made, with_made; /* texts that evaluation has made; and the block's, followed by those */
    size_t gave_up_at;

    bool gave_up;  /* since frame_load, a pattern ran past its limit: what was computed is a guess */
    uint64_t load; /* counts the loads, so that what an earlier one computed is seen to be stale */

    arena plans;   /* lasts as long as the frame */
    arena loaded;  /* lasts until the next load */
    arena results; /* lasts until the next load or user */
    arena work;    /* lasts until the next load, user or frame_relieve */
    arena cache;   /* lasts until the next load or frame_relieve: columns, conditions and filters */
    size_t cached_bytes;

    column *sessions;    /* NULL unless something uses them */
    bool names_sessions; /* rather than only tell them apart, which is all that a block can */
    event_need *needs;
    GHashTable *known_columns, *known_conditions; /* by their sources */
    column *columns;
    struct condition *conditions;
    struct filter *filters;
    const int64_t *local_seconds;
    uint32_t *positions; /* 0, 1, 2, ... */
    size_t position_count;
    uint32_t *text_marks; /* by text number, for grouping; all zero between calls */
    size_t text_mark_count;
} frame;

/* Borrows the definitions, and every expression that it is later given. */
void frame_init(frame *f, const definitions *d);
void frame_free(frame *f);

/* from_us <= time < to_us. */
typedef struct {
    int64_t from_us, to_us;
} event_span;
#define ALL_TIME ((event_span){INT64_MIN, NEVER_US})

/* The events that count at the clock: none later, and none that `keep` has let go. */
event_span frame_counted_span(const frame *f, int64_t clock_us);
/* Each shows those of them that lie in the span. Sessions are as if it were all time. */
void frame_load(frame *f, timeline *t, int64_t clock_us, event_span span);
/* Leaves out what no frame_need has asked for. */
void frame_load_block(frame *f, block_view view, int64_t clock_us, event_span span);
/* Shows one user of a block. Those that follow in the same load must have later positions. */
static inline void frame_show(frame *f, size_t first, size_t end)
{
    f->first = first;
    f->end = end;
    arena_reset(&f->results);
    arena_reset(&f->work);
}

static inline uint64_t frame_user_at(const frame *f, size_t position)
{
    return f->user_serial + (f->owners ? f->owners[position] : 0);
}

/* The user on whose text a pattern gave up. */
str frame_gave_up_on(const frame *f);
/* Before the first load: the events that meet `where`, which may be NULL, can matter for `over_us` or 0. */
void frame_need(frame *f, const expr *where, int64_t over_us);
/* How many of the events, which are in order, are earlier. */
size_t events_before(const event *events, size_t count, int64_t time_us);

/* Between two tags, releases working memory, and for a user with very many events the columns too, so that
 * memory does not grow with the number of tags. That counts as a load, but `results` stay. */
void frame_relieve(frame *f);

static inline void *frame_cache(frame *f, size_t bytes)
{
    f->cached_bytes += bytes;
    return arena_alloc(&f->cache, bytes);
}

/* Before the first load. Equal expressions share a column; NULL gives NULL. A condition gives 0 or 1. */
column *frame_column(frame *f, const expr *e);
/* Its cells tell sessions apart, also those of different users, and sort as their names do in a tie. */
column *frame_session_column(frame *f);
/* By slot: whether any column reads it. */
bool *frame_slots(frame *f);
/* Visits each expression that a column or a condition has been made of. */
void frame_visit_expressions(const frame *f, void (*visit)(void *context, const expr *e), void *context);

/* A column's cells can be read in whole blocks of this many. */
enum { CELLS_PER_BLOCK = 8 };

static inline size_t frame_column_bytes(const frame *f)
{
    return (f->count + CELLS_PER_BLOCK) * sizeof(cell);
}

void column_fill(frame *f, column *c);
/* By position. */
static inline const cell *column_cells(frame *f, column *c)
{
    if (c->load != f->load)
        column_fill(f, c);
    return c->cells;
}

/* Evaluates the column afresh into `cells`, which has frame_column_bytes, and remembers nothing. */
void column_evaluate(frame *f, const column *c, cell *cells);
/* What a cell that holds a number stands for. The text of a date or a month goes into `memory`. */
value column_number_value(const column *c, cell held, arena *memory);

static inline value column_value(frame *f, const column *c, cell held)
{
    if (c->kind == VALUE_STRING || c->source->type != VALUE_STRING)
        return cell_value(held, c->kind, f->texts);
    return column_number_value(c, held, &f->results);
}

/* The value as a key: numbers become their text. */
value column_key(frame *f, const column *c, cell held);
/* Orders two cells that are not missing as their values. */
int column_compare(const frame *f, const column *c, cell a, cell b);

static inline event_subset frame_all(const frame *f)
{
    return (event_subset){f->positions + f->first, f->end - f->first};
}

/* 0, 1, 2, ..., for an array that goes by the places of a subset. */
static inline event_subset frame_places(const frame *f, size_t count)
{
    return (event_subset){f->positions, count};
}

/* What is on show of a subset of the whole load. `*passed`, which starts at 0, remembers how far that was. */
static inline event_subset frame_shown_part(const frame *f, event_subset whole, size_t *passed)
{
    if (f->end - f->first == f->count)
        return whole;
    if (whole.count == f->count)
        return frame_all(f);
    size_t first = *passed;
    while (first < whole.count && whole.at[first] < f->first)
        first++;
    size_t end = first;
    while (end < whole.count && whole.at[end] < f->end)
        end++;
    *passed = first;
    return (event_subset){whole.at + first, end - first};
}

static inline int64_t event_subset_time(const frame *f, event_subset s, size_t i)
{
    return f->times_us[s.at[i]];
}

static inline event_subset event_subset_part(event_subset s, size_t first, size_t end)
{
    return (event_subset){s.at + first, end - first};
}

/* What `over` leaves of a subset; 0 leaves it all. Lowers *due_us to when the oldest event drops out. */
event_subset event_subset_over(const frame *f, event_subset s, int64_t over_us, int64_t *due_us);

/* A time plus a duration that may be NEVER_US. */
static inline int64_t time_after(int64_t time_us, int64_t duration_us)
{
    int64_t sum = 0;
    return duration_us == NEVER_US || __builtin_add_overflow(time_us, duration_us, &sum) ? NEVER_US : sum;
}

static inline void due_by(int64_t *due_us, int64_t time_us)
{
    *due_us = MIN(*due_us, time_us);
}
