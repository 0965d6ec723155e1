#include "sync/server/warmer.h"

#include <sys/resource.h>

#include "mapping/base/lock.h"
#include "sync/query/cache.h"

enum { NICENESS = 5, BUSY_PAUSE_MS = 200, QUIET_PAUSE_MS = 1000 };

struct warmer {
    pool *pool;
    GThread *thread;
    atomic_bool stop;
    pthread_mutex_t lock; /* guards `worker` */
    request_worker *worker;
};

static void set_worker(warmer *w, request_worker *worker)
{
    HOLD_LOCK(&w->lock);
    w->worker = worker;
}

/* A failure is left for the next question to meet, since it reads the store itself. */
static bool warm_once(warmer *w)
{
    request_worker *worker = NULL;
    bool has_worked = false;
    ts_error ignored;
    if (pool_take(w->pool, QUEUE_WARM, 0, &worker, &ignored) != TS_OK)
        return false;
    set_worker(w, worker);
    if (!w->stop && request_worker_open_view(worker, &ignored) == TS_OK)
        (void)timeline_cache_warm(worker->view, &has_worked, &ignored);
    set_worker(w, NULL);
    pool_return(worker);
    return has_worked;
}

static void *keep_warm(void *data)
{
    warmer *w = data;
    const observer stopping = {.stop = &w->stop};
    ts_error stopped;
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS); /* on Linux, the thread's own */
    while (observer_sleep(&stopping, warm_once(w) ? BUSY_PAUSE_MS : QUIET_PAUSE_MS, &stopped) == TS_OK)
        continue;
    return NULL;
}

warmer *warmer_start(pool *p)
{
    warmer *w = g_new(warmer, 1);
    *w = (warmer){p, .lock = PTHREAD_MUTEX_INITIALIZER};
    w->thread = g_thread_new("warm", keep_warm, w);
    return w;
}

void warmer_stop(warmer *w)
{
    if (!w)
        return;
    w->stop = true;
    pthread_mutex_lock(&w->lock);
    if (w->worker)
        w->worker->stop = true;
    pthread_mutex_unlock(&w->lock);
    g_thread_join(w->thread);
    g_free(w);
}
