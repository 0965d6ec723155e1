#include "sync/query/selection.h"

ts_status selection_compile(store_view *v, const audience_selection *who, selection *s, ts_error *err)
{
    const config *c = v->config;
    *s = (selection){.view = v, .who = who};
    if (who->condition)
        TRY(compile_audience(c->definitions, c->audiences, who->condition, v->root.clock_us, &s->owner,
                             &s->condition, err));
    s->members = s->condition;
    if (!c->suppress || who->include_suppressed)
        return TS_OK;
    /* Going on without it would mail the very people whom it is there to spare. */
    if (suppression_compile(v, &s->owner, &s->suppress, err) != TS_OK) {
        error_prefix(err, "cannot apply `suppress`: ");
        err->position = 0;
        return err->status;
    }
    arena *memory = &s->owner.memory;
    s->members =
        condition_join(memory, EXPR_AND, s->condition, condition_of(memory, EXPR_NOT, s->suppress, NULL, 0));
    return TS_OK;
}

ts_status selection_compile_for_list(store_view *v, const audience_selection *who, selection *s,
                                     ts_error *err)
{
    TRY(selection_compile(v, who, s, err));
    return s->suppress ? suppression_require_input(v, s->suppress, err) : TS_OK;
}

void selection_free(selection *s)
{
    compiled_free(&s->owner);
}

ts_status selection_add_filter(const selection *s, json_t *aggregations, const char *name,
                               const expr *condition, const json_t *inner, ts_error *err)
{
    json_t *query = NULL;
    TRY(query_build(s->view->config->definitions, condition, &query, err));
    json_object_set_new(aggregations, name, json_pack("{so sO*}", "filter", query, "aggs", inner));
    return TS_OK;
}

ts_status selection_summarise(const selection *s, const json_t *aggregations, audience_size *size,
                              json_t **results, ts_error *err)
{
    if (s->who->only || s->who->excluded)
        return error_set(err, TS_ERR_CONFIG, "a list of ids works with a count, an export or quantiles only");
    json_auto_t *query = NULL;
    json_auto_t *reply = NULL;
    json_auto_t *outer = json_object();
    TRY(query_build(s->view->config->definitions, s->condition, &query, err));
    json_auto_t *body = search_body(query);
    if (s->suppress || aggregations) {
        g_auto(arena) memory = {0};
        const expr *mailable = s->suppress ? condition_of(&memory, EXPR_NOT, s->suppress, NULL, 0) : NULL;
        TRY(selection_add_filter(s, outer, "members", mailable, aggregations, err));
        json_object_set(body, "aggs", outer);
    }
    TRY(search_once(s->view->workspace->engine, s->view->config->name, body, &reply, err));
    json_t *members = result_of(reply, "aggregations", "members");
    const json_t *count = json_object_get(members, "doc_count");
    if (json_object_size(outer) && !json_is_integer(count))
        return error_set(err, TS_ERR_REFUSED, "the engine's answer lacks the figures that were asked for");
    const uint64_t kept = count ? (uint64_t)json_integer_value(count) : search_total(reply);
    *size = (audience_size){.members = kept, .suppressed = search_total(reply) - kept};
    if (results)
        *results = json_incref(members);
    return TS_OK;
}
