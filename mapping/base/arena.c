#include "mapping/base/arena.h"

enum { FIRST_BLOCK_BYTES = 16 << 10, KEPT_BLOCK_BYTES = 4 << 20 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    char data[];
};

void *arena_alloc_block(arena *a, size_t size)
{
    const size_t usual = a->blocks ? MIN(a->blocks->size * 2, KEPT_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
    const size_t capacity = MAX(size, usual);
    struct arena_block *block = g_malloc(sizeof *block + capacity);
    block->older = a->blocks;
    block->size = capacity;
    *a = (arena){block->data + size, capacity - size, block, NULL};
    return block->data;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        g_free(block);
        block = older;
    }
}

void arena_reset_blocks(arena *a)
{
    struct arena_block *newest = a->blocks;
    if (newest->size > KEPT_BLOCK_BYTES) {
        arena_free(a);
        return;
    }
    free_blocks(newest->older);
    newest->older = NULL;
    *a = (arena){newest->data, newest->size, newest, newest->data};
}

void arena_free(arena *a)
{
    free_blocks(a->blocks);
    *a = (arena){0};
}
