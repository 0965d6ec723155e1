/* Idle workers form a stack, so that a quiet server keeps using the same warm few.
 *
 * The configuration follows its file. Otherwise a `suppress` added there would hold for `tagsync export`
 * but not for a download from a server that was started before it. */
#include "sync/server/pool.h"

#include <sys/stat.h>

#include "mapping/base/lock.h"
#include "sync/query/cache.h"

enum { SCRATCH_KEPT_BYTES = 1 << 20, MAX_NOTES = 20 };

static const struct {
    const char *name;
    size_t width;
} QUEUES[QUEUE_COUNT] = {
    [QUEUE_LOOKUP] = {"look-ups", SIZE_MAX}, [QUEUE_QUERY] = {"queries", 16},
    [QUEUE_REPORT] = {"reports", 2},         [QUEUE_EXPORT] = {"exports", 4},
    [QUEUE_WRITE] = {"writes", 2},           [QUEUE_MONITOR] = {"status checks", 8},
    [QUEUE_WATCH] = {"watchers", 1},         [QUEUE_WARM] = {"warmers", 1},
};

/* One reading of the file, counted by the workers that were cloned from it. */
typedef struct settings {
    workspace *root;
    struct stat file;
    atomic_bool is_replaced;
    atomic_size_t holders;
} settings;

struct pool {
    const char *config_path;
    const local_options *local;
    uint64_t cache_bytes;
    const observer *observer;
    pthread_mutex_t reloading; /* taken before `lock` */
    pthread_mutex_t lock;      /* for the rest, and for every worker's notes */
    pthread_cond_t has_room;
    settings *current; /* changes under both locks */
    ts_error failure;  /* of reading local input, which is too slow to try again until the file changes */
    struct stat failed_file;
    request_worker *idle;
    size_t busy[QUEUE_COUNT];
};

static void settings_release(settings *s)
{
    if (s && --s->holders == 0) {
        timeline_cache_free(s->root->cache);
        workspace_free(s->root);
        g_free(s);
    }
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* With `reloading` held, or before there are other threads. */
static ts_status load_if_changed(pool *p, ts_error *err)
{
    settings fresh = {.holders = 1};
    settings *old = p->current;
    if (stat(p->config_path, &fresh.file) == 0 && old && same_file(&fresh.file, &old->file))
        return TS_OK;
    if (p->failure.status != TS_OK && same_file(&fresh.file, &p->failed_file))
        return error_copy(err, &p->failure);
    TRY(workspace_open(p->config_path, p->observer, &fresh.root, err));
    if (p->local && local_load(fresh.root, p->local, err) != TS_OK) {
        workspace_free(fresh.root);
        p->failed_file = fresh.file;
        return (p->failure = *err).status;
    }
    fresh.root->cache = p->cache_bytes ? timeline_cache_new(p->cache_bytes) : NULL;
    pthread_mutex_lock(&p->lock);
    p->current = g_memdup2(&fresh, sizeof fresh);
    pthread_mutex_unlock(&p->lock);
    if (old)
        old->is_replaced = true;
    settings_release(old);
    return TS_OK;
}

ts_status pool_reload(pool *p, ts_error *err)
{
    HOLD_LOCK(&p->reloading);
    if (load_if_changed(p, err) == TS_OK)
        return TS_OK;
    /* The mistake is the server's, and no position in the client's condition. */
    error_prefix(err, "the server's configuration has a mistake: ");
    err->position = 0;
    return err->status = TS_ERR_SYSTEM;
}

ts_status pool_new(const char *config_path, const local_options *local, uint64_t cache_bytes,
                   const observer *o, pool **out, ts_error *err)
{
    pool *p = *out = g_new0(pool, 1);
    *p = (pool){config_path,
                local,
                cache_bytes,
                o,
                .reloading = PTHREAD_MUTEX_INITIALIZER,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .has_room = PTHREAD_COND_INITIALIZER};
    return load_if_changed(p, err);
}

static void request_worker_free(request_worker *w)
{
    store_view_free(w->view);
    workspace_free(w->workspace);
    buffer_free(&w->scratch);
    settings_release(w->settings);
    g_free(w);
}

void pool_free(pool *p)
{
    if (!p)
        return;
    while (p->idle) {
        request_worker *w = p->idle;
        p->idle = w->next_idle;
        request_worker_free(w);
    }
    settings_release(p->current);
    pthread_cond_destroy(&p->has_room);
    pthread_mutex_destroy(&p->lock);
    pthread_mutex_destroy(&p->reloading);
    g_free(p);
}

bool request_worker_is_outdated(const request_worker *w)
{
    return w->settings->is_replaced;
}

/* The watcher has no client to tell, so its notes go to the operator. */
static void keep_note(void *context, const char *message)
{
    request_worker *w = context;
    if (w->queue == QUEUE_WATCH) {
        observer_note(w->pool->observer, "%s", message);
        return;
    }
    g_autofree char *text = g_utf8_make_valid(message, -1);
    HOLD_LOCK(&w->pool->lock);
    if (!w->notes)
        w->notes = json_array();
    if (json_array_size(w->notes) < MAX_NOTES)
        json_array_append_new(w->notes, json_string(text));
}

json_t *request_worker_notes(request_worker *w)
{
    HOLD_LOCK(&w->pool->lock);
    return json_deep_copy(w->notes);
}

/* With the lock held. A new worker has no workspace yet. */
static request_worker *pop_worker(pool *p)
{
    while (p->idle) {
        request_worker *w = p->idle;
        p->idle = w->next_idle;
        if (w->settings == p->current)
            return w;
        request_worker_free(w);
    }
    request_worker *w = g_new0(request_worker, 1);
    w->pool = p;
    w->settings = p->current;
    w->settings->holders++;
    w->observer = (observer){.note = keep_note, .context = w, .stop = &w->stop};
    return w;
}

/* With the lock held. */
static ts_status wait_for_room(pool *p, queue_kind kind, int64_t until_us, ts_error *err)
{
    while (p->busy[kind] == QUEUES[kind].width) {
        const int64_t now_us = g_get_monotonic_time();
        TRY(observer_check(p->observer, err));
        if (now_us >= until_us) {
            error_describe(err, TS_ERR_UNAVAILABLE, "the server is busy with %zu other %s",
                           QUEUES[kind].width, QUEUES[kind].name);
            error_hint(err, "try again in a moment");
            return TS_ERR_UNAVAILABLE;
        }
        const struct timespec wake = {.tv_sec = now_us / SECOND_US + 1};
        pthread_cond_clockwait(&p->has_room, &p->lock, CLOCK_MONOTONIC, &wake);
    }
    p->busy[kind]++;
    return TS_OK;
}

ts_status pool_take(pool *p, queue_kind kind, int64_t until_us, request_worker **out, ts_error *err)
{
    pthread_mutex_lock(&p->lock);
    ts_status status = wait_for_room(p, kind, until_us, err);
    request_worker *w = *out = status == TS_OK ? pop_worker(p) : NULL;
    pthread_mutex_unlock(&p->lock);
    if (!w)
        return status;
    w->queue = kind;
    w->stop = false;
    if (!w->workspace)
        status = workspace_clone(w->settings->root, &w->observer, &w->workspace, err);
    if (status != TS_OK)
        g_clear_pointer(out, pool_return);
    return status;
}

void pool_return(request_worker *w)
{
    if (!w)
        return;
    pool *p = w->pool;
    g_clear_pointer(&w->notes, json_decref);
    if (w->scratch.capacity > SCRATCH_KEPT_BYTES)
        buffer_free(&w->scratch);
    w->scratch.size = 0;
    HOLD_LOCK(&p->lock);
    if (p->busy[w->queue]-- == QUEUES[w->queue].width)
        pthread_cond_broadcast(&p->has_room);
    w->next_idle = p->idle;
    p->idle = w;
}

ts_status request_worker_open_view(request_worker *w, ts_error *err)
{
    if (!w->view)
        return store_view_open(w->workspace, &w->view, err);
    return w->queue == QUEUE_LOOKUP ? TS_OK : store_view_refresh(w->view, err);
}
