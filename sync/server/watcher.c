/* Only the thread that tends the watcher starts and joins its thread. */
#include "sync/server/watcher.h"

static void *watch(void *data)
{
    watcher *w = data;
    w->status = sync_watch(w->worker->workspace, &w->options->sync, w->options->on_round, w->options->context,
                           &w->failure);
    w->has_ended = true;
    return NULL;
}

void watcher_stop(watcher *w)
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
        watcher_stop(w);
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
