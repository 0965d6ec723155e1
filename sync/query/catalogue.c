/* Every tag, with its definition and what the index holds for it. */
#include "sync/query/columns.h"
#include "sync/query/index_check.h"
#include "sync/query/summary.h"

enum { TOP_VALUES = 5, TAGS_PER_SEARCH = 50 };

json_t *audience_describe_tag(const tag *t)
{
    static const char *const TYPES[] = {
        [VALUE_INTEGER] = "integer", [VALUE_DOUBLE] = "double", [VALUE_STRING] = "string"};
    static const char *const SHAPES[] = {
        [SHAPE_SCALAR] = "scalar", [SHAPE_LIST] = "list", [SHAPE_KEYED] = "keyed"};
    static const char *const ORIGINS[] = {[TAG_MEASURE] = "measure",
                                          [TAG_DERIVED] = "derived",
                                          [TAG_FUNNEL] = "funnel",
                                          [TAG_IMPORTED] = "imported"};
    return json_pack("{ss ss ss ss ss}", "name", t->name, "type", TYPES[t->type], "shape", SHAPES[t->shape],
                     "origin", ORIGINS[t->origin], "definition", t->definition ? t->definition : "");
}

static size_t top_values_for(const selection *s, const column *c)
{
    return summary_is_numeric(s->view->config, c->subject) ? 0 : TOP_VALUES;
}

static json_t *figures_of(const summary *found)
{
    if (found->top)
        return json_pack("{sI so}", "users", found->present, "top", found->top);
    return json_pack("{sI so so}", "users", found->present, "min", value_to_json(found->least), "max",
                     value_to_json(found->greatest));
}

static ts_status add_tags(const selection *s, const column *tags, size_t count, json_t *catalogue,
                          ts_error *err)
{
    char names[TAGS_PER_SEARCH][24];
    json_auto_t *aggregations = count ? json_object() : NULL;
    json_auto_t *results = NULL;
    audience_size size;
    for (size_t i = 0; i < count; i++) {
        g_snprintf(names[i], sizeof names[i], "%zu", i);
        TRY(summary_ask(s, tags[i].subject, top_values_for(s, &tags[i]), names[i], aggregations, err));
    }
    TRY(selection_summarise(s, aggregations, &size, &results, err));
    json_object_set_new(catalogue, "users", json_integer((json_int_t)size.members));
    for (size_t i = 0; i < count; i++) {
        const summary found =
            summary_read(s, tags[i].subject, top_values_for(s, &tags[i]), names[i], results);
        json_t *entry = audience_describe_tag(query_tag(s->view->config->definitions, tags[i].subject));
        json_object_set_new(entry, "name", json_string(tags[i].name));
        json_object_update_new(entry, figures_of(&found));
        json_array_append_new(json_object_get(catalogue, "tags"), entry);
    }
    return TS_OK;
}

ts_status audience_catalogue(store_view *v, const char *patterns, json_t **out, ts_error *err)
{
    const audience_selection everyone = {.include_suppressed = true};
    g_auto(selection) s = {0};
    json_auto_t *catalogue = json_pack("{si s[]}", "users", 0, "tags");
    column_list tags;
    *out = NULL;
    TRY(selection_compile(v, &everyone, &s, err));
    TRY(columns_parse(v->config, patterns ? patterns : "*", &s.owner, &tags, err));
    TRY(index_check_for_counts(v, err));
    for (size_t done = 0; done == 0 || done < tags.count; done += TAGS_PER_SEARCH)
        TRY(add_tags(&s, tags.items + done, MIN(tags.count - done, TAGS_PER_SEARCH), catalogue, err));
    *out = g_steal_pointer(&catalogue);
    return TS_OK;
}
