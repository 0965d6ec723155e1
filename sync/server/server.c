/* Runs libmicrohttpd, with a thread for each connection: every call behind a route blocks, and this way it
 * blocks only the client that asked for it. exchange.c takes each request from there. */
#include "sync/server/server.h"

#include "sync/server/address.h"
#include "sync/server/request.h"
#include "sync/server/warmer.h"

enum { TICK_MS = 100, TICKS_BETWEEN_RELOADS = 10 };

/* `serve --watch`: the continuous sync, on a thread that only the one in server_run starts. */
typedef struct {
    request_worker *worker; /* set while there is a thread */
    GThread *thread;
    atomic_bool has_ended;
    ts_status status;
    ts_error failure;
} watcher;

struct server {
    service service;
    struct MHD_Daemon *daemon;
    watcher watcher;
    warmer *warmer;
    char *url;
    char last_mistake[sizeof((ts_error *)NULL)->message];
};

ts_status server_start(const server_options *options, server **out, ts_error *err)
{
    listen_address address;
    g_autoptr(server) s = g_new0(server, 1);
    *out = NULL;
    s->service = (service){options, .deadlines.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(address_parse(options->address, &address, err));
    TRY(guard_init(&s->service.guard, &options->guard, address.text, address.is_loopback, err));
    TRY(pool_new(options->config_path, options->local, options->cache_bytes, options->observer,
                 &s->service.pool, err));
    lookups_init(&s->service.lookups, s->service.pool);
    int socket = -1;
    TRY(address_listen(&address, &socket, &s->url, err));
    s->daemon = service_start(&s->service, socket);
    if (!s->daemon)
        return error_system(err, "cannot start the server on %s", address.text);
    s->warmer = options->cache_bytes ? warmer_start(s->service.pool) : NULL;
    *out = g_steal_pointer(&s);
    return TS_OK;
}

const char *server_url(const server *s)
{
    return s->url;
}

/* Tells the operator of each mistake once. */
static void follow_configuration(server *s)
{
    ts_error mistake = {0};
    if (pool_reload(s->service.pool, &mistake) != TS_OK && !g_str_equal(mistake.message, s->last_mistake))
        observer_note_error(s->service.options->observer, &mistake);
    g_strlcpy(s->last_mistake, mistake.message, sizeof s->last_mistake);
}

static void *watch(void *data)
{
    server *s = data;
    const server_options *o = s->service.options;
    watcher *w = &s->watcher;
    w->status = sync_watch(w->worker->workspace, &o->sync, o->on_round, o->context, &w->failure);
    w->has_ended = true;
    return NULL;
}

static void stop_watcher(watcher *w)
{
    if (!w->worker)
        return;
    w->worker->stop = true;
    g_thread_join(w->thread);
    g_clear_pointer(&w->worker, pool_return);
    w->has_ended = false;
}

/* Starts the sync again when the configuration changes, so that it and posted batches go by the same
 * definitions. Fails if the sync has ended with a failure of its own. */
static ts_status tend_watcher(server *s, ts_error *err)
{
    watcher *w = &s->watcher;
    if (w->worker && request_worker_is_outdated(w->worker))
        stop_watcher(w);
    if (w->has_ended) {
        *err = w->failure;
        return w->status;
    }
    if (!w->worker) {
        TRY(pool_take(s->service.pool, QUEUE_WATCH, 0, &w->worker, err));
        w->thread = g_thread_new("watch", watch, s);
    }
    return TS_OK;
}

ts_status server_run(server *s, ts_error *err)
{
    ts_error stop = {0};
    uint64_t tick = 0;
    do {
        deadlines_enforce(&s->service.deadlines, false);
        if (++tick % TICKS_BETWEEN_RELOADS == 0)
            follow_configuration(s);
        if (s->service.options->watches)
            TRY(tend_watcher(s, err));
    } while (observer_sleep(s->service.options->observer, TICK_MS, &stop) == TS_OK);
    return TS_OK;
}

void server_free(server *s)
{
    if (!s)
        return;
    deadlines_enforce(&s->service.deadlines, true);
    stop_watcher(&s->watcher);
    warmer_stop(s->warmer);
    if (s->daemon)
        MHD_stop_daemon(s->daemon);
    pool_free(s->service.pool);
    guard_clear(&s->service.guard);
    g_free(s->url);
    g_free(s);
}
