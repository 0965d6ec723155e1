/* Reads and writes that travel together. Other folders only declare one, and pass it to store.h. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/vector.h"

typedef enum { PUT_ALWAYS, PUT_IF_EQUAL, PUT_IF_GREATER } put_condition;

/* A zeroed one is empty and ready. */
typedef struct {
    VECTOR(struct operation) list;
    VECTOR(str) arguments;
    arena memory; /* of the arguments and the replies */
} operations;

void operations_free(operations *ops);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(operations, operations_free)
