/* The `redis` and `elasticsearch` settings. URLs are checked where the environment is read too, in sync/. */
#include "mapping/config/sections.h"

static const setting REDIS_SETTINGS[] = {
    {"url", read_text, offsetof(redis_config, url), 0},
    {"user", read_text, offsetof(redis_config, user), 0},
    {"password_file", read_text, offsetof(redis_config, password_file), 0},
    {"ca_file", read_text, offsetof(redis_config, ca_file), 0},
    {"cert_file", read_text, offsetof(redis_config, cert_file), 0},
    {"key_file", read_text, offsetof(redis_config, key_file), 0},
    {0},
};

/* A Cloud ID is LABEL:BASE64 of DOMAIN$ENGINE$KIBANA, and either of the first two may have a port. */
static void read_cloud_id(loader *l, const entry *e, void *member)
{
    const char *id = NULL;
    read_text(l, e, (void *)&id);
    if (!id)
        return;
    gsize size = 0;
    g_autofree char *bytes = (char *)g_base64_decode(strrchr(id, ':') ? strrchr(id, ':') + 1 : id, &size);
    g_autofree char *text = g_strndup(bytes, size);
    g_auto(GStrv) parts = g_regex_split_simple("^([-.\\w]+)(:\\d+|)\\$([-\\w]+)(:\\d+|)(?:\\$.*)?$",
                                               text ? text : "", G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 5) {
        loader_mistake(l, e->value, "copy it whole from the deployment's page, or give `url`",
                       "this is not a Cloud ID");
        return;
    }
    g_autofree char *url =
        g_strconcat("https://", parts[3], ".", parts[1], *parts[4] ? parts[4] : parts[2], NULL);
    const char **urls = ARENA_NEW0(l->memory, const char *, 2);
    urls[0] = arena_copy(l->memory, str_of(url)).data;
    *(const char ***)member = urls;
}

static const setting ENGINE_SETTINGS[] = {
    {"url", read_texts, offsetof(engine_config, urls), 0},
    {"cloud_id", read_cloud_id, offsetof(engine_config, urls), 0},
    {"user", read_text, offsetof(engine_config, user), 0},
    {"password_file", read_text, offsetof(engine_config, password_file), 0},
    {"api_key_file", read_text, offsetof(engine_config, api_key_file), 0},
    {"token_file", read_text, offsetof(engine_config, token_file), 0},
    {"ca_file", read_text, offsetof(engine_config, ca_file), 0},
    {"cert_file", read_text, offsetof(engine_config, cert_file), 0},
    {"key_file", read_text, offsetof(engine_config, key_file), 0},
    {"aws_region", read_text, offsetof(engine_config, aws_region), 0},
    {"shards", read_count, offsetof(engine_config, shards), 0},
    {"replicas", read_count, offsetof(engine_config, replicas), 0},
    {0},
};

void read_redis(loader *l, const entry *e, void *member)
{
    redis_config *redis = member;
    if (e->value->kind == NODE_MAP)
        settings_read(l, e, REDIS_SETTINGS, redis);
    else
        read_text(l, e, (void *)&redis->url);
}

void read_engine(loader *l, const entry *e, void *member)
{
    engine_config *engine = member;
    if (e->value->kind == NODE_MAP)
        settings_read(l, e, ENGINE_SETTINGS, engine);
    else
        read_texts(l, e, (void *)&engine->urls);
    if (e->value->kind == NODE_MAP && entry_find(e->value, "url") && entry_find(e->value, "cloud_id"))
        loader_mistake(l, entry_find(e->value, "cloud_id")->value, NULL, "give either url or cloud_id");
    if (engine->aws_region && !g_regex_match_simple("^[a-z]+(-[a-z]+)+-[0-9]+$", engine->aws_region, 0, 0))
        loader_mistake(l, entry_find(e->value, "aws_region")->value, NULL,
                       "aws_region must be a region, such as eu-west-1");
    if (engine->shards == 0)
        loader_mistake(l, entry_find(e->value, "shards")->value, NULL, "shards must be at least 1");
}
