/* The connection to Redis, be it one server or a cluster: callers cannot tell. Use one from one thread at a
 * time. */
#pragma once

#include <hiredis/hiredis.h>

#include "mapping/base/vector.h"
#include "mapping/config/config.h"
#include "sync/base/observer.h"

typedef struct redis redis;

/* Borrows `c` and `o`. Reads the settings, with TAGSYNC_REDIS_URL and the secrets, but connects on first use,
 * and only then fails for want of a secret. With a `parent`, for another thread, it shares what that has
 * learnt of the cluster's nodes, so it gets in even when the node in the URL has died. The parent may be in
 * use, and may be freed first. */
ts_status redis_new(const redis_config *c, const redis *parent, const observer *o, redis **out,
                    ts_error *err);
void redis_free(redis *r); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(redis, redis_free)
/* For messages: no secret is in it. */
const char *redis_address(const redis *r);
/* How often it has connected, to any node. */
uint64_t redis_dials(const redis *r);

/* For one command, after its key. Some hosts take under 4,000 in all, and Lua cannot unpack 8,000. It is
 * even, so that fields stay with their values. */
enum { REDIS_MAX_ARGUMENTS = 3990 };

/* Commands to be sent together, then their replies. A zeroed one is empty and ready. */
typedef struct {
    buffer wire; /* every argument as a RESP bulk string */
    VECTOR(struct queued_command) list;
    arena *replies; /* during redis_run */
} redis_commands;

/* Starts a command, which goes to the node that owns `key`. Returns its index. Arguments are copied. */
size_t redis_command(redis_commands *q, const char *name, const char *key);
/* Starts a command that takes no key, such as TIME, for the node that owns `near_key`. */
size_t redis_keyless(redis_commands *q, const char *name, const char *near_key);
/* Starts a Lua script with one key, a hash; its arguments follow. It may write even when Redis is out of
 * memory. */
size_t redis_script(redis_commands *q, const char *body, const char *key);
/* Each adds an argument to the last command. */
void redis_arg(redis_commands *q, str argument);
void redis_arg_text(redis_commands *q, const char *argument);
void redis_arg_number(redis_commands *q, int64_t argument);
/* Never an error reply. */
const redisReply *redis_reply(const redis_commands *q, size_t index);
void redis_commands_clear(redis_commands *q); /* for reuse */
void redis_commands_free(redis_commands *q);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(redis_commands, redis_commands_free)

/* A string reply's bytes; empty for nil. */
static inline str reply_str(const redisReply *reply)
{
    return (str){reply->str, reply->len};
}

/* Pipelines the commands; those for one slot run in order. After a lost connection or a redirection any may
 * be sent again, so each must be repeatable. Rides out a restart or failover of some seconds, but fails
 * within a second on a server that it has never reached. An error reply fails the call: TS_ERR_UNAVAILABLE
 * when Redis is down or out of memory, else TS_ERR_REFUSED. The replies are kept in `memory`. */
ts_status redis_run(redis *r, redis_commands *q, arena *memory, ts_error *err);

typedef struct {
    const char *key, *field; /* of a hash */
    str expected;            /* empty: the field must not exist */
    /* Must work when Redis is out of memory. Each command then has one key. */
    bool even_when_full;
} redis_guard;

/* Runs the commands, all on the guard's slot, as one atomic step if the guard holds. They have no replies.
 * `*committed` false means that the step may or may not have run: the guard failed, or the reply was lost.
 * So a step changes its guard, and a caller that gets false reads again and sees what is left to do. */
ts_status redis_run_if(redis *r, const redis_guard *guard, redis_commands *q, bool *committed, ts_error *err);

/* From INFO, over every master. */
typedef struct {
    uint64_t run_id;                /* a hash that changes when any master restarts or is replaced */
    bool is_anonymous;              /* unless this is set: a proxy hides which process answers */
    uint64_t used_bytes, max_bytes; /* max_bytes is 0 for no limit */
    char evicts[32];                /* the policy if it can drop keys that have no expiry, else empty */
    bool is_durable;                /* every master has an append-only file or a replica */
    bool is_newly_promoted;         /* a master that has neither was lately a replica */
    uint64_t oldest_version;        /* major */
    bool is_cluster;
} redis_health;

ts_status redis_inspect(redis *r, redis_health *out, ts_error *err);
/* Refuses a Redis that evicts, is older than 6, or is not durable unless `volatile` is set. */
ts_status redis_check_safe(redis *r, redis_health *out, ts_error *err);
