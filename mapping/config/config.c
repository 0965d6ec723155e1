/* The top level of tagsync.yaml, and the two ways to make a configuration: from YAML or definitions. */
#include "mapping/base/suggest.h"
#include "mapping/config/sections.h"
#include "mapping/config/tag_list.h"

enum { NAME_MAX_SIZE = 100 };

/* Sections wait until the plain settings, which they depend on, have been read. */
typedef struct {
    config c;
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
    {"session_gap", read_period, offsetof(top_level, c.session_gap_us), 0},
    {"keep", read_period, offsetof(top_level, c.keep_us), 0},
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
                  .session_gap_us = HOUR_US / 2,
                  .private = g_new0(config_private, 1)};
    c->directory = arena_copy(&c->private->owner.memory, str_of(directory)).data;
    tag_list_init(c);
    return c;
}

void config_free(config *c)
{
    if (!c)
        return;
    tag_list_free(c);
    compiled_free(&c->private->owner);
    g_free(c->private);
    g_free(c);
}

static const char *write_definitions(const node *root, arena *memory)
{
    json_auto_t *json = node_to_json(root);
    settings_drop_local(json, SETTINGS);
    sources_drop_local(json_object_get(json, "sources"));
    for (size_t i = 0; i < root->count; i++)
        if (!root->entries[i].value->count && !*root->entries[i].value->text)
            json_object_del(json, root->entries[i].name); /* an empty section is as good as none */
    const size_t flags = JSON_COMPACT | JSON_SORT_KEYS, size = json_dumpb(json, NULL, 0, flags);
    char *text = ARENA_NEW0(memory, char, size + 1);
    json_dumpb(json, text, size, flags);
    return text;
}

static void load(loader *l, const node *root)
{
    top_level top = {.c = *l->c, .zone.name = "UTC"};
    ts_error err;
    if (zone_find(top.zone.name, &top.zone.zone, &err) != TS_OK) {
        loader_report(l, root->where, &err);
        return;
    }
    settings_read(l, &(entry){"the configuration", root, root}, SETTINGS, &top);
    *l->c = top.c;
    l->c->zone = top.zone.zone;
    load_sources(l, top.sources, top.zone);
    load_actions(l, top.actions);
    load_funnels(l, top.funnels);
    load_tags(l, top.tags);
    load_audiences(l, top.audiences, top.suppress);
    if (!l->reported)
        l->c->definitions = write_definitions(root, l->memory);
}

ts_status config_parse(str yaml, const char *path, const char *directory, config **out, GArray *problems,
                       ts_error *err)
{
    *out = NULL;
    g_autoptr(config) c = config_new(directory);
    loader l;
    loader_init(&l, c, yaml, path);
    const node *root = document_read(l.yaml, l.memory, loader_report, &l);
    if (root)
        load(&l, root);
    TRY(loader_finish(&l, problems, err));
    *out = g_steal_pointer(&c);
    return TS_OK;
}

static void borrow_local_settings(config *c, const config *local)
{
    c->private->local = local;
    c->redis = local->redis;
    c->engine = local->engine;
    c->rejects = local->rejects;
    c->audiences = local->audiences;
    c->audience_count = local->audience_count;
    c->suppress = local->suppress;
    for (size_t i = 0; i < c->source_count; i++) {
        const source_config *same =
            FIND_BY_NAME(local->sources, local->source_count, str_of(c->sources[i].name));
        c->sources[i].files = same ? same->files : NULL;
        c->sources[i].command = same ? same->command : NULL;
    }
}

ts_status config_with_definitions(const config *local, const char *definitions, config **out, ts_error *err)
{
    *out = NULL;
    json_auto_t *json = json_loads(definitions, 0, NULL);
    if (!json_is_object(json))
        return error_set(err, TS_ERR_CONFIG, "the stored definitions are not a JSON object");
    json_object_set_new(json, "name", json_string(local->name));
    g_autoptr(config) c = config_new(local->directory);
    loader l;
    loader_init(&l, c, STR(""), "the stored definitions");
    load(&l, node_from_json(json, l.memory));
    TRY(loader_finish(&l, NULL, err));
    borrow_local_settings(c, local);
    *out = g_steal_pointer(&c);
    return TS_OK;
}

/* For structs that start with their name. */
static ts_status refuse_unknown(const char *what, const char *name, const void *rows, size_t count,
                                size_t row_size, ts_error *err)
{
    suggestion nearest = suggestion_for(str_of(name ? name : ""));
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const char *choice = *(const char *const *)((const char *)rows + i * row_size);
        suggestion_offer(&nearest, choice);
        g_string_append_printf(all, "%s%s", i ? ", " : "", choice);
    }
    if (name)
        error_describe(err, TS_ERR_CONFIG, "unknown %s \"%s\"", what, name);
    else
        error_describe(err, TS_ERR_CONFIG, "there are %zu %ss, so one has to be named", count, what);
    if (!count)
        error_hint(err, "the configuration has no %ss", what);
    else if (!suggestion_hint(&nearest, err))
        error_hint(err, "the choices are %s", all->str);
    return TS_ERR_CONFIG;
}

ts_status config_find_source(const config *c, const char *name, const source_config **out, ts_error *err)
{
    if (name)
        *out = FIND_BY_NAME(c->sources, c->source_count, str_of(name));
    else
        *out = c->source_count == 1 ? c->sources : NULL;
    return *out ? TS_OK
                : refuse_unknown("source", name, c->sources, c->source_count, sizeof *c->sources, err);
}

ts_status config_find_funnel(const config *c, const char *name, const funnel **out, ts_error *err)
{
    *out = FIND_BY_NAME(c->funnels, c->funnel_count, str_of(name));
    if (*out)
        return TS_OK;
    const config *local = c->private->local;
    if (!local || !FIND_BY_NAME(local->funnels, local->funnel_count, str_of(name)))
        return refuse_unknown("funnel", name, c->funnels, c->funnel_count, sizeof *c->funnels, err);
    error_describe(err, TS_ERR_CONFIG, "the funnel %s is defined but not synced yet", name);
    error_hint(err, "run tagsync sync");
    return TS_ERR_CONFIG;
}

char *config_path(const config *c, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(c->directory, path, NULL);
}
