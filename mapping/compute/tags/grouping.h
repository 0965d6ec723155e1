/* Sorts a user's events into groups by the value of a column. Results live in the frame's `work`. */
#pragma once

#include "mapping/base/hash.h"
#include "mapping/compute/tags/frame.h"

/* Groups are numbered in order of first appearance. Missing is a value like any other. */
typedef struct {
    size_t count;
    const cell *keys;         /* by group */
    const uint32_t *group_of; /* by place in the subset */
} grouping;

grouping group_events(frame *f, column *c, event_subset s);
/* The same for any numbers, given by position. */
grouping group_numbers(frame *f, const cell *cells, event_subset s);
/* The events of each group. */
const event_subset *grouping_split(frame *f, grouping groups, event_subset s);

/* A place in an array for the cell of a text: 0 for missing, and n + 1 for text n. */
static inline size_t text_mark_of(cell text)
{
    return text == CELL_MISSING ? 0 : text + 1;
}

/* 2^64 over the golden ratio: the top bits of its multiples are spread evenly. */
