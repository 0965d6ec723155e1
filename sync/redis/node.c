#include "sync/redis/node.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <sys/socket.h>

#include "sync/base/retry.h"

enum { DIRECT_SEND_BYTES = 32 * 1024, RECEIVE_BYTES = 16 * 1024, DEAD_HOST_MS = 20000 };

redis_node *node_new(const redis_settings *s, const observer *o, const char *host, int port)
{
    redis_node *n = g_new0(redis_node, 1);
    *n = (redis_node){.host = g_strdup(host), .port = port, .settings = s, .observer = o};
    return n;
}

void node_close(redis_node *n)
{
    g_clear_pointer(&n->connection, redisFree);
    g_clear_pointer(&n->tls, tls_free);
    n->unsent.size = 0;
}

void node_free(redis_node *n)
{
    node_close(n);
    buffer_free(&n->unsent);
    g_free(n->host);
    g_free(n);
}

static void fail(redis_node *n, const char *verb, const char *cause)
{
    const redis_settings *s = n->settings;
    if (n->port == s->port && g_str_equal(n->host, s->host))
        error_describe(&n->failure, TS_ERR_UNAVAILABLE, "cannot %s Redis at %s", verb, s->address);
    else
        error_describe(&n->failure, TS_ERR_UNAVAILABLE, "cannot %s the node %s:%d of Redis at %s", verb,
                       n->host, n->port, s->address);
    error_cause(&n->failure, "%s", cause);
    if (n->dial_failed || n->has_answered)
        error_hint(&n->failure, "check that it is running, or name another in TAGSYNC_REDIS_URL");
    else if (s->uses_tls)
        error_hint(&n->failure, "check that this is its TLS port, and whether it wants a client certificate");
    else
        error_hint(&n->failure,
                   "check that it is running; if this is its TLS port, start the URL with rediss://");
    node_close(n);
}

/* Closes the node if it stays silent, or if a stop is asked for while it does. */
static bool await(redis_node *n, short readiness, int64_t limit_ms)
{
    const int64_t start_ms = monotonic_ms();
    struct pollfd socket = {.fd = n->connection->fd, .events = readiness};
    while (poll(&socket, 1, STOP_GRACE_MS) <= 0) {
        const int64_t waited_ms = monotonic_ms() - start_ms;
        if (waited_ms >= STOP_GRACE_MS && observer_check(n->observer, &n->failure) != TS_OK)
            node_close(n);
        else if (waited_ms >= limit_ms)
            fail(n, "read from", "it has stopped answering");
        if (!n->connection)
            return false;
    }
    return true;
}

static void send_raw(redis_node *n, str bytes)
{
    while (bytes.size && n->connection) {
        const ssize_t sent = send(n->connection->fd, bytes.data, bytes.size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            bytes = (str){bytes.data + sent, bytes.size - (size_t)sent};
        else if (errno == EAGAIN || errno == EINTR)
            await(n, POLLOUT, retry_silence_ms());
        else
            fail(n, "write to", strerror(errno));
    }
}

static void send_now(redis_node *n, str wire)
{
    if (!n->tls)
        send_raw(n, wire);
    for (size_t at = 0; at < wire.size && n->tls; at += DIRECT_SEND_BYTES) {
        const char *problem = tls_seal(n->tls, (str){wire.data + at, MIN(DIRECT_SEND_BYTES, wire.size - at)});
        if (problem)
            fail(n, "write to", problem);
        else
            send_raw(n, tls_outgoing(n->tls));
    }
}

void node_flush(redis_node *n)
{
    send_now(n, buffer_str(&n->unsent));
    n->unsent.size = 0;
}

void node_put(redis_node *n, str wire)
{
    if (wire.size >= DIRECT_SEND_BYTES || n->unsent.size >= DIRECT_SEND_BYTES)
        node_flush(n);
    if (wire.size >= DIRECT_SEND_BYTES)
        send_now(n, wire);
    else
        buffer_add_str(&n->unsent, wire);
}

void node_put_header(redis_node *n, size_t argument_count)
{
    resp_add_length(&n->unsent, '*', argument_count);
}

void node_put_string(redis_node *n, str argument)
{
    resp_add_string(&n->unsent, argument);
}

void node_put_words(redis_node *n, const char *first, ...)
{
    g_auto(buffer) wire = {0};
    size_t count = 0;
    va_list words;
    va_start(words, first);
    for (const char *word = first; word; word = va_arg(words, const char *), count++)
        resp_add_string(&wire, str_of(word));
    va_end(words);
    node_put_header(n, count);
    node_put(n, buffer_str(&wire));
}

/* Hands what comes next to the TLS session, or else to the reader of replies. */
static void receive_raw(redis_node *n, int64_t limit_ms)
{
    char bytes[RECEIVE_BYTES];
    if (!n->connection || !await(n, POLLIN, limit_ms))
        return;
    const ssize_t size = recv(n->connection->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size > 0 && n->tls)
        tls_receive(n->tls, (str){bytes, (size_t)size});
    else if (size > 0)
        redisReaderFeed(n->connection->reader, bytes, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        fail(n, "read from", size ? strerror(errno) : "the server closed the connection");
}

static void receive(redis_node *n)
{
    if (!n->tls) {
        receive_raw(n, retry_silence_ms());
        return;
    }
    char plain[RECEIVE_BYTES];
    size_t size = sizeof plain;
    const char *problem = tls_unseal(n->tls, plain, &size);
    if (problem)
        fail(n, "read from", problem);
    else if (size)
        redisReaderFeed(n->connection->reader, plain, size);
    else
        receive_raw(n, retry_silence_ms());
}

static ts_status start_tls(redis_node *n)
{
    TRY(tls_new(n->settings, n->host, &n->tls, &n->failure));
    for (bool is_done = false; !is_done && n->connection;) {
        TRY(tls_shake_hands(n->tls, &is_done, &n->failure));
        send_raw(n, tls_outgoing(n->tls));
        if (!is_done)
            receive_raw(n, CONNECT_TIMEOUT_MS);
    }
    return n->failure.status;
}

ts_status node_read(redis_node *n, arena *memory, const redisReply **reply, ts_error *err)
{
    node_flush(n);
    while (n->connection) {
        redisReader *reader = n->connection->reader;
        void *parsed = NULL;
        reader->privdata = memory;
        if (redisReaderGetReply(reader, &parsed) != REDIS_OK) {
            fail(n, "understand", reader->errstr);
        } else if (parsed) {
            n->has_answered = true;
            *reply = parsed;
            return TS_OK;
        } else {
            receive(n);
        }
    }

    return error_copy(err, &n->failure);
}

static ts_status expect_ok(redis_node *n, ts_error *err)
{
    g_auto(arena) memory = {0};
    const redisReply *reply = NULL;
    TRY(node_read(n, &memory, &reply, err));
    g_assert(reply);
    if (reply->type != REDIS_REPLY_ERROR)
        return TS_OK;
    replies_explain(reply, n->settings, err);
    return err->status;
}

/* Each step waits for its answer: a command sent behind a SELECT that fails would land in database 0. */
static ts_status log_in(redis_node *n, ts_error *err)
{
    const redis_settings *s = n->settings;

    if (s->user || s->password) {
        node_put_words(n, "AUTH", s->user ? s->user : "default", s->password ? s->password : "", NULL);
        TRY(expect_ok(n, err));
    }
    if (s->database) {
        g_autofree char *number = g_strdup_printf("%d", s->database);
        node_put_words(n, "SELECT", number, NULL);
        TRY(expect_ok(n, err));
    }
    return TS_OK;
}

static void dial(redis_node *n)
{
    n->failure = n->settings->unusable;
    if (n->failure.status != TS_OK)
        return;
    const struct timeval limit = {.tv_sec = CONNECT_TIMEOUT_MS / 1000};
    n->connection = n->port ? redisConnectWithTimeout(n->host, n->port, limit)
                            : redisConnectUnixWithTimeout(n->host, limit);
    n->dial_failed = !n->connection || n->connection->err;
    n->has_answered = false;
    if (n->dial_failed) {
        fail(n, "connect to", n->connection ? n->connection->errstr : "out of memory");
        return;
    }
    /* A source's command must not inherit a logged-in socket. */
    fcntl(n->connection->fd, F_SETFD, FD_CLOEXEC);
    /* A host that dies sends no reset, and a cluster has replaced it long before the silence limit. */
    if (n->port) {
        redisEnableKeepAlive(n->connection);
        setsockopt(n->connection->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){DEAD_HOST_MS}, sizeof(int));
    }
    replies_use_arena(n->connection->reader);
    if ((n->settings->uses_tls && start_tls(n) != TS_OK) || log_in(n, &n->failure) != TS_OK)
        node_close(n);
}

ts_status node_open(redis_node *n, ts_error *err)
{
    /* An idle socket that the server has closed is replaced now, before it can put a step in doubt. */
    if (n->connection && poll(&(struct pollfd){.fd = n->connection->fd, .events = POLLRDHUP}, 1, 0) > 0)
        node_close(n);
    if (!n->connection) {
        n->unsent.size = 0;
        n->dials++;
        dial(n);
    }
    return n->connection ? TS_OK : error_copy(err, &n->failure);
}
