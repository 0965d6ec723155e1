#include "sync/redis/cluster.h"

#include "mapping/base/lock.h"

/* Every node that has answered or been announced, so a new thread gets in when the URL's node is dead. */
struct known_nodes {
    pthread_mutex_t lock;
    GPtrArray *nodes; /* never opened; empty until Redis has been reached */
};

static redis_node *find_node(const redis *r, GPtrArray *nodes, const char *host, int port)
{
    for (size_t i = 0; i < nodes->len; i++) {
        redis_node *n = nodes->pdata[i];
        if (n->port == port && g_str_equal(n->host, host))
            return n;
    }
    g_ptr_array_add(nodes, node_new(&r->settings, r->observer, host, port));
    return nodes->pdata[nodes->len - 1];
}

/* Returns whether `from` has any. */
static bool share_nodes(const redis *r, const GPtrArray *from, GPtrArray *to)
{
    HOLD_LOCK(&r->known->lock);
    for (size_t i = 0; i < from->len; i++) {
        const redis_node *n = from->pdata[i];
        find_node(r, to, n->host, n->port);
    }
    return from->len > 0;
}

static struct known_nodes *new_known(void)
{
    struct known_nodes *known = g_atomic_rc_box_new0(struct known_nodes);
    pthread_mutex_init(&known->lock, NULL);
    known->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    return known;
}

static void clear_known(void *data)
{
    struct known_nodes *known = data;
    pthread_mutex_destroy(&known->lock);
    g_ptr_array_unref(known->nodes);
}

ts_status redis_new(const redis_config *c, const redis *parent, const observer *o, redis **out, ts_error *err)
{
    g_autoptr(redis) r = g_new(redis, 1);
    *out = NULL;
    *r = (redis){c, o, .known = parent ? g_atomic_rc_box_acquire(parent->known) : new_known(),
                 .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free)};
    TRY(redis_settings_read(c, &r->settings, err));
    find_node(r, r->nodes, r->settings.host, r->settings.port);
    *out = g_steal_pointer(&r);
    return TS_OK;
}

void redis_free(redis *r)
{
    if (!r)
        return;
    g_ptr_array_unref(r->nodes);
    g_atomic_rc_box_release_full(r->known, clear_known);
    g_free(r->owners);
    redis_settings_free(&r->settings);
    g_free(r);
}

redis_node *cluster_owner(const redis *r, unsigned slot)
{
    return r->owners && r->owners[slot] ? r->owners[slot] : r->nodes->pdata[0];
}

static void set_owner(redis *r, long long first, long long last, redis_node *owner)
{
    if (!r->owners)
        r->owners = g_new0(redis_node *, SLOT_COUNT);
    for (long long slot = MAX(first, 0); slot <= last && slot < SLOT_COUNT; slot++)
        r->owners[slot] = owner;
}

/* A node that does not know its own address announces none: it is then on the host that was asked. */
static redis_node *announced_node(redis *r, const redis_node *asked, const char *host, long long port)
{
    if (port <= 0 || port > UINT16_MAX)
        return NULL;
    return find_node(r, r->nodes, host && *host && *host != '?' ? host : asked->host, (int)port);
}

/* Each range is: first slot, last slot, the master, its replicas. */
static void take_slots(redis *r, const redis_node *asked, const redisReply *ranges)
{
    for (size_t i = 0; i < ranges->elements; i++) {
        const redisReply *range = ranges->element[i];
        for (size_t at = 2; at < range->elements && range->element[at]->elements >= 2; at++) {
            redisReply **address = range->element[at]->element;
            redis_node *n = announced_node(r, asked, address[0]->str, address[1]->integer);
            if (n && at == 2)
                set_owner(r, range->element[0]->integer, range->element[1]->integer, n);
        }
    }
}

/* A single server answers with an error, which has no ranges. So does a cluster that denies the command,
 * whose slots are then learnt one MOVED at a time. */
static ts_status ask_for_slots(redis *r, redis_node *n, ts_error *err)
{
    g_auto(arena) memory = {0};
    const redisReply *ranges = NULL;
    TRY(node_open(n, err));
    node_put_words(n, "CLUSTER", "SLOTS", NULL);
    TRY(node_read(n, &memory, &ranges, err));
    take_slots(r, n, ranges);
    share_nodes(r, r->nodes, r->known->nodes);
    return TS_OK;
}

/* Asks a different node each time, since one that is cut off from the rest would keep giving its old map. */
static ts_status map_slots(redis *r, remedy *fix, ts_error *err)
{
    const bool was_reached = share_nodes(r, r->known->nodes, r->nodes);
    ts_status status = TS_ERR_UNAVAILABLE;
    for (size_t tries = r->nodes->len; tries && status == TS_ERR_UNAVAILABLE; tries--)
        status = ask_for_slots(r, r->nodes->pdata[r->next_to_ask++ % r->nodes->len], err);
    const redis_node *first = r->nodes->pdata[0];
    const bool is_absent = !was_reached && status != TS_OK && first->dial_failed;
    *fix = status == TS_ERR_UNAVAILABLE && !is_absent ? REMEDY_WAIT : REMEDY_NONE;
    r->is_mapped = status == TS_OK;
    return status;
}

ts_status cluster_persist(redis *r, redis_round round, void *context, ts_error *err)
{
    retry attempts = {0};
    for (;;) {
        remedy fix = REMEDY_NONE;
        ts_status status = r->is_mapped ? TS_OK : map_slots(r, &fix, err);
        if (status == TS_OK)
            status = round(r, context, &fix, err);
        int64_t pause_ms = 0;
        if (status != TS_ERR_UNAVAILABLE || fix == REMEDY_NONE)
            return status;
        r->is_mapped = false;
        if (!retry_again(&attempts, retry_patience_ms(), &pause_ms))
            return status;
        if (attempts.failures > 1)
            TRY(observer_sleep(r->observer, pause_ms, err));
    }
}

/* "MOVED 3999 127.0.0.1:6381"; an IPv6 address has colons of its own. */
redis_node *cluster_redirection(redis *r, const redis_node *n, const redisReply *reply)
{
    const char *space = strrchr(reply->str, ' '), *colon = strrchr(reply->str, ':');
    if (!space || !colon || colon < space)
        return NULL;
    g_autofree char *host = g_strndup(space + 1, (size_t)(colon - space - 1));
    return announced_node(r, n, host, g_ascii_strtoll(colon + 1, NULL, 10));
}

ts_status cluster_read(redis *r, redis_node *n, arena *memory, const redisReply **reply, remedy *fix,
                       ts_error *err)
{
    *reply = NULL;
    *fix = REMEDY_WAIT;
    TRY(node_read(n, memory, reply, err));
    if ((*reply)->type != REDIS_REPLY_ERROR)
        return TS_OK;
    *fix = replies_explain(*reply, &r->settings, err);
    if (*fix == REMEDY_RECONNECT) {
        n->failure = *err;
        node_close(n);
    } else if (*fix == REMEDY_MOVED) {
        const int64_t slot = g_ascii_strtoll(strstr((*reply)->str, "MOVED ") + strlen("MOVED "), NULL, 10);
        set_owner(r, slot, slot, cluster_redirection(r, n, *reply));
    }
    return err->status;
}
