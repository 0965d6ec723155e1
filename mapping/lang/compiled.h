/* The owner of compiled expressions. */
#pragma once

#include "mapping/base/arena.h"

/* A zeroed one is empty and ready. */
typedef struct compiled {
    arena memory;
    GPtrArray *patterns;
    struct definitions *asked; /* see model/names/asked.h */
} compiled;

void compiled_free(compiled *owner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(compiled, compiled_free)
