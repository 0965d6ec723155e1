#include "sync/redis/node.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "sync/base/retry.h"

enum { DIRECT_SEND_BYTES = 32 * 1024, DEAD_HOST_MS = 20000 };

redis_node *node_new(const redis_settings *s, const observer *o, const char *host, int port)
{
    redis_node *n = g_new0(redis_node, 1);
    *n = (redis_node){.host = g_strdup(host), .port = port, .settings = s, .observer = o};
    return n;
}

void node_close(redis_node *n)
{
    g_clear_pointer(&n->connection, redisFree);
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
    error_hint(&n->failure, "check that it is running, or name another in TAGSYNC_REDIS_URL");
    node_close(n);
}

/* OpenSSL writes with write(), even while reading, and a library must not change how a process handles
 * signals. So SIGPIPE is held back on this thread, and dropped if it came. */
static sigset_t only_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

static bool hold_sigpipe(const redis_node *n)
{
    if (!n->settings->uses_tls)
        return false;
    const sigset_t held = only_sigpipe();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return !sigismember(&before, SIGPIPE);
}

static void release_sigpipe(bool was_held)
{
    if (!was_held)
        return;
    const sigset_t held = only_sigpipe();
    sigtimedwait(&held, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &held, NULL);
}

/* Closes the node if it stays silent, or if a stop is asked for while it does. */
static bool await(redis_node *n, short readiness)
{
    const int64_t start_ms = monotonic_ms();
    struct pollfd socket = {.fd = n->connection->fd, .events = readiness};
    while (poll(&socket, 1, STOP_GRACE_MS) <= 0) {
        const int64_t waited_ms = monotonic_ms() - start_ms;
        if (waited_ms >= STOP_GRACE_MS && observer_check(n->observer, &n->failure) != TS_OK)
            node_close(n);
        else if (waited_ms >= retry_silence_ms())
            fail(n, "read from", "it has stopped answering");
        if (!n->connection)
            return false;
    }
    return true;
}

static void send_with_tls(redis_node *n, str wire)
{
    const bool was_held = hold_sigpipe(n);
    /* In slices, since hiredis copies what it is given and moves the rest down after each write. */
    for (size_t at = 0; at < wire.size && n->connection; at += DIRECT_SEND_BYTES) {
        redisAppendFormattedCommand(n->connection, wire.data + at, MIN(DIRECT_SEND_BYTES, wire.size - at));
        for (int done = 0; !done && n->connection && await(n, POLLOUT);)
            if (redisBufferWrite(n->connection, &done) != REDIS_OK)
                fail(n, "write to", n->connection->errstr);
    }
    release_sigpipe(was_held);
}

static void send_now(redis_node *n, str wire)
{
    if (n->settings->uses_tls) {
        send_with_tls(n, wire);
        return;
    }
    while (wire.size && n->connection) {
        const ssize_t sent = send(n->connection->fd, wire.data, wire.size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            wire = (str){wire.data + sent, wire.size - (size_t)sent};
        else if (errno == EAGAIN || errno == EINTR)
            await(n, POLLOUT);
        else
            fail(n, "write to", g_strerror(errno));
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

static void receive(redis_node *n)
{
    if (!await(n, POLLIN))
        return;
    const bool was_held = hold_sigpipe(n);
    if (redisBufferRead(n->connection) != REDIS_OK)
        fail(n, "read from", n->connection->errstr);
    release_sigpipe(was_held);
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
    if (s->uses_tls) {
        const bool was_held = hold_sigpipe(n);
        const ts_status status = redis_tls_start(n->connection, s, n->host, err);
        release_sigpipe(was_held);
        TRY(status);
    }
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
    if (n->failure.status != TS_OK || redis_tls_check(n->settings, &n->failure) != TS_OK)
        return;
    const struct timeval limit = {.tv_sec = CONNECT_TIMEOUT_MS / 1000};
    n->connection = n->port ? redisConnectWithTimeout(n->host, n->port, limit)
                            : redisConnectUnixWithTimeout(n->host, limit);
    n->dial_failed =
        !n->connection || n->connection->err || redisSetTimeout(n->connection, limit) != REDIS_OK;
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
    if (log_in(n, &n->failure) != TS_OK)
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
