/* The store in Redis. A hash is the key NAME:{PARTITION}:HASH, with "meta" for the root, so that every atomic
 * change stays on one node of a cluster. */
#include "sync/redis/redis.h"
#include "sync/redis/resp.h"
#include "sync/store/backend.h"

typedef struct {
    store base;
    const config *config;
    redis *connection;
    redis_commands commands;
} redis_store;

typedef struct {
    char text[400];
} redis_key;

/* ARGV: as for ops_put, then the put_condition. */
static const char PUT[] =
    "local old = redis.call('HGET', KEYS[1], ARGV[1]) or ''\n"
    "if ARGV[4] ~= '' and redis.call('HEXISTS', KEYS[1], ARGV[4]) == 0 or ARGV[5] == '1' and old ~= ARGV[3]\n"
    "  or ARGV[5] == '2' and old ~= '' and tonumber(old:match('%S+')) >= tonumber(ARGV[2]:match('%S+'))\n"
    "then return old end\n"
    "if ARGV[2] == '' then redis.call('HDEL', KEYS[1], ARGV[1])\n"
    "else redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end\n"
    "return old\n";
G_STATIC_ASSERT(PUT_IF_EQUAL == 1 && PUT_IF_GREATER == 2);

static void name_key(redis_key *key, const store *s, hash_id hash)
{
    char digits[DECIMAL_MAX_BYTES]; /* printf would show in a pass over every partition */
    const str scope = hash.partition == ROOT ? STR("meta") : resp_decimal(digits, hash.partition);
    char *at = stpcpy(stpcpy(str_put(stpcpy(stpcpy(key->text, s->name), ":{"), scope), "}:"), hash.name);
    if (hash.number)
        *str_put(stpcpy(at, ":"), resp_decimal(digits, (int64_t)hash.number)) = '\0';
}

/* An operation with too many arguments for one command is repeated on slices of them. */
static size_t slices_of(const operation *op)
{
    return op->count ? (op->count - 1) / REDIS_MAX_ARGUMENTS + 1 : 1;
}

static void add_slice(redis_commands *q, const operation *op, const char *key, const str *arguments,
                      size_t count)
{
    static const char *const NAMES[] = {
        [OP_GET] = "HMGET",   [OP_GET_ALL] = "HGETALL", [OP_FIELDS] = "HKEYS", [OP_COUNT] = "HLEN",
        [OP_HAS] = "HEXISTS", [OP_SET] = "HSET",        [OP_DELETE] = "HDEL",  [OP_DROP] = "DEL"};
    if (op->kind == OP_TIME)
        redis_keyless(q, "TIME", key);
    else if (op->kind == OP_PUT)
        redis_script(q, PUT, key);
    else
        redis_command(q, op->kind == OP_GET && op->count == 1 ? "HGET" : NAMES[op->kind], key);
    for (size_t i = 0; i < count; i++)
        redis_arg(q, arguments[i]);
    if (op->kind == OP_PUT)
        redis_arg_number(q, op->when);
}

static redis_commands *to_commands(redis_store *r, const operations *ops)
{
    redis_commands_clear(&r->commands);
    for (const operation *op = ops->list.items; op < ops->list.items + ops->list.count; op++) {
        redis_key key;
        name_key(&key, &r->base, op->hash);
        for (size_t i = 0, at = 0; i < slices_of(op); i++, at += REDIS_MAX_ARGUMENTS)
            add_slice(&r->commands, op, key.text, op->count ? &ops->arguments.items[op->first + at] : NULL,
                      MIN(op->count - at, REDIS_MAX_ARGUMENTS));
    }
    return &r->commands;
}

/* From the commands that start at `first`. */
static void take_reply(operation *op, const redis_commands *q, size_t first, arena *memory)
{
    const redisReply *reply = redis_reply(q, first);
    const bool is_array = reply->type == REDIS_REPLY_ARRAY;
    const size_t end = first + (is_array ? slices_of(op) : 0);
    size_t room = !is_array;
    for (size_t i = first; i < end; i++)
        room += redis_reply(q, i)->elements;
    str *values = ARENA_NEW(memory, str, room);
    op->values = values;
    op->value_count = room;
    if (!is_array)
        *values = reply_str(reply);
    for (size_t i = first; i < end; i++)
        for (size_t j = 0; j < redis_reply(q, i)->elements; j++)
            *values++ = reply_str(redis_reply(q, i)->element[j]);
    op->number = op->kind == OP_TIME && room == 2
                     ? decimal_value(op->values[0], 0) * SECOND_US + decimal_value(op->values[1], 0)
                     : reply->integer;
}

static ts_status run(store *s, operations *ops, ts_error *err)
{
    redis_store *r = (redis_store *)s;
    redis_commands *q = to_commands(r, ops);
    TRY(redis_run(r->connection, q, &ops->memory, err));
    s->dials = redis_dials(r->connection);
    for (size_t i = 0, first = 0; i < ops->list.count; first += slices_of(&ops->list.items[i++]))
        take_reply(&ops->list.items[i], q, first, &ops->memory);
    return TS_OK;
}

static ts_status run_if(store *s, const store_guard *guard, operations *ops, bool *committed, ts_error *err)
{
    redis_store *r = (redis_store *)s;
    redis_key key;
    name_key(&key, s, guard->hash);
    return redis_run_if(r->connection,
                        &(redis_guard){key.text, guard->field, guard->expected, guard->even_when_full},
                        to_commands(r, ops), committed, err);
}

static ts_status inspect(store *s, bool must_be_safe, store_health *out, ts_error *err)
{
    redis_health health;
    TRY((must_be_safe ? redis_check_safe : redis_inspect)(((redis_store *)s)->connection, &health, err));
    s->dials = redis_dials(((redis_store *)s)->connection);
    *out = (store_health){(int64_t)(health.run_id >> 1), health.is_anonymous, health.used_bytes,
                          health.max_bytes, health.is_cluster};
    return TS_OK;
}

static void free_store(store *s)
{
    redis_free(((redis_store *)s)->connection);
    redis_commands_free(&((redis_store *)s)->commands);
    g_free(s);
}

static ts_status open_store(const backend *calls, const config *c, const redis *parent, const observer *o,
                            store **out, ts_error *err)
{
    redis *connection = NULL;
    TRY(redis_new(&c->redis, parent, o, &connection, err));
    redis_store *r = g_new(redis_store, 1);
    *r = (redis_store){
        {calls, c->name, redis_address(connection), .observer = o}, c, .connection = connection};
    *out = &r->base;
    return TS_OK;
}

static ts_status clone_store(const store *parent, const observer *o, store **out, ts_error *err)
{
    const redis_store *r = (const redis_store *)parent;
    return open_store(parent->backend, r->config, r->connection, o, out, err);
}

ts_status store_open_redis(const config *c, const observer *o, store **out, ts_error *err)
{
    static const backend CALLS = {run, run_if, inspect, clone_store, free_store};
    return open_store(&CALLS, c, NULL, o, out, err);
}
