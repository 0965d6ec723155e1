/* Sizes and members. */
#include "sync/audience/audience.h"

#include "sync/audience/columns.h"
#include "sync/audience/selection.h"
#include "sync/audience/suppression.h"
#include "sync/parallel.h"

typedef struct {
    const selection *selection;
    audience_size *size;
    ts_status status;
    ts_error failure;
} counting;

/* Only the check fails the task, because it explains a failed search better than the engine does. */
static ts_status check_or_count(void *context, size_t thread, size_t item, ts_error *err)
{
    (void)thread;
    counting *c = context;
    if (item == 1)
        return store_view_check_index(c->selection->view, err);
    c->status = selection_summarise(c->selection, NULL, c->size, NULL, &c->failure);
    return TS_OK;
}

ts_status audience_count(store_view *v, const audience_selection *who, audience_size *size, ts_error *err)
{
    g_auto(selection) s = {0};
    TRY(selection_compile(v, who, &s, err));
    TRY(store_view_check_index(v, err));
    return who->only || who->excluded ? selection_walk(&s, NULL, NULL, NULL, size, err)
                                      : selection_summarise(&s, NULL, size, NULL, err);
}

ts_status audience_count_once(store_view *v, const audience_selection *who, audience_size *size,
                              ts_error *err)
{
    if (who->only || who->excluded)
        return audience_count(v, who, size, err);
    g_auto(selection) s = {0};
    TRY(selection_compile(v, who, &s, err));
    g_autoptr(engine) second = NULL;
    TRY(engine_new(engine_settings(s.engine), engine_observer(s.engine), &second, err));
    s.engine = second;
    counting c = {.selection = &s, .size = size};
    TRY(parallel_for(2, 2, check_or_count, &c, err));
    if (c.status != TS_OK)
        *err = c.failure;
    return c.status;
}

ts_status audience_explain(store_view *v, const audience_selection *who, json_t **out, ts_error *err)
{
    g_auto(selection) s = {0};
    json_auto_t *query = NULL;
    *out = NULL;
    TRY(selection_compile(v, who, &s, err));
    TRY(query_build(v->config->definitions, s.members, &query, err));
    *out = search_body(query);
    return TS_OK;
}

static ts_status add_size(store_view *v, const audience_selection *who, json_t *entry, ts_error *err)
{
    g_auto(selection) s = {0};
    audience_size size;
    TRY(selection_compile(v, who, &s, err));
    TRY(selection_summarise(&s, NULL, &size, NULL, err));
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
    TRY(store_view_check_index(v, err));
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

typedef struct {
    ts_status (*visit)(void *context, str user, ts_error *err);
    void *context;
} user_visitor;

static ts_status visit_user(void *context, str user, const value *values, ts_error *err)
{
    (void)values;
    const user_visitor *visitor = context;
    return visitor->visit(visitor->context, user, err);
}

ts_status audience_visit(store_view *v, const audience_selection *who,
                         ts_status (*visit)(void *context, str user, ts_error *err), void *context,
                         audience_size *size, ts_error *err)
{
    g_auto(selection) s = {0};
    audience_size unwanted;
    TRY(selection_compile_for_list(v, who, &s, err));
    return selection_walk(&s, NULL, visit_user, &(user_visitor){visit, context}, size ? size : &unwanted,
                          err);
}

/* Asks for one member more than the page holds, to learn whether another page follows. */
static ts_status fetch_page(const selection *s, const page_request *page, const bool *wanted, json_t **reply,
                            ts_error *err)
{
    const config *c = s->view->config;
    json_auto_t *query = NULL;
    TRY(query_build(c->definitions, s->members, &query, err));
    json_auto_t *body = search_body(query);
    json_t *fields = wanted_fields(c, wanted);
    json_array_append_new(fields, json_string("user_id"));
    json_object_update_new(
        body, json_pack("{si s[s] so}", "size", (int)page->size + 1, "sort", "user_id", "_source", fields));
    if (page->after)
        json_object_set_new(body, "search_after", json_pack("[s]", page->after));
    return search_once(s->engine, c->name, body, reply, err);
}

static ts_status add_member(json_t *members, const json_t *source, const column_list *columns,
                            document_reader *reader, ts_error *err)
{
    const char *user = json_string_value(json_object_get(source, "user_id"));
    if (!user)
        return error_set(err, TS_ERR_REFUSED, "the index holds a document with no user_id");
    g_autofree char *document = json_dumps(source, JSON_COMPACT);
    const value *values = NULL;
    TRY(read_member(reader, str_of(user), str_of(document), &values, err));
    json_t *member = json_pack("{ss}", "user_id", user);
    for (const column *c = columns->items; c < columns->items + columns->count; c++)
        json_object_set_new(member, c->name, value_to_json(column_value(c, values)));
    json_array_append_new(members, member);
    return TS_OK;
}

static ts_status drop_withheld(store_view *v, const audience_selection *who, json_t *members, ts_error *err)
{
    g_auto(withheld) found = {0};
    g_autofree str *users = g_new(str, json_array_size(members) + 1);
    for (size_t i = 0; i < json_array_size(members); i++)
        users[i] = str_of(json_string_value(json_object_get(json_array_get(members, i), "user_id")));
    TRY(withheld_among(v, who, users, json_array_size(members), &found, err));
    for (size_t i = json_array_size(members); i--;)
        if (withheld_has(&found, users[i]))
            json_array_remove(members, i);
    return TS_OK;
}

ts_status audience_page(store_view *v, const audience_selection *who, const page_request *page, json_t **out,
                        ts_error *err)
{
    g_auto(selection) s = {0};
    json_auto_t *reply = NULL;
    column_list columns;
    audience_size size;
    *out = NULL;
    if (page->size < 1 || page->size > PAGE_MAX_MEMBERS)
        return error_set(err, TS_ERR_CONFIG, "a page holds 1 to %d members", PAGE_MAX_MEMBERS);
    if (page->after && !g_utf8_validate(page->after, -1, NULL))
        return error_set(err, TS_ERR_CONFIG, "the cursor is not one that a page gave");
    TRY(suppression_require_input(v, who->include_suppressed, err));
    TRY(selection_compile(v, who, &s, err));
    TRY(columns_parse(v->config, page->tags, &s.owner, &columns, err));
    TRY(store_view_check_index(v, err));
    TRY(selection_summarise(&s, NULL, &size, NULL, err));
    const bool *wanted = columns_wanted(v->config, &columns, NULL, &s.owner);
    TRY(fetch_page(&s, page, wanted, &reply, err));

    g_autoptr(document_reader) reader = document_reader_new(v->config->definitions, wanted);
    json_auto_t *members = json_array();
    const json_t *hits = result_of(reply, "hits", "hits");
    for (size_t i = 0; i < MIN(page->size, json_array_size(hits)); i++)
        TRY(add_member(members, json_object_get(json_array_get(hits, i), "_source"), &columns, reader, err));
    json_t *names = json_pack("[s]", "user_id");
    for (size_t i = 0; i < columns.count; i++)
        json_array_append_new(names, json_string(columns.items[i].name));
    const json_t *last = json_array_size(hits) > page->size ? json_array_get(members, page->size - 1) : NULL;
    json_auto_t *answer = json_pack("{sI sI so sO sO?}", "count", (json_int_t)size.members, "suppressed",
                                    (json_int_t)size.suppressed, "columns", names, "members", members, "next",
                                    json_object_get(last, "user_id"));
    TRY(drop_withheld(v, who, members, err));
    *out = g_steal_pointer(&answer);
    return TS_OK;
}
