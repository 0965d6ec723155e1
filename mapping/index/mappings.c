#include "mapping/index/mappings.h"

static const struct suffix {
    const char *pattern, *field_type;
} SUFFIXES[] = {
    [VALUE_INTEGER] = {"*_i", "long"},
    [VALUE_DOUBLE] = {"*_d", "double"},
    [VALUE_STRING] = {"*_s", "keyword"},
};

json_t *mappings_settings(const engine_config *c, bool is_serverless)
{
    if (is_serverless)
        return json_object();
    /* A sync refreshes when it is done, so refreshing each second would only cut a load into small segments.
     * A delete's version must outlast any write still on its way, or that write brings the user back. */
    json_t *settings = json_pack("{s:s, s:s}", "refresh_interval", "30s", "gc_deletes", "1h");
    if (c->shards > 0)
        json_object_set_new(settings, "number_of_shards", json_integer(c->shards));
    if (c->replicas >= 0)
        json_object_set_new(settings, "number_of_replicas", json_integer(c->replicas));
    else /* one replica where there is a node for it, so that a single node is green */
        json_object_set_new(settings, "auto_expand_replicas", json_string("0-1"));
    return settings;
}

/* With coercion, 1.9 would be indexed as 1. */
static json_t *field_of(value_kind type)
{
    json_t *field = json_pack("{s:s}", "type", SUFFIXES[type].field_type);
    if (type != VALUE_STRING)
        json_object_set_new(field, "coerce", json_false());
    return field;
}

json_t *mappings_initial(const char *name, const char *store_id)
{
    /* Objects come first, or a suffix template would claim an object whose name ends in the suffix. */
    json_t *templates = json_pack("[{s:{s:s, s:{s:s}}}]", "objects", "match_mapping_type", "object",
                                  "mapping", "type", "object");
    for (value_kind type = VALUE_INTEGER; type <= VALUE_STRING; type++)
        json_array_append_new(templates, json_pack("{s:{s:s, s:o}}", SUFFIXES[type].field_type, "match",
                                                   SUFFIXES[type].pattern, "mapping", field_of(type)));
    return json_pack("{s:{s:{s:s, s:s}}, s:b, s:o, s:{s:o}}", "_meta", "tagsync", "name", name, "store_id",
                     store_id, "date_detection", false, "dynamic_templates", templates, "properties",
                     "user_id", field_of(VALUE_STRING));
}

const char *mappings_store_id(const json_t *mappings, const char *name)
{
    const json_t *mark = json_object_get(json_object_get(mappings, "_meta"), "tagsync");
    if (g_strcmp0(json_text_at(mark, "name"), name) != 0)
        return NULL;
    return json_text_at(mark, "store_id");
}

static json_t *member_object(json_t *parent, const char *name)
{
    if (!json_object_get(parent, name))
        json_object_set_new(parent, name, json_object());
    return json_object_get(parent, name);
}

json_t *mappings_of_tags(const tag *tags, size_t count)
{
    json_t *root = json_pack("{s:{}}", "properties");
    for (const tag *t = tags; t < tags + count; t++) {
        g_auto(GStrv) parts = g_strsplit(t->name, ".", 0);
        json_t *field = root;
        for (char **part = parts; *part; part++)
            field = member_object(member_object(field, "properties"), *part);
        if (t->shape == SHAPE_KEYED)
            json_object_update_new(field,
                                   json_pack("{s:s, s:{s:o, s:o}}", "type", "nested", "properties", "key",
                                             field_of(VALUE_STRING), "value", field_of(t->type)));
        else
            json_object_update_new(field, field_of(t->type));
    }
    return root;
}

static const char *type_of(const json_t *field)
{
    const char *type = json_text_at(field, "type");
    return type ? type : "object";
}

mappings_fit mappings_compare(const json_t *existing, const json_t *wanted)
{
    if (!existing)
        return MAPPINGS_LACKING;
    if (!g_str_equal(type_of(existing), type_of(wanted)))
        return MAPPINGS_CLASHING;
    mappings_fit worst = MAPPINGS_COMPLETE;
    const char *name = NULL;
    const json_t *field = NULL;
    json_object_foreach(json_object_get(wanted, "properties"), name, field)
    {
        const mappings_fit fit =
            mappings_compare(json_object_get(json_object_get(existing, "properties"), name), field);
        worst = MAX(worst, fit);
    }
    return worst;
}
