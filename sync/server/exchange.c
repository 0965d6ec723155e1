/* exchange_step is called for the headers, for each piece of the body, and once more to answer:
 *
 *   admit (route, guard, declared size) -> collect the body -> take a worker, handle -> send -> completed
 *
 * A refused request's body is read and dropped, not kept: a client that is cut off while it is still sending
 * seldom gets to see why. The time limit bounds that. */
#include "sync/server/peer.h"
#include "sync/server/reply.h"
#include "sync/server/stream.h"

enum { CONNECTION_MEMORY_BYTES = 32 << 10 };

typedef struct {
    service *service;
    deadline deadline;
    bool is_owner;
    request request;
    ts_status status;
    ts_error failure;
} exchange;

static void give_client_its_turn(exchange *x)
{
    x->deadline.client_until_us = g_get_monotonic_time() + x->service->options->timeout_us;
}

static void exchange_connection_changed(void *shared, struct MHD_Connection *connection, void **state,
                                        enum MHD_ConnectionNotificationCode change)
{
    service *s = shared;
    exchange *x = *state;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        x = *state = g_new0(exchange, 1);
        x->service = s;
        x->deadline.socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        x->is_owner = !s->guard.read.is_set && peer_is_owner(x->deadline.socket);
        give_client_its_turn(x);
        deadlines_add(&s->deadlines, &x->deadline);
        s->connections++;
    } else {
        s->connections--;
        deadlines_remove(&s->deadlines, &x->deadline);
        arena_free(&x->request.memory);
        g_free(x);
    }
}

static const char *header(const request *r, const char *name)
{
    return MHD_lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
}

static ts_status check_body_size(request *r, uint64_t size, ts_error *err)
{
    if (size <= r->service->options->max_body_bytes)
        return TS_OK;
    r->status = MHD_HTTP_CONTENT_TOO_LARGE;
    error_describe(err, TS_ERR_REFUSED, "the body is larger than %zu bytes",
                   r->service->options->max_body_bytes);
    error_hint(err, "send it in parts, or start the server with a larger --max-body");
    return TS_ERR_REFUSED;
}

static ts_status admit(exchange *x, const char *method, ts_error *err)
{
    const service *s = x->service;
    request *r = &x->request;
    const credentials given = {
        .host = header(r, MHD_HTTP_HEADER_HOST),
        .origin = header(r, MHD_HTTP_HEADER_ORIGIN),
        .fetch_site = header(r, "Sec-Fetch-Site"),
        .authorization = header(r, MHD_HTTP_HEADER_AUTHORIZATION),
        .is_owner = x->is_owner,
    };
    const char *length = header(r, MHD_HTTP_HEADER_CONTENT_LENGTH);
    str name = {0};
    r->route = routes_find(method, r->path, &name);
    TRY(guard_admit(&s->guard, &given, r->route ? r->route->access : ACCESS_PUBLIC, &r->status, err));
    if (!r->route) {
        g_autofree char *methods = routes_methods(r->path);
        if (*methods) {
            r->status = MHD_HTTP_METHOD_NOT_ALLOWED;
            return error_set(err, TS_ERR_CONFIG, "this path takes only %s", methods);
        }
        error_describe(err, TS_ERR_NOT_FOUND, "there is nothing at this path");
        error_hint(err, "/v1/openapi.json lists the paths; write a slash in a user's id as %%2F");
        return TS_ERR_NOT_FOUND;
    }
    TRY(check_body_size(r, length ? g_ascii_strtoull(length, NULL, 10) : 0, err));
    return name.size ? request_decode(r, name, &r->name, err) : TS_OK;
}

static ts_status handle(exchange *x, ts_error *err)
{
    service *s = x->service;
    request *r = &x->request;
    const route *taken = r->route;
    TRY(request_read_parameters(r, err));
    if (taken->needs == USES_NOTHING)
        return taken->handle(r, err);

    /* A mistake in the file stops whatever might depend on it, but neither look-ups nor monitoring. */
    if (taken->queue != QUEUE_LOOKUP && taken->queue != QUEUE_MONITOR)
        TRY(pool_reload(s->pool, err));
    const int64_t now_us = g_get_monotonic_time();
    TRY(pool_take(s->pool, taken->queue, now_us + s->options->timeout_us, &r->worker, err));
    deadline_set_work(&s->deadlines, &x->deadline, &r->worker->stop, now_us + s->options->work_timeout_us,
                      taken->queue == QUEUE_REPORT || taken->queue == QUEUE_EXPORT);
    if (taken->needs == USES_VIEW)
        TRY(request_worker_open_view(r->worker, err));
    return taken->handle(r, err);
}

static void release_worker(exchange *x)
{
    g_clear_pointer(&x->request.stream, stream_free);
    if (x->request.worker)
        deadline_set_work(&x->service->deadlines, &x->deadline, NULL, 0, false);
    g_clear_pointer(&x->request.worker, pool_return);
}

static enum MHD_Result answer(exchange *x)
{
    request *r = &x->request;
    x->deadline.client_until_us = NEVER_US;
    if (x->status == TS_OK)
        x->status = handle(x, &x->failure);
    if (x->status == TS_ERR_STOPPED && g_get_monotonic_time() > x->deadline.work_until_us) {
        r->status = MHD_HTTP_GATEWAY_TIMEOUT;
        error_cause(&x->failure, "it took longer than the server's --work-timeout");
    }
    if (x->status != TS_OK)
        reply_error(r, &x->failure);
    if (x->status != TS_OK || !r->stream)
        release_worker(x);
    give_client_its_turn(x);
    return reply_send(r);
}

static exchange *begin(struct MHD_Connection *connection, const char *path, const char *method,
                       const char *version)
{
    exchange *x = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    x->request = (request){
        .service = x->service,
        .connection = connection,
        .deadline = &x->deadline,
        .path = path,
        .takes_chunks = !g_str_equal(version, MHD_HTTP_VERSION_1_0),
        .memory = x->request.memory,
    };
    x->status = admit(x, method, &x->failure);
    return x;
}

static enum MHD_Result exchange_step(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *upload, size_t *upload_size, void **state)
{
    exchange *x = *state;
    if (!x) {
        x = *state = begin(connection, path, method, version);
        const bool awaits_consent = x->status != TS_OK && header(&x->request, MHD_HTTP_HEADER_EXPECT);
        return awaits_consent ? answer(x) : MHD_YES;
    }
    if (*upload_size == 0)
        return answer(x);
    if (x->status == TS_OK)
        x->status = check_body_size(&x->request, x->request.body.size + *upload_size, &x->failure);
    if (x->status == TS_OK)
        buffer_add(&x->request.body, upload, *upload_size);
    *upload_size = 0;
    return MHD_YES;
}

static void exchange_completed(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                               void **state, enum MHD_RequestTerminationCode how G_GNUC_UNUSED)
{
    exchange *x = g_steal_pointer(state);
    if (!x)
        return;
    release_worker(x);
    json_decref(x->request.parameters);
    buffer_free(&x->request.body);
    arena_reset(&x->request.memory);
    give_client_its_turn(x);
}

/* Routes are matched before decoding, so that an escaped slash stays a part of a user's id. */
static size_t keep_escapes(void *context G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                           char *text)
{
    return strlen(text);
}

struct MHD_Daemon *service_start(service *s, int socket)
{
    // clang-format off
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        exchange_step, NULL,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)s->options->max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, exchange_connection_changed, s,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_completed, NULL,
        MHD_OPTION_END);
    // clang-format on
}
