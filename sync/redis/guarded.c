/* Atomic steps that run only if a guard holds.
 *
 * The usual way is WATCH, a check, then MULTI and EXEC, which costs Redis no copy of the arguments. A full
 * Redis refuses everything inside MULTI, so steps that must work then are one script instead.
 *
 * Neither follows an ASK: while a slot moves, its keys span two nodes and no step is atomic, so both wait. */
#include "sync/redis/cluster.h"

/* ARGV: the guard's field and value, then each command as its argument count and its arguments. Lua cannot
 * unpack 8,000 values, so a long command is repeated on slices of even size, to keep pairs together. */
static const char SCRIPT[] =
    "#!lua flags=allow-oom\n"
    "if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end\n"
    "local at = 3\n"
    "while at <= #ARGV do\n"
    "  local from, last = at + 3, at + ARGV[at]\n"
    "  if last - at <= 4002 then redis.call(unpack(ARGV, at + 1, last)) else\n"
    "    for i = from, last, 4000 do\n"
    "      redis.call(ARGV[at + 1], ARGV[at + 2], unpack(ARGV, i, math.min(i + 3999, last)))\n"
    "    end\n"
    "  end\n"
    "  at = last + 1\n"
    "end\n"
    "return 1\n";

typedef struct {
    const redis_guard *guard;
    const redis_commands *commands;
    redis_node *node;
    arena replies;
    bool committed;
} step;

/* Reads `count` replies and gives the last. On an error reply the socket is closed, which drops the replies
 * behind it and any WATCH or MULTI. `*last` is NULL if it was the connection that failed. */
static ts_status read_last(redis *r, step *s, size_t count, const redisReply **last, remedy *fix,
                           ts_error *err)
{
    ts_status status = TS_OK;
    for (size_t i = 0; i < count && status == TS_OK; i++)
        status = cluster_read(r, s->node, &s->replies, last, fix, err);
    if (status != TS_OK)
        node_close(s->node);
    return status;
}

/* Once the step has been sent, a lost connection leaves it in doubt, which is the caller's to resolve.
 * The caller tries again, so patience is counted here: a step that is always lost must fail in the end. */
static ts_status read_outcome(redis *r, step *s, size_t count, remedy *fix, ts_error *err)
{
    const redisReply *outcome = NULL;
    const ts_status status = read_last(r, s, count, &outcome, fix, err);
    if (!outcome) {
        int64_t pause_ms = 0;
        r->is_mapped = false;
        *fix = REMEDY_NONE;
        if (status == TS_ERR_UNAVAILABLE && retry_again(&r->doubts, retry_patience_ms(), &pause_ms))
            return observer_sleep(r->observer, pause_ms, err);
    }
    r->doubts = (retry){0};
    if (!outcome)
        return status;
    TRY(status);
    for (size_t i = 0; i < outcome->elements; i++)
        if (outcome->element[i]->type == REDIS_REPLY_ERROR) {
            replies_explain(outcome->element[i], &r->settings, err);
            *fix = REMEDY_NONE;
            return err->status;
        }
    s->committed = outcome->type == REDIS_REPLY_ARRAY || outcome->integer == 1;
    return TS_OK;
}

static ts_status run_watched(redis *r, step *s, remedy *fix, ts_error *err)
{
    const redisReply *found = NULL;
    node_put_words(s->node, "WATCH", s->guard->key, NULL);
    node_put_words(s->node, "HGET", s->guard->key, s->guard->field, NULL);
    TRY(read_last(r, s, 2, &found, fix, err));
    if (!str_equal(reply_str(found), s->guard->expected)) {
        node_put_words(s->node, "UNWATCH", NULL);
        return read_last(r, s, 1, &found, fix, err);
    }
    /* Were MULTI refused, as an ACL can have it, commands sent behind it would run one by one. */
    node_put_words(s->node, "MULTI", NULL);
    TRY(read_last(r, s, 1, &found, fix, err));
    const size_t count = s->commands->list.count;
    for (size_t i = 0; i < count; i++)
        commands_put(s->commands, &s->commands->list.items[i], s->node);
    node_put_words(s->node, "EXEC", NULL);
    return read_outcome(r, s, count + 1, fix, err);
}

static void put_number(redis_node *n, size_t number)
{
    char text[DECIMAL_MAX_BYTES];
    node_put_string(n, resp_decimal(text, (int64_t)number));
}

/* Every key is declared, so that a cluster refuses the script whole when one of them has moved. */
static ts_status run_scripted(redis *r, step *s, remedy *fix, ts_error *err)
{
    const redis_commands *q = s->commands;
    size_t keys = 1, arguments = 2;
    for (size_t i = 0; i < q->list.count; i++) {
        keys += q->list.items[i].key_end > 0;
        arguments += 1 + q->list.items[i].argument_count;
    }
    node_put_header(s->node, 3 + keys + arguments);
    node_put_string(s->node, STR("EVAL"));
    node_put_string(s->node, str_of(SCRIPT));
    put_number(s->node, keys);
    node_put_string(s->node, str_of(s->guard->key));
    for (size_t i = 0; i < q->list.count; i++)
        node_put(s->node, commands_wire(q, q->list.items[i].key_start, q->list.items[i].key_end));
    node_put_string(s->node, str_of(s->guard->field));
    node_put_string(s->node, s->guard->expected);
    for (size_t i = 0; i < q->list.count; i++) {
        const command *c = &q->list.items[i];
        put_number(s->node, c->argument_count);
        node_put(s->node, commands_wire(q, c->start, c->end));
    }
    return read_outcome(r, s, 1, fix, err);
}

static ts_status step_round(redis *r, void *context, remedy *fix, ts_error *err)
{
    step *s = context;
    s->node = cluster_owner(r, key_slot(s->guard->key));
    *fix = REMEDY_WAIT;
    TRY(node_open(s->node, err));
    return s->guard->even_when_full ? run_scripted(r, s, fix, err) : run_watched(r, s, fix, err);
}

ts_status redis_run_if(redis *r, const redis_guard *guard, redis_commands *q, bool *committed, ts_error *err)
{
    step s = {.guard = guard, .commands = q};
    const ts_status status = cluster_persist(r, step_round, &s, err);
    arena_free(&s.replies);
    *committed = s.committed;
    return status;
}
