/* One user's events as tags, funnels and reports see them: every source merged, repeats expanded. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/model/event.h"

typedef struct timeline {
    str user;
    event *events; /* by time, ties in an order that depends on content alone; some may be after the clock */
    size_t event_count;
    text_table *texts;     /* evaluation may add strings that live in `scratch` */
    arena *scratch;        /* lasts until the next user */
    struct record *record; /* that it was read from */
    bool has_imports;
} timeline;

/* Gives a `session` to each event that has none: among such events, a new one starts after every gap longer
 * than `gap_us`. Safe to call again. */
void timeline_cut_sessions(timeline *t, int64_t gap_us);

/* Sets values[i] for each imported tag i of the definitions that has a value at the clock, and leaves the
 * others alone. Returns whether any was set. Lowers *due_us to the next moment at which one may change. */
bool timeline_imported_values(const timeline *t, int64_t clock_us, value *values, int64_t *due_us);
