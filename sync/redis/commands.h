/* What is inside a redis_commands. Private to this folder. */
#pragma once

#include "sync/redis/node.h"
#include "sync/redis/redis.h"

enum { SLOT_COUNT = 16384 };

/* How a script starts. A full Redis judges a script by its first write, and always allows a deletion; no hash
 * has this field. The flag that Redis 7 has for this is unknown to Redis 6. */
#define EVEN_WHEN_FULL "redis.call('HDEL', KEYS[1], '\\0')\n"

typedef struct queued_command {
    size_t start, end; /* of its arguments in `wire`, name first; the "*N" line is added on sending */
    size_t key_start;  /* of the argument that is its key, if it has one */
    size_t argument_count;
    unsigned slot;
    const redisReply *reply; /* NULL until it has a good one */
    redis_node *asked;       /* where an ASK sent it, or NULL */
    redis_node *sent_to;     /* in this round, or NULL */
} command;

/* The cluster's hash slot for a key, going by its {hash tag} if it has one. */
unsigned key_slot(const char *key);

static inline str commands_wire(const redis_commands *q, size_t start, size_t end)
{
    return (str){q->wire.data + start, end - start};
}

/* Queues one command on the node. */
void commands_put(const redis_commands *q, const command *c, redis_node *node);
