/* Chooses the events of a block that a question can depend on, from their codes and times alone. */
#pragma once

#include "mapping/lang/expr.h"
#include "mapping/timeline/block.h"

/* Events that may meet a condition, no longer than `over_us` before the clock. */
typedef struct event_need {
    const expr *where; /* NULL for all */
    int64_t over_us;   /* 0 for all time */
    struct event_need *next;
} event_need;

typedef struct {
    const event_need *needs;
    int64_t clock_us, from_us, to_us; /* from_us <= time < to_us */
    const definitions *definitions;
    arena *memory;
} pick_request;

/* Gives the positions in the block, ascending, and returns how many there are. */
size_t picks_find(block_view view, const pick_request *request, const uint32_t **out);
/* Writes the column's cell for each of those. */
void picks_gather(const block_column *column, const uint32_t *picks, size_t count, cell *restrict cells);
