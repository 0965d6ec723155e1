/* Scratch memory that is released all at once. A zeroed arena is empty and ready. One thread at a time. */
#pragma once

#include <glib.h>

#include "mapping/base/str.h"

typedef struct {
    char *at;
    size_t left;
    struct arena_block *blocks;
    char *only; /* the start of its one block, since a reset left it just that; else NULL */
} arena;

void *arena_alloc_block(arena *a, size_t size);

/* Uninitialised, aligned to 8 bytes, never NULL. */
static inline void *arena_alloc(arena *a, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (G_UNLIKELY(size >= a->left))
        return arena_alloc_block(a, size);
    a->at += size;
    a->left -= size;
    return a->at - size;
}

#define ARENA_NEW(a, type, count) ((type *)arena_alloc((a), sizeof(type) * (count)))
#define ARENA_NEW0(a, type, count) ((type *)memset(ARENA_NEW(a, type, count), 0, sizeof(type) * (count)))

/* A copy that also ends in NUL. */
static inline str arena_copy(arena *a, str s)
{
    char *copy = arena_alloc(a, s.size + 1);
    if (s.size)
        memcpy(copy, s.data, s.size);
    copy[s.size] = '\0';
    return (str){copy, s.size};
}

void arena_reset_blocks(arena *a);

/* Releases everything, but keeps a modest block so that steady use allocates nothing. */
static inline void arena_reset(arena *a)
{
    if (a->only) {
        a->left += (size_t)(a->at - a->only);
        a->at = a->only;
    } else if (a->blocks) {
        arena_reset_blocks(a);
    }
}

void arena_free(arena *a);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(arena, arena_free)
