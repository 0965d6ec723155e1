/* A reply that is sent while it is being made, in bounded memory. One that fails midway never looks complete:
 * the connection ends without the last, empty chunk, which every HTTP client reports as a failure. */
#pragma once

#include "sync/server/request.h"

typedef struct stream stream;

/* Runs on a thread of its own, which has the request's worker, parameters and memory to itself. */
typedef ts_status (*stream_producer)(request *r, stream *out, ts_error *err);

/* Waits for the first bytes, so that a failure before them is an ordinary one. */
ts_status reply_stream(request *r, const char *type, stream_producer produce, ts_error *err);
/* `out` is the stream. Blocks while the client is behind, and fails with TS_ERR_STOPPED once it has gone. */
ts_status stream_write(void *out, str bytes, ts_error *err);
/* Stops the producer and waits for it. Accepts NULL. */
void stream_free(stream *s);
