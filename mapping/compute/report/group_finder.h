/* Finds the group of each of a user's events. Building and hashing a key for every event would be most of a
 * trend's work, so texts are numbered once for a user, and a small cache maps the numbers to the group. */
#pragma once

#include "mapping/compute/report/analysis.h"

enum { GROUP_CACHE_BITS = 13 };

typedef struct {
    cell codes[REPORT_MAX_FIELDS];
    uint32_t group; /* plus one, so that 0 is an empty place */
} cached_group;

/* The owner makes and frees `texts`, a figure table with no figures, and zeroes the rest. */
typedef struct {
    figure_table texts; /* of every user so far */
    cached_group cache[1 << GROUP_CACHE_BITS];
} group_finder;

/* Gives each event's number in a->groups, by its place in the subset, in the frame's `work`. */
ts_status group_finder_find(group_finder *finder, analysis *a, event_subset events, const cell **groups,
                            ts_error *err);
