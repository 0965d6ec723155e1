/* Turns scanned cells into an input_row, as a row_plan says. One mapper serves one thread. Imported tags in
 * JSON add to the plan's `imports` as they are met, so such a file must be read on one thread. */
#pragma once

#include "mapping/base/time_parse.h"
#include "mapping/input/row.h"
#include "mapping/input/row_plan.h"

enum { VALUE_MAX_BYTES = 32000 }; /* the engine refuses a keyword of 32 KiB */

enum { PATH_SLOTS = 256 };

typedef enum {
    ROW_KEPT,
    ROW_FILTERED, /* by `where` */
    ROW_USERLESS,
    ROW_REJECTED,
    ROW_HEADER,      /* the header again, and no row */
    ROW_OTHER_HEADER /* a header with other columns, so the rows below it cannot be trusted */
} row_outcome;

/* A cell of an event's field that cannot be read. The event is kept, with that field missing. */
typedef struct {
    size_t field; /* among the source's */
    ts_error why;
} bad_cell;

typedef struct {
    /* Of the last row, valid until the next. The caller sets its position and is_tail. For a rejected row,
     * `row.user` is the best guess, or empty. */
    input_row row;
    str time_text;            /* for a kept row that has a time */
    size_t cells_rejected;    /* in a kept row */
    bad_cell *bad_cells;      /* of an event: each of those */
    ts_error problem;         /* why the row, or the first such cell of imported tags, was rejected */
    bool gave_up;             /* a pattern ran past its limit on this row */
    bool *is_input_seen;      /* JSON: by input, whether any row has had it */
    uint64_t *readable_cells; /* by field: how many events have had a value */

    const row_plan *plan;
    str *aliases;         /* by the source's; each is empty if it is missing, or stands in for the user */
    uint32_t bad_aliases; /* a bit for each that cannot be read */
    bool is_anonymous;
    /* Input i is cells[plan->columns[i]], or empty if there is no such cell. */
    const str *cells;

    size_t cell_count;
    str *found;    /* JSON: the cells, by input */
    value *inputs; /* the same as values, for expressions */
    value *values;
    size_t *tags, capacity;
    uint16_t first_in_slot[PATH_SLOTS],
        *next_in_slot; /* JSON: inputs, counted from 1, chained by their path */
    date_memo last_date;
    text_table known_paths;
    buffer path_tags; /* size_t: the tag of each known path */
    buffer text;
    str computed; /* the last expression's value */
    expr_context context;
    arena scratch, memory;
} row_mapper;

/* The mapper must not move afterwards. */
void row_mapper_init(row_mapper *m, const row_plan *plan);
void row_mapper_free(row_mapper *m);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_mapper, row_mapper_free)

row_outcome row_map(row_mapper *m, const scanner *cells);

/* Each follows row_map, and returns false if it has no row to give. `*out` is valid until the next row. */

/* For a rejected row of imported tags: its user, with every tag that it may have set unreadable. */
bool row_map_stand_in(row_mapper *m, const scanner *cells, bool is_tail, input_row *out);
/* For a rejected row: whether `row.user` is surely whose it is. */
bool row_map_knows_user(const row_mapper *m, const scanner *cells, bool is_tail);
/* Its time, if that much can be read; else the date of its input. */
int64_t row_map_time_of_rejected(row_mapper *m);
/* For a row that `where` skips in a source with `id`: the retraction of that id's event. */
bool row_map_retraction(row_mapper *m, input_row *out);

/* Whether the last kept row's time goes to the minute or finer, and is not a midnight. */
bool row_time_is_precise(const row_mapper *m);

/* Of the user and the values, in their order. */
uint64_t row_values_hash(const input_row *row, uint64_t seed);
