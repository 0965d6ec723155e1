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

static const setting ENGINE_SETTINGS[] = {
    {"url", read_texts, offsetof(engine_config, urls), 0},
    {"user", read_text, offsetof(engine_config, user), 0},
    {"password_file", read_text, offsetof(engine_config, password_file), 0},
    {"api_key_file", read_text, offsetof(engine_config, api_key_file), 0},
    {"token_file", read_text, offsetof(engine_config, token_file), 0},
    {"ca_file", read_text, offsetof(engine_config, ca_file), 0},
    {"cert_file", read_text, offsetof(engine_config, cert_file), 0},
    {"key_file", read_text, offsetof(engine_config, key_file), 0},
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
    if (engine->shards == 0)
        loader_mistake(l, entry_find(e->value, "shards")->value, NULL, "shards must be at least 1");
}
