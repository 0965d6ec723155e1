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
    const char *unit = t->type == VALUE_STRING    ? NULL
                       : t->unit == UNIT_TIME     ? "time"
                       : t->unit == UNIT_DURATION ? "duration"
                                                  : "number";
    return json_pack("{ss ss ss ss? ss ss}", "name", t->name, "type", TYPES[t->type], "shape",
                     SHAPES[t->shape], "unit", unit, "origin", ORIGINS[t->origin], "definition",
                     t->definition ? t->definition : "");
}

static json_t *figures_of(const summary *found)
{
    if (found->top)
        return json_pack("{sI so}", "users", found->present, "top", found->top);
    return json_pack("{sI so so}", "users", found->present, "min", value_to_json(found->least), "max",
                     value_to_json(found->greatest));
}

static ts_status ask_engine(const selection *s, column_list tags, const size_t *tops, audience_size *size,
                            summary *found, ts_error *err)
{
    char names[TAGS_PER_SEARCH][24];
    json_auto_t *aggregations = tags.count ? json_object() : NULL;
    json_auto_t *results = NULL;
    for (size_t i = 0; i < tags.count; i++) {
        g_snprintf(names[i], sizeof names[i], "%zu", i);
        TRY(summary_ask(s, tags.items[i].subject, tops[i], names[i], aggregations, err));
    }
    TRY(selection_summarise(s, aggregations, size, &results, err));
    for (size_t i = 0; i < tags.count; i++)
        found[i] = summary_read(s, tags.items[i].subject, tops[i], names[i], results);
    return TS_OK;
}

static ts_status add_tags(const selection *s, column_list tags, json_t *catalogue, ts_error *err)
{
    size_t tops[TAGS_PER_SEARCH] = {0};
    summary found[TAGS_PER_SEARCH] = {{0}};
    audience_size size;
    for (size_t i = 0; i < tags.count; i++)
        tops[i] = summary_is_numeric(s, tags.items[i].subject) ? 0 : TOP_VALUES;
    TRY((selection_suits_engine(s) ? ask_engine : summary_tally)(s, tags, tops, &size, found, err));
    json_object_set_new(catalogue, "users", json_integer((json_int_t)size.members));
    for (size_t i = 0; i < tags.count; i++) {
        json_t *entry = audience_describe_tag(query_tag(selection_definitions(s), tags.items[i].subject));
        json_object_set_new(entry, "name", json_string(tags.items[i].name));
        json_object_update_new(entry, figures_of(&found[i]));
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
    TRY(columns_parse(v, patterns ? patterns : "*", &s.owner, &tags, err));
    if (s.owner.asked)
        return error_set(err, TS_ERR_CONFIG,
                         "only tags are in the catalogue; describe a computed value with count --by");
    if (selection_suits_engine(&s))
        TRY(index_check_for_counts(v, err));
    for (size_t done = 0; done == 0 || done < tags.count; done += TAGS_PER_SEARCH)
        TRY(add_tags(&s, (column_list){tags.items + done, MIN(tags.count - done, TAGS_PER_SEARCH)}, catalogue,
                     err));
    *out = g_steal_pointer(&catalogue);
    return TS_OK;
}
