/* Sizes and members. */
#include "sync/query/audience.h"
#include "sync/query/members.h"
#include "sync/query/text_notes.h"

void audience_selection_clear(audience_selection *who)
{
    id_set_free(who->only);
    id_set_free(who->excluded);
}

static ts_status measure_size(const selection *s, audience_size *size, ts_error *err)
{
    if (!selection_suits_engine(s))
        return members_list(s, (member_sink){0}, size, err);
    TRY(index_check_for_counts(s->view, err));
    TRY(selection_summarise(s, NULL, size, NULL, err));
    text_notes_from_engine(s);
    return TS_OK;
}

ts_status audience_count(store_view *v, const audience_selection *who, audience_size *size, ts_error *err)
{
    g_auto(selection) s = {0};
    TRY(selection_compile(v, who, &s, err));
    return measure_size(&s, size, err);
}

ts_status audience_explain(store_view *v, const audience_selection *who, json_t **out, ts_error *err)
{
    g_auto(selection) s = {0};
    json_auto_t *query = NULL;
    *out = NULL;
    TRY(selection_compile(v, who, &s, err));
    if (!selection_suits_engine(&s)) {
        *out = json_pack("{ss ss}", "answered_by", "store", "reason", s.why_not_engine.message);
        return TS_OK;
    }
    TRY(query_build(v->config->definitions, s.members, &query, err));
    *out = search_body(query);
    return TS_OK;
}

static ts_status add_size(store_view *v, const audience_selection *who, json_t *entry, ts_error *err)
{
    g_auto(selection) s = {0};
    audience_size size;
    TRY(selection_compile(v, who, &s, err));
    TRY(measure_size(&s, &size, err));
    json_object_update_new(entry, json_pack("{sI sI}", "count", (json_int_t)size.members, "suppressed",
                                            (json_int_t)size.suppressed));
    return TS_OK;
}

ts_status audience_list(store_view *v, bool include_suppressed, json_t **out, ts_error *err)
{
    audience_selection who = {.include_suppressed = include_suppressed};
    g_auto(selection) everyone = {0};
    json_auto_t *list = json_array();
    *out = NULL;
    TRY(selection_compile(v, &who, &everyone, err)); /* a fault in `suppress` is no one audience's */
    if (selection_suits_engine(&everyone))
        TRY(index_check_for_counts(v, err));
    for (const audience *a = v->config->audiences.items; json_array_size(list) < v->config->audiences.count;
         a++) {
        json_t *entry = json_pack("{ss ss}", "name", a->name, "condition", a->condition);
        json_array_append_new(list, entry);
        who.condition = a->name;
        const ts_status status = add_size(v, &who, entry, err);
        if (status == TS_ERR_CONFIG)
            json_object_set_new(entry, "error", json_string(err->message));
        else if (status != TS_OK)
            return status;
    }
    *out = g_steal_pointer(&list);
    return TS_OK;
}
