/* A value in eight bytes, for rows that are kept by the million. */
#pragma once

#include "mapping/base/text_table.h"
#include "mapping/base/value.h"

/* An int64_t, the bits of a double, or a number in a text_table. The type of its column says which. Equal
 * values have equal cells. */
typedef uint64_t cell;

/* The bits of INT64_MIN and of -0.0, neither of which is ever stored. */
#define CELL_MISSING (UINT64_C(1) << 63)

typedef struct {
    int64_t time_us;
    const cell *cells;
    cell session; /* apart, because it is worked out after the others are stored */
} timed_cells;

static inline value cell_value(cell c, value_kind kind, const text_table *texts)
{
    if (c == CELL_MISSING)
        return value_missing();
    return kind == VALUE_STRING ? value_string(texts->texts[c])
                                : (value){.kind = kind, .integer = (int64_t)c};
}
