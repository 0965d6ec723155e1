/* Runs libmicrohttpd, with a thread for each connection: every call behind a route blocks, and this way it
 * blocks only the client that asked for it. exchange.c takes each request from there. */
#include "sync/server/server.h"

#include "sync/server/address.h"
#include "sync/server/exchange.h"
#include "sync/server/watcher.h"

enum { TICK_MS = 100, TICKS_BETWEEN_RELOADS = 10, CONNECTION_MEMORY_BYTES = 32 << 10 };

struct server {
    service service;
    struct MHD_Daemon *daemon;
    watcher watcher;
    char *url;
    char last_mistake[sizeof((ts_error *)NULL)->message];
};

/* Routes are matched before decoding, so that an escaped slash stays a part of a user's id. */
static size_t keep_escapes(void *context G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                           char *text)
{
    return strlen(text);
}

static ts_status start_daemon(server *s, const listen_address *address, ts_error *err)
{
    int socket = -1;
    TRY(address_listen(address, &socket, &s->url, err));
    // clang-format off
    s->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        exchange_step, NULL,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)s->service.options->max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, exchange_connection_changed, &s->service,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_completed, NULL,
        MHD_OPTION_END);
    // clang-format on
    return s->daemon ? TS_OK : error_system(err, "cannot start the server on %s", address->text);
}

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
    TRY(start_daemon(s, &address, err));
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
