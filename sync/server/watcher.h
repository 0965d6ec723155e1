/* `serve --watch`: the continuous sync, on a thread of its own. */
#pragma once

#include "sync/server/pool.h"
#include "sync/server/server.h"

typedef struct watcher watcher;

/* Borrows both. It starts at the first watcher_tend. */
watcher *watcher_new(pool *p, const server_options *options);
/* Call it several times a second. Starts the sync again when the configuration changes, so that it and posted
 * batches go by the same definitions. Fails if the sync has ended with a failure of its own. */
ts_status watcher_tend(watcher *w, ts_error *err);
/* Stops the sync and waits for it. Accepts NULL. */
void watcher_free(watcher *w);
