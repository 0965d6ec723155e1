/* The library pushes rows and libmicrohttpd pulls bytes, so a thread and a socket pair lie between them. */
#include "sync/server/stream.h"

#include <sys/socket.h>
#include <unistd.h>

enum { CHUNK_BYTES = 64 << 10, READING = 0, WRITING = 1 };

struct stream {
    request *request;
    stream_producer produce;
    int ends[2];
    GThread *thread; /* NULL once it has been joined; only then may `status` and `failure` be read */
    ts_status status;
    ts_error failure;
};

ts_status stream_write(void *out, str bytes, ts_error *err)
{
    const stream *s = out;
    for (size_t sent = 0; sent < bytes.size;) {
        const ssize_t size =
            TEMP_FAILURE_RETRY(send(s->ends[WRITING], bytes.data + sent, bytes.size - sent, MSG_NOSIGNAL));
        if (size < 0)
            return error_set(err, TS_ERR_STOPPED, "the client has gone");
        sent += (size_t)size;
    }
    return TS_OK;
}

static void *run_producer(void *data)
{
    stream *s = data;
    s->status = s->produce(s->request, s, &s->failure);
    shutdown(s->ends[WRITING], SHUT_WR);
    return NULL;
}

static ts_status join(stream *s)
{
    if (s->thread)
        g_thread_join(g_steal_pointer(&s->thread));
    return s->status;
}

static ssize_t pull(void *data, uint64_t position G_GNUC_UNUSED, char *into, size_t room)
{
    stream *s = data;
    request *r = s->request;
    r->deadline->client_until_us = NEVER_US;
    const ssize_t size = TEMP_FAILURE_RETRY(recv(s->ends[READING], into, room, 0));
    r->deadline->client_until_us = g_get_monotonic_time() + r->service->options->timeout_us;
    if (size != 0)
        return size > 0 ? size : MHD_CONTENT_READER_END_WITH_ERROR;
    if (join(s) == TS_OK)
        return MHD_CONTENT_READER_END_OF_STREAM;
    error_prefix(&s->failure, "a download was cut short: ");
    observer_note_error(r->service->options->observer, &s->failure);
    return MHD_CONTENT_READER_END_WITH_ERROR;
}

ts_status reply_stream(request *r, const char *type, stream_producer produce, ts_error *err)
{
    stream initial = {.request = r, .produce = produce};
    if (!r->takes_chunks) {
        r->status = MHD_HTTP_HTTP_VERSION_NOT_SUPPORTED;
        error_describe(err, TS_ERR_REFUSED, "downloads need HTTP/1.1");
        error_cause(err, "in HTTP/1.0 a download that fails midway looks complete");
        error_hint(err, "behind nginx, set proxy_http_version 1.1");
        return TS_ERR_REFUSED;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, initial.ends))
        return error_system(err, "cannot start the download");
    stream *s = r->stream = g_memdup2(&initial, sizeof initial);
    s->thread = g_thread_new("stream", run_producer, s);

    char first = 0;
    if (TEMP_FAILURE_RETRY(recv(s->ends[READING], &first, 1, MSG_PEEK)) == 0 && join(s) != TS_OK)
        return error_copy(err, &s->failure);
    r->response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES, pull, s, NULL);
    MHD_add_response_header(r->response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return TS_OK;
}

void stream_free(stream *s)
{
    if (!s)
        return;
    s->request->worker->stop = true;
    close(s->ends[READING]);
    join(s);
    close(s->ends[WRITING]);
    g_free(s);
}
