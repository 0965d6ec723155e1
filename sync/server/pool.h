/* Connections and views that are kept between requests, so that a look-up opens nothing. Threads share a
 * pool. */
#pragma once

#include "sync/store/view.h"

/* Slow work queues in a lane of its own kind, and so never keeps a look-up, or another kind, waiting. */
typedef enum {
    LANE_LOOKUP,
    LANE_QUERY,
    LANE_REPORT,
    LANE_EXPORT,
    LANE_WRITE,
    LANE_MONITOR,
    LANE_WATCH,
    LANE_COUNT
} lane;

/* What one request works with. */
typedef struct worker {
    workspace *workspace;
    store_view *view; /* NULL until worker_open_view succeeds */
    buffer scratch;   /* empty when taken */
    atomic_bool stop; /* ends the work in progress; any thread may set it */

    /* The pool's own. */
    observer observer;
    json_t *notes;
    struct pool *pool;
    struct settings *settings;
    lane lane;
    struct worker *next_idle;
} worker;

typedef struct pool pool;

/* Loads the configuration. Borrows both arguments. */
ts_status pool_new(const char *config_path, const observer *o, pool **out, ts_error *err);
/* Every worker must have been returned. Accepts NULL. */
void pool_free(pool *p);

/* Loads the configuration again if its file has changed. While the file has a mistake this fails, with
 * TS_ERR_SYSTEM, and the last good configuration stays. */
ts_status pool_reload(pool *p, ts_error *err);
/* Whether the configuration has been replaced since the worker was made. */
bool worker_is_outdated(const worker *w);

/* Waits for room in the lane, up to a g_get_monotonic_time; then fails with TS_ERR_UNAVAILABLE. */
ts_status pool_take(pool *p, lane kind, int64_t until_us, worker **out, ts_error *err);
/* Accepts NULL. */
void pool_return(worker *w);

/* What the work has told its observer so far, as a list that the caller owns; NULL if nothing. */
json_t *worker_notes(worker *w);

/* Opens the view if need be. An open one is refreshed, except for look-ups, which leave that to the next. */
ts_status worker_open_view(worker *w, ts_error *err);
/* store_view_get, as of the latest sync for any number of users. */
ts_status worker_get_users(worker *w, const str *users, size_t count, profile_visitor visit, void *context,
                           ts_error *err);
