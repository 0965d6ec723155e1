/* Whether Redis can be trusted with the only copy of the timelines. Reads INFO, since hosts often block
 * CONFIG. */
#include "mapping/base/hash.h"
#include "sync/redis/cluster.h"

enum { OLDEST_VERSION = 7 };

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
    /* A sum, so that the order of the masters plays no part. */
    h->run_id += hash_str(info_text(info, "run_id"));
    h->used_bytes += info_number(info, "used_memory");
    h->max_bytes = limit && (is_first || h->max_bytes) ? h->max_bytes + limit : 0;
    if (g_str_has_prefix(policy.data, "allkeys"))
        g_snprintf(h->evicts, sizeof h->evicts, "%.*s", STR_ARG(policy));
    h->is_durable &= info_number(info, "aof_enabled") || info_number(info, "connected_slaves");
    h->oldest_version = MIN(h->oldest_version, version);
}

static ts_status survey_round(redis *r, void *context, remedy *fix, ts_error *err)
{
    redis_health *h = context;
    g_autoptr(GPtrArray) masters = g_ptr_array_new();
    g_auto(arena) memory = {0};
    *h = (redis_health){.is_durable = true, .oldest_version = UINT64_MAX};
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
    } else if (!out->is_durable && !r->config->is_volatile) {
        error_describe(err, TS_ERR_REFUSED, "Redis at %s would lose events in a crash", redis_address(r));
        error_cause(err, "it has neither an append-only file nor a replica");
        error_hint(err, "start it with --appendonly yes; or, if all the input can always be read again, put "
                        "`volatile: true` in the configuration");
    } else {
        return TS_OK;
    }
    return TS_ERR_REFUSED;
}
