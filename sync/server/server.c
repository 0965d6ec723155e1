/* Runs libmicrohttpd, with a thread for each connection: every call behind a route blocks, and this way it
 * blocks only the client that asked for it. exchange.c takes each request from there. */
#include "sync/server/server.h"

#include "sync/server/address.h"
#include "sync/server/request.h"
#include "sync/server/watcher.h"

enum { TICK_MS = 100, TICKS_BETWEEN_RELOADS = 10 };

struct server {
    service service;
    struct MHD_Daemon *daemon;
    watcher watcher;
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
    TRY(pool_new(options->config_path, options->observer, &s->service.pool, err));
    lookups_init(&s->service.lookups, s->service.pool);
    int socket = -1;
    TRY(address_listen(&address, &socket, &s->url, err));
    s->daemon = service_start(&s->service, socket);
    if (!s->daemon)
        return error_system(err, "cannot start the server on %s", address.text);
    s->watcher = (watcher){.pool = s->service.pool, .options = options};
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

ts_status server_run(server *s, ts_error *err)
{
    ts_error stop = {0};
    uint64_t tick = 0;
    do {
        deadlines_enforce(&s->service.deadlines, false);
        if (++tick % TICKS_BETWEEN_RELOADS == 0)
            follow_configuration(s);
        if (s->service.options->watches)
            TRY(watcher_tend(&s->watcher, err));
    } while (observer_sleep(s->service.options->observer, TICK_MS, &stop) == TS_OK);
    return TS_OK;
}

void server_free(server *s)
{
    if (!s)
        return;
    deadlines_enforce(&s->service.deadlines, true);
    watcher_stop(&s->watcher);
    if (s->daemon)
        MHD_stop_daemon(s->daemon);
    pool_free(s->service.pool);
    guard_clear(&s->service.guard);
    g_free(s->url);
    g_free(s);
}
