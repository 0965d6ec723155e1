/* Which node owns each slot. A single server is a cluster of one node that owns them all. Private to this
 * folder. */
#pragma once

#include "sync/base/retry.h"
#include "sync/redis/commands.h"

struct redis {
    const redis_config *config;
    const observer *observer;
    redis_settings settings;
    struct known_nodes *known; /* shared with clones */
    GPtrArray *nodes;          /* never shrinks; the first is the one in the URL */
    redis_node **owners;       /* by slot; NULL for a single server */
    bool is_mapped;            /* false: ask for the slots before the next round */
    size_t next_to_ask;
    retry doubts; /* guarded steps in a row whose outcome was lost */
};

redis_node *cluster_owner(const redis *r, unsigned slot);

/* Calls `round` until it succeeds, with a fresh slot map after each failure. A failed round sets `*fix`. */
typedef ts_status (*redis_round)(redis *r, void *context, remedy *fix, ts_error *err);
ts_status cluster_persist(redis *r, redis_round round, void *context, ts_error *err);

/* The node's next reply. An error reply fails too, and is still given in `*reply`, otherwise NULL. */
ts_status cluster_read(redis *r, redis_node *n, arena *memory, const redisReply **reply, remedy *fix,
                       ts_error *err);
/* The node that a MOVED or an ASK from `n` names; NULL if it names none. */
redis_node *cluster_redirection(redis *r, const redis_node *n, const redisReply *reply);
