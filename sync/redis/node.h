/* One socket to one Redis server. Private to this folder.
 *
 * Putting never fails: a failure closes the socket, later puts do nothing, and the next node_read reports it.
 * So a caller opens, puts what it has, and checks only the replies. */
#pragma once

#include <hiredis/hiredis.h>

#include "mapping/base/arena.h"
#include "sync/base/observer.h"
#include "sync/redis/resp.h"
#include "sync/redis/tls.h"

typedef struct {
    char *host;
    int port;
    const redis_settings *settings;
    const observer *observer;
    redisContext *connection; /* NULL when closed */
    tls_session *tls;         /* NULL unless it is open with TLS */
    buffer unsent;
    ts_error failure; /* why it was last closed */
    uint64_t dials;
    bool has_answered; /* since it was last opened */
    bool dial_failed;  /* nothing accepted the last attempt to connect */
} redis_node;

/* Copies the host and borrows the rest. Starts closed. */
redis_node *node_new(const redis_settings *s, const observer *o, const char *host, int port);
void node_free(redis_node *n);
/* Connects, logs in and selects the database, unless the socket is open and sound. No reply may be
 * outstanding. */
ts_status node_open(redis_node *n, ts_error *err);
void node_close(redis_node *n);

void node_put(redis_node *n, str wire);
void node_put_header(redis_node *n, size_t argument_count);
void node_put_string(redis_node *n, str argument);
/* A whole command. */
void node_put_words(redis_node *n, const char *first, ...) G_GNUC_NULL_TERMINATED;
void node_flush(redis_node *n);
/* Flushes, then waits for the next reply, which may be an error reply. */
ts_status node_read(redis_node *n, arena *memory, const redisReply **reply, ts_error *err);

/* From now on the reader allocates from the arena in its `privdata`, and replies are never freed singly. */
void replies_use_arena(redisReader *reader);

typedef enum {
    REMEDY_NONE,      /* asking again will not help */
    REMEDY_WAIT,      /* the node is busy for a moment */
    REMEDY_RECONNECT, /* the node is no longer the master */
    REMEDY_MOVED,     /* the slot has another owner */
    REMEDY_ASK        /* this key has gone ahead of its slot */
} remedy;

/* Describes an error reply in `err`. */
remedy replies_explain(const redisReply *reply, const redis_settings *s, ts_error *err);
