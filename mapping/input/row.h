/* A row of input once it has been understood: what the readers hand to the store. */
#pragma once

#include "mapping/base/value.h"

enum { ROW_EVENT, ROW_SESSION, ROW_FIRST_FIELD };

/* Stands for a cell of an imported tag that could not be read. The tag keeps the value that it had, but is in
 * doubt until a readable one comes: the cell may have been an unsubscription. */
static inline value value_unreadable(void)
{
    return value_boolean(true);
}

static inline bool value_is_unreadable(value v)
{
    return v.kind == VALUE_BOOLEAN;
}

/* Among the tags of an imported row, stands for an alias that the row links: its value is the name. It is
 * missing, once, in a row that could link one and does not. */
enum { LINK_TAG = (1 << 14) - 1 };

/* After every row of a reading. */
#define LAST_POSITION (UINT64_MAX >> 1)
/* The time of a row that `where` skips in a source with `id`, and that only takes back the id's event. */
#define RETRACTION_US INT64_MAX

typedef struct {
    str user; /* canonical, not empty; for a row with no user, the name of its first alias */
    int64_t time_us;
    /* With `id`, a hash of its cells. Otherwise a hash of every named, non-empty cell with its column's name,
     * whatever their order, quoting and the file's delimiter. Unused for imported tags. */
    uint64_t fingerprint;
    uint64_t position; /* grows through one reading, as a byte offset does: the later of two rows wins */
    bool is_tail;      /* a last line with no line end, which the file may still change */
    bool is_uncounted; /* it was counted as rejected or skipped, so it is neither new nor repeated */
    /* Events: the event, the session, then source->fields, each of its declared type or missing.
     * Imported tags: one for each tag that the row sets; missing clears the tag. With none, every
     * tag of the source is unreadable. */
    const value *values;
    const size_t *tags; /* imported tags only: each value's number in the batch's imported_tags */
    size_t value_count;
} input_row;
