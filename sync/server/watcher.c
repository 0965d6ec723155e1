/* Only the thread that tends the watcher starts and joins its thread. */
#include "sync/server/watcher.h"

struct watcher {
    pool *pool;
    const server_options *options;
    request_worker *worker; /* set while there is a thread */
    GThread *thread;
    atomic_bool has_ended;
    ts_status status;
    ts_error failure;
};

watcher *watcher_new(pool *p, const server_options *options)
{
    const watcher initial = {.pool = p, .options = options};
    return g_memdup2(&initial, sizeof initial);
}

static void *watch(void *data)
{
    watcher *w = data;
    w->status = sync_watch(w->worker->workspace, &w->options->sync, w->options->on_round, w->options->context,
                           &w->failure);
    w->has_ended = true;
    return NULL;
}

static void halt(watcher *w)
{
    if (!w->worker)
        return;
    w->worker->stop = true;
    g_thread_join(w->thread);
    g_clear_pointer(&w->worker, pool_return);
    w->has_ended = false;
}

ts_status watcher_tend(watcher *w, ts_error *err)
{
    if (w->worker && request_worker_is_outdated(w->worker))
        halt(w);
    if (w->has_ended) {
        *err = w->failure;
        return w->status;
    }
    if (!w->worker) {
        TRY(pool_take(w->pool, QUEUE_WATCH, 0, &w->worker, err));
        w->thread = g_thread_new("watch", watch, w);
    }
    return TS_OK;
}

void watcher_free(watcher *w)
{
    if (w)
        halt(w);
    g_free(w);
}
