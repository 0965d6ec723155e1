/* Where Redis is and how to get in, from the configuration and the environment. Private to this folder. */
#pragma once

#include "mapping/config/connections.h"
#include "sync/base/credentials.h"

typedef struct {
    char *host; /* or the path of a Unix socket */
    int port;   /* 0 for a Unix socket */
    int database;
    bool uses_tls;
    tls_files tls;
    char *user, *password; /* NULL when not given */
    char *address;         /* for messages */
    ts_error unusable;     /* a secret or certificate is missing, which matters only to those who connect */
} redis_settings;

/* `out` starts zeroed. Free it either way. */
ts_status redis_settings_read(const redis_config *c, redis_settings *out, ts_error *err);
void redis_settings_free(redis_settings *s);
