/* A growing array for hot paths, where GArray's calls would show. A zeroed one is empty and ready;
 * g_free its `items` when done. */
#pragma once

#include <glib.h>

#define VECTOR(type)                                                                                         \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

static inline void *vector_make_room(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (G_LIKELY(needed <= *capacity))
        return items;
    *capacity = MAX(needed + 15, *capacity + *capacity / 2);
    return g_realloc_n(items, *capacity, item_size);
}

#define VECTOR_RESERVE(v, needed)                                                                            \
    ((v)->items = vector_make_room((v)->items, &(v)->capacity, (needed), sizeof *(v)->items))
/* A pointer to a new, uninitialised last item. */
#define VECTOR_PUSH(v) (VECTOR_RESERVE(v, (v)->count + 1), &(v)->items[(v)->count++])
/* Just past the last item. Nothing may be added to NULL, not even 0. */
#define VECTOR_END(v) ((v)->count ? (v)->items + (v)->count : (v)->items)
