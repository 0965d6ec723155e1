/* One user's events as tags, funnels and reports see them: every source merged, repeats expanded. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/text_table.h"
#include "mapping/base/value.h"

/* One field of an event: an int64_t, the bits of a double, or a number in the timeline's `texts`.
 * The slot's type says which. Equal values have equal cells. */
typedef uint64_t cell;
/* The bits of INT64_MIN and of -0.0, neither of which is ever stored. */
#define CELL_MISSING (UINT64_C(1) << 63)

/* Slots are the same for all sources: config->slots names and types them. */
enum { SLOT_SOURCE, SLOT_EVENT, SLOT_SESSION, SLOT_FIRST_FIELD };

typedef struct {
    int64_t time_us;
    const cell *cells; /* by slot; SLOT_SESSION is the id that the input gave, if any */
    cell session;      /* that id, or else the one that timeline_cut_sessions gave */
} event;

typedef struct timeline {
    str user;
    event *events; /* by time, ties in an order that depends on content alone; some may be after the clock */
    size_t event_count;
    text_table *texts;                /* evaluation may add strings that live in `scratch` */
    arena *scratch;                   /* lasts until the next user */
    const struct import_set *imports; /* NULL if the user has no imported values */
} timeline;

static inline value cell_value(cell c, value_kind kind, const text_table *texts)
{
    if (c == CELL_MISSING)
        return value_missing();
    return kind == VALUE_STRING ? value_string(texts->texts[c])
                                : (value){.kind = kind, .integer = (int64_t)c};
}

/* Gives a `session` to each event that has none: among such events, a new one starts after every gap longer
 * than `gap_us`. Safe to call again. */
void timeline_cut_sessions(timeline *t, int64_t gap_us);

/* Sets values[i] for each imported tag i of the configuration that has a value at the clock, and leaves the
 * others alone. Returns whether any was set. Lowers *due_us to the next moment at which one may change. */
bool timeline_imported_values(const timeline *t, int64_t clock_us, value *values, int64_t *due_us);
/* Whether the last word on an imported tag, as of the clock, is a cell or a row that could not be read.
 * `wanted` has a flag for each tag, or is NULL for all. */
bool timeline_has_unreadable(const timeline *t, int64_t clock_us, const bool *wanted);
