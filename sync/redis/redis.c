/* Pipelines commands to the nodes that own their slots.
 *
 * A slot's commands take effect in order: in one round they all go to one node, and once one fails, the
 * replies of those behind it are dropped so that they run again after it. */
#include "sync/redis/cluster.h"

const char *redis_address(const redis *r)
{
    return r->settings.address;
}

typedef struct {
    uint64_t words[SLOT_COUNT / 64];
} slot_set;

static bool has_slot(const slot_set *set, unsigned slot)
{
    return set->words[slot / 64] >> slot % 64 & 1;
}

static void add_slot(slot_set *set, unsigned slot)
{
    set->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

/* Sends every command that has no reply yet, except that one with an ASK goes alone for its slot. Returns how
 * many were held back. */
static size_t send_round(redis *r, redis_commands *q)
{
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    slot_set begun = {0}, held = {0};
    size_t held_count = 0;
    for (size_t i = 0; i < q->list.count; i++) {
        command *c = &q->list.items[i];
        c->sent_to = NULL;
        if (c->reply)
            continue;
        const bool waits = has_slot(&held, c->slot) || (c->asked && has_slot(&begun, c->slot));
        add_slot(c->asked ? &held : &begun, c->slot);
        if (waits) {
            held_count++;
            continue;
        }
        c->sent_to = c->asked ? c->asked : cluster_owner(r, c->slot);
        if (!g_ptr_array_find(used, c->sent_to, NULL)) {
            ts_error reported_on_reading;
            g_ptr_array_add(used, c->sent_to);
            node_open(c->sent_to, &reported_on_reading);
        }
        if (c->asked)
            node_put_words(c->sent_to, "ASKING", NULL);
        commands_put(q, c, c->sent_to);
    }
    for (size_t i = 0; i < used->len; i++)
        node_flush(used->pdata[i]);
    return held_count;
}

static ts_status read_reply(redis *r, redis_commands *q, command *c, remedy *fix, ts_error *err)
{
    const redisReply *reply = NULL;
    const bool was_asked = g_steal_pointer(&c->asked) != NULL;
    if (was_asked)
        node_read(c->sent_to, q->replies, &reply, err); /* a failure here repeats below */
    const ts_status status = cluster_read(r, c->sent_to, q->replies, &reply, fix, err);
    if (status == TS_OK)
        c->reply = reply;
    else if (*fix == REMEDY_ASK && !was_asked)
        c->asked = cluster_redirection(r, c->sent_to, reply);
    return c->asked ? TS_OK : status;
}

/* Reads every reply even after a failure, so that the sockets stay in step. A failure that no retry can mend
 * outranks the others. `*follows_ask` says that another round can go ahead at once. */
static ts_status read_round(redis *r, redis_commands *q, bool *follows_ask, remedy *fix, ts_error *err)
{
    slot_set failed = {0};
    ts_status worst = TS_OK;
    for (size_t i = 0; i < q->list.count; i++) {
        command *c = &q->list.items[i];
        if (!c->sent_to)
            continue;
        ts_error problem;
        remedy its_fix = REMEDY_NONE;
        const ts_status status = read_reply(r, q, c, &its_fix, &problem);
        if (has_slot(&failed, c->slot))
            c->reply = NULL;
        else if (!c->reply)
            add_slot(&failed, c->slot);
        *follows_ask |= c->asked != NULL;
        if (status != TS_OK && (worst == TS_OK || (its_fix == REMEDY_NONE && *fix != REMEDY_NONE))) {
            worst = status;
            *fix = its_fix;
            *err = problem;
        }
    }
    return worst;
}

static ts_status run_round(redis *r, void *context, remedy *fix, ts_error *err)
{
    for (bool has_more = true; has_more;) {
        has_more = send_round(r, context) > 0;
        TRY(read_round(r, context, &has_more, fix, err));
    }
    return TS_OK;
}

ts_status redis_run(redis *r, redis_commands *q, arena *memory, ts_error *err)
{
    q->replies = memory;
    for (size_t i = 0; i < q->list.count; i++) {
        q->list.items[i].reply = NULL;
        q->list.items[i].asked = NULL;
    }
    return q->list.count ? cluster_persist(r, run_round, q, err) : TS_OK;
}

uint64_t redis_dials(const redis *r)
{
    uint64_t dials = 0;
    for (size_t i = 0; i < r->nodes->len; i++)
        dials += ((const redis_node *)g_ptr_array_index(r->nodes, i))->dials;
    return dials;
}
