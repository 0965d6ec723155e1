/* TLS on a hiredis connection, in builds whose hiredis has it. Private to this folder. */
#pragma once

#include <hiredis/hiredis.h>

#include "sync/redis/settings.h"

/* TS_ERR_CONFIG, with the ways out, if the settings ask for TLS and this build has none. */
ts_status redis_tls_check(const redis_settings *s, ts_error *err);
/* Shakes hands with the node at `host`, and verifies its certificate and name. TS_ERR_REFUSED if they are
 * wrong. */
ts_status redis_tls_start(redisContext *connection, const redis_settings *s, const char *host, ts_error *err);
