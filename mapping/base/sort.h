/* Sorting for the per-user path, where arrays are short or nearly in order and qsort's calls dominate. */
#pragma once

#include <glib.h>
#include <stdlib.h>

#include "mapping/base/str.h"

enum { SORT_MAX_ITEM_BYTES = 64, SORT_MOVES_PER_ITEM = 12 };

/* As qsort. Inserts while that stays cheap, with `compare` inlined, and hands the rest to qsort. */
static ALWAYS_INLINE void sort_nearly_ordered(void *items, size_t count, size_t size,
                                              int (*compare)(const void *, const void *))
{
    char *const base = items;
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        if (compare(base + (i - 1) * size, base + i * size) <= 0)
            continue;
        _Alignas(8) char held[SORT_MAX_ITEM_BYTES];
        memcpy(held, base + i * size, size);
        size_t to = i;
        for (; to && compare(base + (to - 1) * size, held) > 0; to--)
            memcpy(base + to * size, base + (to - 1) * size, size);
        memcpy(base + to * size, held, size);
        moves += i - to;
        if (moves > count * SORT_MOVES_PER_ITEM) {
            qsort(items, count, size, compare);
            return;
        }
    }
}
