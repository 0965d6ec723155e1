#include "sync/query/text_notes.h"

#include "mapping/index/query.h"
#include "sync/elastic/search.h"
#include "sync/workspace/spelling_notes.h"

enum { MOST_NAMES = 8, COMMON_VALUES = 1000 };

static ts_status ask_about(const selection *s, spelling *names, spelling_memory *met, named_text *name,
                           ts_error *err)
{
    const workspace *w = s->view->workspace;
    json_auto_t *query = json_pack("{s{ss}}", "term", name->place, name->text);
    json_auto_t *body = json_pack("{si si sO}", "size", 0, "terminate_after", 1, "query", query);
    json_auto_t *found = NULL, *common = NULL;
    TRY(search_once(w->engine, w->config->name, body, &found, err));
    name->is_seen = search_total(found) > 0;
    if (name->is_seen)
        return TS_OK;
    json_auto_t *survey = json_pack("{si s{s{s{ss si}}}}", "size", 0, "aggs", "common", "terms", "field",
                                    name->place, "size", COMMON_VALUES);
    TRY(search_once(w->engine, w->config->name, survey, &common, err));
    const json_t *buckets = result_of(json_object_get(common, "aggregations"), "common", "buckets");
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        const char *text = json_text_at(json_array_get(buckets, i), "key");
        spelling_meet_text(names, met, name, str_of(text ? text : ""));
    }
    return TS_OK;
}

void text_notes_from_engine(const selection *s)
{
    store_view *v = s->view;
    g_autoptr(spelling) names = spelling_new(selection_definitions(s));
    spelling_memory met = {0};
    spelling_add_question(names, s->condition);
    for (size_t i = 0; i < spelling_names(names)->len; i++) {
        named_text *name = g_ptr_array_index(spelling_names(names), i);
        g_autofree char *key = g_strconcat(name->place, "=", name->text, NULL);
        const bool is_indexed =
            name->holder->op == EXPR_TAG && name->holder->index < v->config->definitions->tag_count;
        if (i >= MOST_NAMES || !is_indexed || g_hash_table_contains(v->texts_found, key) ||
            ask_about(s, names, &met, name, &(ts_error){0}) != TS_OK)
            name->is_seen = true;
        else if (name->is_seen && g_hash_table_size(v->texts_found) < COMMON_VALUES)
            g_hash_table_add(v->texts_found, g_steal_pointer(&key));
    }
    spelling_report(&v->root, names, true, v->workspace->observer);
    spelling_memory_free(&met);
}
