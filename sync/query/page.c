/* A page of members: first which ids come next, then the store's word on each of them. */
#include "mapping/model/user_id.h"
#include "sync/base/sorter.h"
#include "sync/query/members.h"
#include "sync/query/text_notes.h"

typedef struct {
    selection selection;
    const page_request *request;
    column_list columns;
    audience_size size;
    user_list ids; /* in order; one more than the page holds if another page follows */
    sorter *later_ids;
    json_t *members; /* by user id */
} member_page;

static void member_page_clear(member_page *p)
{
    selection_free(&p->selection);
    user_list_free(&p->ids);
    sorter_free(p->later_ids);
    json_decref(p->members);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(member_page, member_page_clear)

static ts_status ask_engine(member_page *p, ts_error *err)
{
    const selection *s = &p->selection;
    const workspace *w = s->view->workspace;
    json_auto_t *query = NULL, *reply = NULL;
    TRY(selection_prepare_for_engine(&p->selection, err));
    TRY(error_copy(err, &s->why_not_engine));
    TRY(selection_summarise(s, NULL, &p->size, NULL, err));
    TRY(query_build(s->view->config->definitions, s->members, &query, err));
    json_auto_t *body = search_body(query);
    json_object_update_new(body, json_pack("{si s[s] s[s]}", "size", (int)p->request->size + 1, "sort",
                                           "user_id", "_source", "user_id"));
    if (p->request->after)
        json_object_set_new(body, "search_after", json_pack("[s]", p->request->after));
    TRY(search_once(w->engine, w->config->name, body, &reply, err));

    const json_t *hits = result_of(reply, "hits", "hits");
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const char *user = json_string_value(result_of(json_array_get(hits, i), "_source", "user_id"));
        if (!user || strlen(user) > USER_ID_MAX_BYTES)
            return error_set(err, TS_ERR_REFUSED, "the index holds a document of no user");
        user_list_add(&p->ids, str_of(user));
    }
    return TS_OK;
}

static ts_status add_if_later(void *context, str user, const value *values G_GNUC_UNUSED, ts_error *err)
{
    const member_page *p = context;
    return !p->request->after || str_compare(user, str_of(p->request->after)) > 0
               ? sorter_add(p->later_ids, user, STR(""), err)
               : TS_OK;
}

static ts_status take_id(void *ids, str user, str payload G_GNUC_UNUSED, ts_error *err G_GNUC_UNUSED)
{
    user_list_add(ids, user);
    return TS_OK;
}

static ts_status find_ids(member_page *p, ts_error *err)
{
    index_standing index;
    TRY(members_check_index(&p->selection, &index, err));
    if (index == INDEX_CURRENT && ask_engine(p, err) == TS_OK && index_is_searchable(p->selection.view)) {
        text_notes_from_engine(&p->selection);
        return TS_OK;
    }
    p->ids.count = 0;
    p->later_ids = sorter_new(SORTER_MEMORY_BYTES);
    TRY(members_list_with(&p->selection, index, (member_sink){add_if_later, .context = p}, &p->size, err));
    return sorter_drain(p->later_ids, p->request->size + 1, take_id, &p->ids, err);
}

static ts_status add_member(void *context, str user, const value *values, ts_error *err G_GNUC_UNUSED)
{
    const member_page *p = context;
    json_t *member = json_pack("{ss%}", "user_id", user.data, user.size);
    for (const column *c = p->columns.items; c < p->columns.items + p->columns.count; c++)
        json_object_set_new(member, c->name, value_to_json(column_value(c, values)));
    json_object_setn_new(p->members, user.data, user.size, member);
    return TS_OK;
}

ts_status audience_page(store_view *v, const audience_selection *who, const page_request *page, json_t **out,
                        ts_error *err)
{
    *out = NULL;
    if (page->size < 1 || page->size > PAGE_MAX_MEMBERS)
        return error_set(err, TS_ERR_CONFIG, "a page holds 1 to %d members", PAGE_MAX_MEMBERS);
    if (page->after && !g_utf8_validate(page->after, -1, NULL))
        return error_set(err, TS_ERR_CONFIG, "the cursor is not one that a page gave");
    g_auto(member_page) p = {.request = page, .members = json_object()};
    TRY(selection_compile_for_list(v, who, &p.selection, err));
    TRY(columns_parse(v, page->tags, &p.selection.owner, &p.columns, err));
    TRY(find_ids(&p, err));

    const size_t count = MIN(p.ids.count, page->size);
    g_autoptr(id_set) candidates = NULL;
    TRY(id_set_of(p.ids.items, count, &candidates, err));
    TRY(members_among(&p.selection, candidates, (member_sink){add_member, &p, {p.columns}}, err));

    json_t *names = json_pack("[s]", "user_id"), *members = json_array();
    for (size_t i = 0; i < p.columns.count; i++)
        json_array_append_new(names, json_string(p.columns.items[i].name));
    for (size_t i = 0; i < count; i++) {
        json_array_append(members, json_object_get(p.members, p.ids.items[i].data)); /* NULL adds nothing */
        json_object_del(p.members, p.ids.items[i].data); /* the index may hold a copy of a document */
    }
    *out = json_pack("{sI sI so so ss?}", "count", (json_int_t)p.size.members, "suppressed",
                     (json_int_t)p.size.suppressed, "columns", names, "members", members, "next",
                     p.ids.count > count ? p.ids.items[count - 1].data : NULL);
    return TS_OK;
}
