/* Runs one function on several threads. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "mapping/base/error.h"

enum { PARALLEL_MAX_THREADS = 8 };

/* The processors that this process may use, up to the maximum; TAGSYNC_THREADS overrides it. */
size_t parallel_thread_count(void);

/* `thread` counts from 0, for indexing state that belongs to one thread. */
typedef ts_status (*parallel_task)(void *context, size_t thread, size_t item, ts_error *err);
/* Runs the task once for each item, starting them in order on up to `threads` threads, the caller's among
 * them. After a failure no further item starts, and the first failure is returned. */
ts_status parallel_for(size_t items, size_t threads, parallel_task task, void *context, ts_error *err);
