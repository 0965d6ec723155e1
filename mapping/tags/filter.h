/* Which of a frame's events meet a condition. As with columns, equal ones are evaluated once for a user. */
#pragma once

#include "mapping/tags/frame.h"

typedef struct condition condition;

/* Before the first load. NULL gives NULL. */
condition *frame_condition(frame *f, const expr *e);
/* 1 or 0, by position. */
const uint8_t *condition_holds(frame *f, condition *c);

enum { FILTER_MAX_COLUMNS = 3 };

/* The events that meet `where` and have a value in each of the columns. Any of these may be NULL. */
typedef struct filter {
    condition *where;
    column *present[FILTER_MAX_COLUMNS];
    selection events;
    uint64_t load;
    struct filter *next;
} filter;

/* Before the first load. `wanted` gives `where` and `present`. */
filter *frame_filter(frame *f, filter wanted);
selection filter_events(frame *f, filter *which);
