/* `serve --watch`: the continuous sync, on a thread of its own. */
#pragma once

#include "sync/server/pool.h"
#include "sync/server/server.h"

/* Set the first two members, and zero the rest. It starts at the first watcher_tend. */
typedef struct {
    pool *pool;
    const server_options *options;
    request_worker *worker; /* set while there is a thread */
    GThread *thread;
    atomic_bool has_ended;
    ts_status status;
    ts_error failure;
} watcher;

/* Call it several times a second. Starts the sync again when the configuration changes, so that it and posted
 * batches go by the same definitions. Fails if the sync has ended with a failure of its own. */
ts_status watcher_tend(watcher *w, ts_error *err);
/* Stops the sync and waits for it, if it has started. */
void watcher_stop(watcher *w);
