/* Connections and views that are kept between requests, so that a look-up opens nothing. Threads share a
 * pool. */
#pragma once

#include "sync/query/view.h"
#include "sync/run/local.h"

/* Slow work waits in a queue of its own kind, and so never keeps a look-up, or another kind, waiting. */
typedef enum {
    QUEUE_LOOKUP,
    QUEUE_QUERY,
    QUEUE_REPORT,
    QUEUE_EXPORT,
    QUEUE_WRITE,
    QUEUE_MONITOR,
    QUEUE_WATCH,
    QUEUE_WARM,
    QUEUE_COUNT
} queue_kind;

/* What one request works with. */
typedef struct request_worker {
    workspace *workspace;
    store_view *view; /* NULL until request_worker_open_view succeeds */
    buffer scratch;   /* empty when taken */
    atomic_bool stop; /* ends the work in progress; any thread may set it */

    /* The pool's own. */
    observer observer;
    json_t *notes;
    struct pool *pool;
    struct settings *settings;
    queue_kind queue;
    struct request_worker *next_idle;
} request_worker;

typedef struct pool pool;

/* Loads the configuration, and with `local` the input. Borrows its arguments. Free `*out` even after a
 * failure. */
ts_status pool_new(const char *config_path, const local_options *local, uint64_t cache_bytes,
                   const observer *o, pool **out, ts_error *err);
/* Every worker must have been returned. Accepts NULL. */
void pool_free(pool *p);

/* Loads the configuration again if its file has changed. While the file has a mistake this fails, with
 * TS_ERR_SYSTEM, and the last good configuration stays. */
ts_status pool_reload(pool *p, ts_error *err);
/* Whether the configuration has been replaced since the worker was made. */
bool request_worker_is_outdated(const request_worker *w);

/* Waits for room in the queue, up to a g_get_monotonic_time; then fails with TS_ERR_UNAVAILABLE. */
ts_status pool_take(pool *p, queue_kind kind, int64_t until_us, request_worker **out, ts_error *err);
/* Accepts NULL. */
void pool_return(request_worker *w);

/* What the work has told its observer so far, as a list that the caller owns; NULL if nothing. */
json_t *request_worker_notes(request_worker *w);

/* Opens the view if need be. An open one is refreshed, except for look-ups, which leave that to the next. */
ts_status request_worker_open_view(request_worker *w, ts_error *err);
