/* One thread's share of a report: it takes users one by one or a block at a time, and in the end is merged
 * with the others. */
#pragma once

#include "mapping/compute/report/figure_table.h"
#include "mapping/compute/spelling.h"
#include "mapping/compute/tags/frame.h"
#include "mapping/compute/tags/profile.h"

/* Each report's state starts with this. */
typedef struct {
    question *question;
    frame frame;
    profiler *profiler; /* for the tags of the audience and the grouping */

    column *fields[REPORT_MAX_FIELDS];
    figure_table groups;
    buffer key;
    arena tags;      /* of the load's users, for the grouping */
    bool adds_many;  /* `prepare` sets it if `add` can take all of a block's users at once */
    spelling *names; /* may be NULL; the caller sets it */
    spelling_memory met;
} analysis;

/* Lists go to the question's sink as users are added, and so from every thread. */
analysis *analysis_new(question *q);
void analysis_free(analysis *a); /* accepts NULL */
/* Marks the slots that it reads. */
const bool *analysis_slots(analysis *a);
ts_status analysis_add(analysis *a, timeline *t, ts_error *err);
bool analysis_takes_blocks(const analysis *a);
ts_status analysis_add_block(analysis *a, block_view view, ts_error *err);
/* `other` must outlive the finish. */
ts_status analysis_merge(analysis *a, analysis *other, ts_error *err);
/* Sends the columns and rows of a report that is no list to the sink, and may add to `about`. */
ts_status analysis_finish(analysis *a, json_t *about, ts_error *err);

/* The rest is for the reports themselves. */
typedef struct analyser {
    size_t state_size;
    ts_status (*ask)(question *q, ts_error *err); /* reads its options, and sets the figures */
    void (*prepare)(analysis *a);                 /* sets `groups`, and asks the frame for columns */
    ts_status (*add)(analysis *a, ts_error *err); /* the frame has at least one event */
    figure_merger merge_group;                    /* its context is the analysis */
    ts_status (*finish)(analysis *a, json_t *about, ts_error *err);
    /* These may be NULL. */
    ts_status (*merge_rest)(analysis *a, analysis *other, ts_error *err);
    void (*release)(analysis *a);
} analyser;

extern const analyser TREND_ANALYSER, FUNNEL_ANALYSER, RETENTION_ANALYSER, PATHS_ANALYSER;

/* Appends a cell to a key, and reads it back as a value that points into the key or `memory`. */
static inline void key_add_cell(buffer *key, const frame *f, const column *c, cell held)
{
    buffer_add_byte(key, held != CELL_MISSING);
    if (held == CELL_MISSING)
        return;
    if (c->kind == VALUE_STRING)
        buffer_add_sized(key, f->texts->texts[held]);
    else
        buffer_add_fixed(key, held, sizeof held);
}

value key_read_value(cursor *key, const column *c, arena *memory);

/* Makes `key` the grouping fields of one event. */
void analysis_start_key(analysis *a, uint32_t position);
/* Of the earliest events in the subset, the one with the least grouping fields; missing is greatest. */
uint32_t analysis_first_event(analysis *a, event_subset events);
/* For a list: whether that event is in the group that was asked for. */
bool analysis_in_group(analysis *a, uint32_t position);
ts_status analysis_list_user(const analysis *a, ts_error *err);

/* Counts each user once, however many of their events it is called for in a row. */
typedef struct {
    int64_t count;
    uint64_t last;
} user_count;

static inline void user_count_add(user_count *users, const frame *f, size_t position)
{
    const uint64_t user = frame_user_at(f, position);
    users->count += users->last != user;
    users->last = user;
}

typedef struct {
    value fields; /* a list */
    cursor rest;  /* of the key */
    uint32_t number;
} sorted_group;

/* With no grouping fields there is one group, even if no event fell into it. */
ts_status analysis_ensure_total(analysis *a, ts_error *err);
/* The groups by their fields, missing first, then by the rest of their keys. In the frame's `results`. */
sorted_group *analysis_sort_groups(analysis *a);
/* Gives the sink its columns, unless that many rows are too many. */
ts_status analysis_begin_rows(const analysis *a, size_t row_count, ts_error *err);
/* Sends a row of the group's fields, then a cell for each figure. */
ts_status analysis_send_row(const analysis *a, const sorted_group *group, const value *figures,
                            ts_error *err);
/* Missing when `whole` is 0. */
value share_of(int64_t part, int64_t whole);
