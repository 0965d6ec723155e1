/* Atomic steps that run only if a guard holds.
 *
 * The usual way is WATCH, a check, then MULTI and EXEC, which costs Redis no copy of the arguments. A full
 * Redis refuses everything inside MULTI, so steps that must work then are one script instead.
 *
 * Neither follows an ASK: while a slot moves, its keys span two nodes and no step is atomic, so both wait. */
#include "mapping/base/text_table.h"
#include "sync/redis/cluster.h"

/* ARGV: the guard's field and value, then the commands as one list in MessagePack, which no limit on the
 * number of arguments can refuse. */
static const char SCRIPT[] =
    EVEN_WHEN_FULL "if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end\n"
                   "for _, words in ipairs(cmsgpack.unpack(ARGV[3])) do redis.call(unpack(words)) end\n"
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

static void pack_size(buffer *out, uint8_t kind, size_t size)
{
    const uint32_t big_endian = GUINT32_TO_BE((uint32_t)size);
    buffer_add_byte(out, (char)kind);
    buffer_add(out, &big_endian, sizeof big_endian);
}

static void pack_commands(buffer *out, const redis_commands *q)
{
    enum { STRING = 0xDB, LIST = 0xDD };
    pack_size(out, LIST, q->list.count);
    for (const command *c = q->list.items; c < q->list.items + q->list.count; c++) {
        pack_size(out, LIST, c->argument_count);
        for (const char *at = q->wire.data + c->start; at < q->wire.data + c->end;) {
            const str word = resp_take_string(&at);
            pack_size(out, STRING, word.size);
            buffer_add_str(out, word);
        }
    }
}

/* Every key is declared, so that a cluster refuses the script whole when one of them has moved. */
static ts_status run_scripted(redis *r, step *s, remedy *fix, ts_error *err)
{
    const redis_commands *q = s->commands;
    g_auto(text_table) keys = {0};
    g_auto(buffer) packed = {0};
    text_table_add(&keys, str_of(s->guard->key));
    for (const command *c = q->list.items; c < q->list.items + q->list.count; c++)
        text_table_add(&keys, resp_take_string(&(const char *){q->wire.data + c->key_start}));
    pack_commands(&packed, q);

    char digits[DECIMAL_MAX_BYTES];
    node_put_header(s->node, 3 + keys.count + 3);
    node_put_string(s->node, STR("EVAL"));
    node_put_string(s->node, str_of(SCRIPT));
    node_put_string(s->node, resp_decimal(digits, (int64_t)keys.count));
    for (size_t i = 0; i < keys.count; i++)
        node_put_string(s->node, keys.texts[i]);
    node_put_string(s->node, str_of(s->guard->field));
    node_put_string(s->node, s->guard->expected);
    node_put_string(s->node, buffer_str(&packed));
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
