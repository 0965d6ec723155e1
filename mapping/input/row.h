/* A row of input once it has been understood: what the readers hand to the store. */
#pragma once

#include "mapping/base/value.h"

enum { ROW_EVENT, ROW_SESSION, ROW_FIRST_FIELD };

/* Stands for a cell of a snapshot that could not be read. The user is in the table, so the tag keeps the
 * value that it had: one bad cell must not make an unsubscribed user mailable. */
static inline value value_unreadable(void)
{
    return value_boolean(true);
}

static inline bool value_is_unreadable(value v)
{
    return v.kind == VALUE_BOOLEAN;
}

/* The position of a row that stands in for a rejected row of a snapshot, with every value unreadable. It has
 * been counted as rejected, so it is neither new nor repeated. */
#define STAND_IN_POSITION UINT64_MAX

typedef struct {
    str user; /* canonical, not empty */
    int64_t time_us;
    /* With `id`, a hash of its cells. Otherwise a hash of every named, non-empty cell with its column's name,
     * whatever their order, quoting and the file's delimiter. Unused for imported tags. */
    uint64_t fingerprint;
    uint64_t position; /* grows through one reading, as a byte offset does: the later of two rows wins */
    bool is_tail;      /* a last line with no line end, which the file may still change */
    /* Events: the event, the session, then source->fields, each of its declared type or missing.
     * Imported tags: one for each tag that the row sets; missing clears the tag. */
    const value *values;
    const size_t *tags; /* imported tags only: the index in config->tags of each value */
    size_t value_count;
} input_row;
