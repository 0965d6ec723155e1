/* TLS for one connection to Redis. It touches no socket: the node carries the bytes both ways, so waiting,
 * stopping and SIGPIPE are the same as without TLS, and any hiredis will do. Private to this folder. */
#pragma once

#include "mapping/base/buffer.h"
#include "sync/redis/settings.h"

typedef struct tls_session tls_session;

/* For the node at `host`. Borrows the settings. */
ts_status tls_new(const redis_settings *s, const char *host, tls_session **out, ts_error *err);
void tls_free(tls_session *t);

/* Takes bytes that the node has sent. */
void tls_receive(tls_session *t, str sealed);
/* The bytes that are now to be sent to it. They last until the next call. */
str tls_outgoing(tls_session *t);

/* Goes on with the handshake as far as the bytes received allow. TS_ERR_REFUSED if the node's certificate or
 * name is wrong. */
ts_status tls_shake_hands(tls_session *t, bool *is_done, ts_error *err);
/* These two give NULL, or else what went wrong. */
const char *tls_seal(tls_session *t, str plain);
/* `*size` is the room at `plain`, and becomes what was put there: 0 until more is received. */
const char *tls_unseal(tls_session *t, char *plain, size_t *size);
