#include "sync/audience/selection.h"

#include "sync/audience/strangers.h"
#include "sync/audience/suppression.h"

/* A list of ids up to this long also goes into the query, to spare walking the whole audience. */
enum { IDS_IN_QUERY = 10000 };
/* The engine sends a small document whole faster than it picks fields out of it. */
enum { SMALL_DOCUMENT_TAGS = 30 };

ts_status selection_compile(store_view *v, const audience_selection *who, selection *s, ts_error *err)
{
    const config *c = v->config;
    *s = (selection){.view = v, .engine = v->workspace->engine, .who = who};
    if (who->condition)
        TRY(compile_audience(c->definitions, c->audiences, who->condition, v->clock_us, &s->owner,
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
    s->members = condition_and(memory, s->condition, condition_of(memory, EXPR_NOT, s->suppress, NULL, 0));
    return TS_OK;
}

ts_status selection_compile_for_list(store_view *v, const audience_selection *who, selection *s,
                                     ts_error *err)
{
    g_auto(withheld) found = {0};
    TRY(suppression_require_input(v, who->include_suppressed, err));
    TRY(store_view_require_index(v, err));
    TRY(withheld_find(v, who, &found, err));
    TRY(selection_compile(v, who, s, err));
    s->withheld = found;
    found = (withheld){0};
    return TS_OK;
}

void selection_free(selection *s)
{
    withheld_free(&s->withheld);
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
    TRY(search_once(s->engine, s->view->config->name, body, &reply, err));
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

json_t *wanted_fields(const config *c, const bool *wanted)
{
    json_t *fields = json_array();
    for (size_t i = 0; wanted && i < c->definitions->tag_count; i++)
        if (wanted[i])
            json_array_append_new(fields, json_string(c->definitions->tags[i].name));
    return fields;
}

static bool is_whole_document_cheaper(const config *c, const bool *wanted)
{
    for (size_t i = 0; wanted && i < c->definitions->tag_count; i++)
        if (c->definitions->tags[i].shape == SHAPE_KEYED && !wanted[i])
            return false;
    return c->definitions->tag_count <= SMALL_DOCUMENT_TAGS;
}

ts_status read_member(document_reader *reader, str user, str source, const value **values, ts_error *err)
{
    *values = document_values(reader, user, source);
    if (*values)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the document of user \"%.*s\" does not fit the tags' definitions",
                   STR_ARG(user));
    error_hint(err, "run tagsync sync, then tagsync verify --repair");
    return TS_ERR_REFUSED;
}

typedef struct {
    const audience_selection *who;
    document_reader *reader;
    member_visitor visit; /* NULL to count only */
    void *context;
    withheld withheld;
    const id_set *strangers; /* in the list to exclude; may be NULL */
    uint64_t count, withheld_count, excluded_count;
} member_walk;

static ts_status visit_hit(void *context, const search_hit *hit, ts_error *err)
{
    member_walk *w = context;
    if (w->who->only && !id_set_has(w->who->only, hit->user))
        return TS_OK;
    if (w->who->excluded && id_set_has(w->who->excluded, hit->user)) {
        w->excluded_count++;
        return TS_OK;
    }
    if (withheld_has(&w->withheld, hit->user)) {
        w->withheld_count += w->withheld.suppressed && id_set_has(w->withheld.suppressed, hit->user);
        return TS_OK;
    }
    if (w->strangers)
        TRY(strangers_check(w->strangers, hit->user, err));
    w->count++;
    if (!w->visit)
        return TS_OK;
    const value *values = NULL;
    TRY(read_member(w->reader, hit->user, hit->source, &values, err));
    return w->visit(w->context, hit->user, values, err);
}

static const expr *narrow_to_list(const selection *s, arena *memory, const expr *condition)
{
    const id_set *only = s->who->only;
    if (!only || id_set_size(only) > IDS_IN_QUERY)
        return condition;
    value *users = ARENA_NEW(memory, value, id_set_size(only));
    size_t count = 0;
    str user;
    for (size_t position = 0; id_set_next(only, &position, &user);)
        users[count++] = value_string(user);
    expr *user_id = ARENA_NEW(memory, expr, 1);
    *user_id = (expr){.op = EXPR_TAG, .type = VALUE_STRING, .index = s->view->config->definitions->tag_count};
    return condition_and(memory, condition, condition_of(memory, EXPR_IN, user_id, users, count));
}

static ts_status walk_matches(const selection *s, const expr *condition, const bool *wanted, member_walk *w,
                              ts_error *err)
{
    const config *c = s->view->config;
    g_auto(arena) memory = {0};
    json_auto_t *query = NULL;
    TRY(query_build(c->definitions, narrow_to_list(s, &memory, condition), &query, err));
    if (!w->visit && !s->who->only && !s->who->excluded)
        return search_count(s->engine, c->name, query, &w->count, err);
    json_auto_t *fields = wanted_fields(c, wanted);
    const search_walk walk = {.index = c->name,
                              .query = query,
                              .with_source = json_array_size(fields) > 0,
                              .wants_users = true,
                              .source_fields = is_whole_document_cheaper(c, wanted) ? NULL : fields,
                              .visit = visit_hit,
                              .context = w};
    return search_walk_all(s->engine, &walk, err);
}

ts_status selection_walk(const selection *s, const bool *wanted, member_visitor visit, void *context,
                         audience_size *size, ts_error *err)
{
    g_auto(arena) memory = {0};
    g_autoptr(document_reader) reader = document_reader_new(s->view->config->definitions, wanted);
    g_autoptr(id_set) strangers = NULL;
    if (s->who->excluded && !s->who->trusts_ids)
        TRY(strangers_find(s->view->workspace, s->who->excluded, &strangers, err));
    member_walk suppressed = {.who = s->who};
    member_walk members = {s->who, reader, visit, context, s->withheld, .strangers = strangers};
    if (s->suppress)
        TRY(walk_matches(s, condition_and(&memory, s->condition, s->suppress), NULL, &suppressed, err));
    TRY(walk_matches(s, s->members, wanted, &members, err));
    *size = (audience_size){members.count, suppressed.count + members.withheld_count, members.excluded_count};
    return TS_OK;
}
