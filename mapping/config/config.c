/* The top level of tagsync.yaml, and the two ways to make a configuration: from YAML or definitions. */
#include "mapping/base/path.h"
#include "mapping/config/aliases.h"
#include "mapping/config/sections.h"
#include "mapping/model/tag_list.h"

enum { NAME_MAX_SIZE = 100 };

/* Sections wait until the plain settings, which they depend on, have been read. */
typedef struct {
    config c;
    definitions d;
    named_zone zone;
    const entry *sources, *actions, *funnels, *tags, *audiences, *suppress;
} top_level;

static void read_name(loader *l, const entry *e, void *member)
{
    const char *name = e->value->text;
    const size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");
    if (!g_ascii_isalnum(*name) || name[size] || size > NAME_MAX_SIZE)
        loader_mistake(
            l, e->value,
            "use up to 100 lower-case letters, digits, - and _, and start with a letter or a digit",
            "\"%s\" cannot name an index and Redis keys", name);
    *(const char **)member = name;
}

static const setting SETTINGS[] = {
    {"name", read_name, offsetof(top_level, c.name), SETTING_REQUIRED | SETTING_LOCAL},
    {"redis", read_redis, offsetof(top_level, c.redis), SETTING_LOCAL},
    {"elasticsearch", read_engine, offsetof(top_level, c.engine), SETTING_LOCAL},
    {"volatile", read_boolean, offsetof(top_level, c.redis.is_volatile), SETTING_LOCAL},
    {"rejects", read_text, offsetof(top_level, c.rejects), SETTING_LOCAL},
    {"timezone", read_zone, offsetof(top_level, zone), 0},
    {"session_gap", read_period, offsetof(top_level, d.session_gap_us), 0},
    {"keep", read_period, offsetof(top_level, d.keep_us), 0},
    {"visitors", read_boolean, offsetof(top_level, d.visitors), 0},
    {"sources", read_later, offsetof(top_level, sources), 0},
    {"actions", read_later, offsetof(top_level, actions), 0},
    {"funnels", read_later, offsetof(top_level, funnels), 0},
    {"tags", read_later, offsetof(top_level, tags), 0},
    {"audiences", read_later, offsetof(top_level, audiences), SETTING_LOCAL},
    {"suppress", read_later, offsetof(top_level, suppress), SETTING_LOCAL},
    {0},
};

static config *config_new(const char *directory)
{
    static const char *const DEFAULT_ENGINE[] = {"http://127.0.0.1:9200", NULL};
    config *c = g_new(config, 1);
    *c = (config){.redis.url = "redis://127.0.0.1:6379",
                  .engine = {.urls = DEFAULT_ENGINE, .shards = -1, .replicas = -1},
                  .suppress_text = "",
                  .definitions = g_new(definitions, 1)};
    *c->definitions = (definitions){.session_gap_us = HOUR_US / 2, .private = g_new0(definitions_private, 1)};
    c->directory = arena_copy(&c->definitions->private->owner.memory, str_of(directory)).data;
    return c;
}

void config_free(config *c)
{
    if (!c)
        return;
    tag_list_free(&c->definitions->private->tags);
    compiled_free(&c->definitions->private->owner);
    g_free(c->definitions->private);
    g_free(c->definitions);
    g_free(c);
}

static const char *write_definitions(loader *l, const node *root)
{
    json_auto_t *json = node_to_json(root);
    settings_drop_local(json, SETTINGS);
    sources_drop_local(json_object_get(json, "sources"));
    if (entry_find(root, "sources"))
        aliases_keep_order(l, entry_find(root, "sources")->value, json_object_get(json, "sources"));
    for (size_t i = 0; i < root->count; i++)
        if (!root->entries[i].value->count && !*root->entries[i].value->text)
            json_object_del(json, root->entries[i].name); /* an empty section is as good as none */
    const size_t flags = JSON_COMPACT | JSON_SORT_KEYS, size = json_dumpb(json, NULL, 0, flags);
    char *text = ARENA_NEW0(l->memory, char, size + 1);
    json_dumpb(json, text, size, flags);
    return text;
}

static void load(loader *l, const node *root)
{
    top_level top = {.c = *l->c, .d = *l->d, .zone.name = "UTC"};
    ts_error err;
    if (zone_find(top.zone.name, &top.zone.zone, &err) != TS_OK) {
        loader_report(l, root->where, &err);
        return;
    }
    settings_read(l, &(entry){"the configuration", root, root}, SETTINGS, &top);
    *l->c = top.c;
    *l->d = top.d;
    l->d->zone = top.zone.zone;
    l->c->redis.name = l->c->engine.name = l->c->name;
    l->c->redis.directory = l->c->engine.directory = l->c->directory;
    load_sources(l, top.sources, top.zone);
    load_actions(l, top.actions);
    load_funnels(l, top.funnels);
    load_tags(l, top.tags);
    load_audiences(l, top.audiences, top.suppress);
    if (!l->reported)
        l->d->text = write_definitions(l, root);
}

ts_status config_parse(str yaml, const char *path, const char *directory, config **out, GArray *problems,
                       ts_error *err)
{
    *out = NULL;
    g_autoptr(config) c = config_new(directory);
    loader l;
    loader_init(&l, c, yaml, path);
    const node *root = document_read(&l);
    if (root)
        load(&l, root);
    TRY(loader_finish(&l, problems, err));
    *out = g_steal_pointer(&c);
    return TS_OK;
}

static void borrow_local_settings(config *c, const config *local)
{
    definitions *d = c->definitions;
    d->private->local = local->definitions;
    c->redis = local->redis;
    c->engine = local->engine;
    c->rejects = local->rejects;
    c->audiences = local->audiences;
    c->suppress = local->suppress;
    c->suppress_text = local->suppress_text;
    for (size_t i = 0; i < d->source_count; i++) {
        const source_config *same = FIND_BY_NAME(
            local->definitions->sources, local->definitions->source_count, str_of(d->sources[i].name));
        d->sources[i].files = same ? same->files : NULL;
        d->sources[i].command = same ? same->command : NULL;
    }
}

ts_status config_with_definitions(const config *local, const char *text, config **out, ts_error *err)
{
    *out = NULL;
    json_auto_t *json = json_loads(text, 0, NULL);
    if (!json_is_object(json))
        return error_set(err, TS_ERR_CONFIG, "the stored definitions are not a JSON object");
    json_object_set_new(json, "name", json_string(local->name));
    g_autoptr(config) c = config_new(local->directory);
    loader l;
    c->definitions->private->is_stored = true;
    loader_init(&l, c, STR(""), "the stored definitions");
    load(&l, node_from_json(json, l.memory));
    TRY(loader_finish(&l, NULL, err));
    borrow_local_settings(c, local);
    *out = g_steal_pointer(&c);
    return TS_OK;
}

char *config_path(const config *c, const char *path)
{
    return path_in(c->directory, path);
}
