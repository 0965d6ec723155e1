/* Whether Redis can be trusted with the only copy of the timelines. Reads INFO, since hosts often block
 * CONFIG. */
#include "mapping/base/hash.h"
#include "sync/redis/cluster.h"

enum { OLDEST_VERSION = 6 };

/* The value of a "name:value" line; empty if there is none. */
static str info_text(const char *info, const char *name)
{
    g_autofree char *label = g_strconcat("\n", name, ":", NULL);
    const char *at = strstr(info, label);
    if (!at)
        return STR("");
    at += strlen(label);
    return (str){at, strcspn(at, "\r\n")};
}

static uint64_t info_number(const char *info, const char *name)
{
    const str text = info_text(info, name);
    return text.size ? g_ascii_strtoull(text.data, NULL, 10) : 0;
}

static void add_master(redis_health *h, const char *info, bool is_first)
{
    const uint64_t limit = info_number(info, "maxmemory"), version = info_number(info, "redis_version");
    const str policy = info_text(info, "maxmemory_policy");
    /* A proxy may give one run_id for ever, but a restart or a failover also starts a new history of
     * replication. */
    const str process = info_text(info, "run_id"), history = info_text(info, "master_replid");
    h->run_id +=
        hash_str(process) + 3 * hash_str(history); /* a sum: the order of the masters plays no part */
    h->is_anonymous |= !process.size || !history.size;
    h->used_bytes += info_number(info, "used_memory");
    h->max_bytes = limit && (is_first || h->max_bytes) ? h->max_bytes + limit : 0;
    if (g_str_has_prefix(policy.data, "allkeys"))
        g_snprintf(h->evicts, sizeof h->evicts, "%.*s", STR_ARG(policy));
    if (!info_number(info, "aof_enabled") && !info_number(info, "connected_slaves")) {
        h->is_durable = false;
        h->is_newly_promoted |= (int64_t)info_number(info, "second_repl_offset") > 0;
    }
    h->oldest_version = MIN(h->oldest_version, version);
}

static ts_status survey_round(redis *r, void *context, remedy *fix, ts_error *err)
{
    redis_health *h = context;
    g_autoptr(GPtrArray) masters = g_ptr_array_new();
    g_auto(arena) memory = {0};
    *h = (redis_health){.is_durable = true, .oldest_version = UINT64_MAX, .is_cluster = r->owners != NULL};
    for (unsigned slot = 0; slot < (r->owners ? SLOT_COUNT : 1); slot++) {
        redis_node *n = cluster_owner(r, slot);
        if (g_ptr_array_find(masters, n, NULL))
            continue;
        g_ptr_array_add(masters, n);
        const redisReply *reply = NULL;
        *fix = REMEDY_WAIT;
        TRY(node_open(n, err));
        node_put_words(n, "INFO", NULL);
        TRY(cluster_read(r, n, &memory, &reply, fix, err));
        const char *info = reply->str ? reply->str : "";
        if (r->owners && !str_equal(info_text(info, "role"), STR("master")))
            return error_set(err, TS_ERR_UNAVAILABLE, "Redis at %s is still failing over", redis_address(r));
        add_master(h, info, masters->len == 1);
    }
    return TS_OK;
}

ts_status redis_inspect(redis *r, redis_health *out, ts_error *err)
{
    if (r->owners)
        r->is_mapped = false; /* a new master may have joined without any redirection saying so */
    return cluster_persist(r, survey_round, out, err);
}

ts_status redis_check_safe(redis *r, redis_health *out, ts_error *err)
{
    TRY(redis_inspect(r, out, err));
    if (out->oldest_version < OLDEST_VERSION) {
        error_describe(err, TS_ERR_REFUSED, "Redis at %s is older than version %d", redis_address(r),
                       OLDEST_VERSION);
        error_hint(err, "use Redis %d or later, or Valkey", OLDEST_VERSION);
    } else if (*out->evicts) {
        error_describe(err, TS_ERR_REFUSED, "Redis at %s may evict keys, which would lose events unnoticed",
                       redis_address(r));
        error_cause(err, "its maxmemory-policy is %s", out->evicts);
        error_hint(err, "set maxmemory-policy to noeviction, or use a Redis that is not a cache");
    } else if (out->is_durable || r->config->is_volatile) {
        return TS_OK;
    } else if (out->is_newly_promoted) {
        error_describe(err, TS_ERR_UNAVAILABLE, "Redis at %s has failed over, and has no replica yet",
                       redis_address(r));
        error_hint(err, "run again once the replica has been replaced");
    } else {
        error_describe(err, TS_ERR_REFUSED, "Redis at %s would lose events in a crash", redis_address(r));
        error_cause(err, "it has neither an append-only file nor a replica");
        error_hint(err,
                   "give it a replica, or start it with --appendonly yes; or, if all the input can always be "
                   "read again, put `volatile: true` at the top level of the configuration");
    }
    return err->status;
}
