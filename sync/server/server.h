/* The REST API and the web page, as a thin layer on the calls that the command line makes. */
#pragma once

#include "sync/run/local.h"
#include "sync/run/sync.h"
#include "sync/server/guard.h"

#define SERVER_DEFAULT_ADDRESS "127.0.0.1:8750"

/* Everything is borrowed for the life of the server. */
typedef struct {
    const char *config_path;
    const char *address; /* HOST:PORT; port 0 takes a free one */
    guard_options guard;
    int64_t timeout_us;      /* for a client to send a request, or to take the next part of a reply */
    int64_t work_timeout_us; /* for the work behind one reply */
    uint64_t cache_bytes;    /* 0 for no cache */
    size_t max_body_bytes, max_connections;
    sync_options sync;          /* the clock for posted batches and for watching */
    bool watches;               /* also runs the sync */
    const local_options *local; /* NULL to use the servers */
    void (*on_round)(void *context, const sync_summary *summary);
    void *context;
    const observer *observer;
} server_options;

typedef struct server server;

/* Answers requests from now on. Refuses, before it binds, an address that the guard does not allow. */
ts_status server_start(const server_options *options, server **out, ts_error *err);
/* Such as "http://127.0.0.1:8750/". */
const char *server_url(const server *s);
/* Enforces the time limits until the observer asks to stop, which is TS_OK, or the watching sync fails. */
ts_status server_run(server *s, ts_error *err);
/* Stops the work in progress and waits for it. Accepts NULL. */
void server_free(server *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(server, server_free)
