#include "sync/query/selection.h"
#include "sync/query/alias_ids.h"
#include "sync/query/list_check.h"

/* When a column is renamed or left out of an export, new unsubscriptions would not be seen. */
static ts_status check_tags_are_there(const selection *s, ts_error *err)
{
    const definitions *d = s->rule->definitions;
    for (size_t i = 0; i < definitions_own_count(d); i++) {
        const stored_source *source =
            s->rule->wanted[i] ? catalog_find_dropper(s->view->root.catalog, i, s->view->root.clock_us)
                               : NULL;
        if (!source)
            continue;
        error_describe(err, TS_ERR_CONFIG, "the newest snapshot of source %s no longer has %s", source->name,
                       d->tags[i].name);
        error_hint(err, "export it with that column and sync, or change `suppress`");
        return TS_ERR_CONFIG;
    }
    return TS_OK;
}

static ts_status compile_rule(selection *s, ts_error *err)
{
    const config *c = s->view->config;
    TRY(suppress_rule_new(c->definitions, c->audiences, c->suppress, s->view->root.clock_us, &s->rule, err));
    return check_tags_are_there(s, err);
}

ts_status selection_compile_for_store(store_view *v, const audience_selection *who, selection *s,
                                      ts_error *err)
{
    const config *c = v->config;
    *s = (selection){.view = v, .who = *who};
    TRY(ids_follow_aliases(v, who->only, FOLLOW_TO_LATEST, &s->only_followed, err));
    TRY(ids_follow_aliases(v, who->excluded, FOLLOW_TO_ALL, &s->excluded_followed, err));
    s->who.only = s->only_followed ? s->only_followed : who->only;
    s->who.excluded = s->excluded_followed ? s->excluded_followed : who->excluded;
    if (who->condition)
        TRY(compile_audience(c->definitions, c->audiences, who->condition, v->root.clock_us, &s->owner,
                             &s->condition, err));
    /* Going on without it would mail the very people whom it is there to spare. */
    if (!c->suppress || who->include_suppressed || compile_rule(s, err) == TS_OK)
        return TS_OK;
    error_prefix(err, "cannot apply `suppress`: ");
    err->position = 0;
    return err->status;
}

ts_status selection_compile(store_view *v, const audience_selection *who, selection *s, ts_error *err)
{
    TRY(selection_compile_for_store(v, who, s, err));
    return selection_prepare_for_engine(s, err);
}

ts_status selection_compile_for_list(store_view *v, const audience_selection *who, selection *s,
                                     ts_error *err)
{
    TRY(selection_compile_for_store(v, who, s, err));
    s->is_list = true;
    TRY(list_check_restore(v, err));
    return s->rule ? list_check(v, s->rule, err) : TS_OK;
}

void selection_free(selection *s)
{
    id_set_free(s->only_followed);
    id_set_free(s->excluded_followed);
    suppress_rule_free(s->rule);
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
