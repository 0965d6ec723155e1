/* What is inside a bulk_group. Private to this folder. */
#pragma once

#include "mapping/base/vector.h"
#include "sync/elastic/bulk.h"

/* An entry starts where the one before it ends. */
typedef struct {
    size_t lines_end, user_end;
    bool is_delete;
    bulk_outcome outcome;
    int64_t index_version;
    char *reason;
} bulk_entry;

struct bulk_group {
    unsigned partition;
    int64_t label;
    buffer lines, users; /* the lines are as they are sent, and are dropped once every item has its outcome */
    VECTOR(bulk_entry) entries;
    size_t unsettled; /* the writer's count of items that it still holds */
};

/* The lines of the items from `first` up to, but not including, `end`. */
static inline str bulk_group_lines(const bulk_group *g, size_t first, size_t end)
{
    const size_t start = first ? g->entries.items[first - 1].lines_end : 0;
    return (str){g->lines.data + start, g->entries.items[end - 1].lines_end - start};
}
