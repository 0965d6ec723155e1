/* Indexes are NAME.1, NAME.2, ...; a rebuild fills the next behind the alias NAME.spare, and leaves the old
 * one there until nothing reads it.
 *
 * Each alias marks its index as the write index. An alias may have only one, so the engine itself refuses a
 * second index behind it. Nothing is deleted unless it bears this name's mark. */
#include "sync/elastic/index.h"

#include "mapping/index/mappings.h"
#include "mapping/index/reply.h"
#include "sync/elastic/http.h"

char *index_spare_alias(const engine_config *c)
{
    return g_strconcat(c->name, ".spare", NULL);
}

/* An object with a member for each index that the name, alias or pattern stands for. */
static ts_status describe(engine *e, const char *name, json_t **found, ts_error *err)
{
    const engine_request request = {
        .method = "GET",
        .path = "?expand_wildcards=open,closed&filter_path=*.aliases.*.is_write_index,*.mappings._meta,"
                "*.settings.index.uuid,*.settings.index.provided_name,status",
        .tolerated = 404,
        .index = name};
    TRY(engine_call(e, &request, found, err));
    if (e->exchange.status == 404)
        json_object_clear(*found);
    return TS_OK;
}

static ts_status describe_family(engine *e, json_t **found, ts_error *err)
{
    g_autofree char *pattern = g_strconcat(e->config->name, ".*", NULL);
    return describe(e, pattern, found, err);
}

static const char *store_of(const engine *e, const json_t *index)
{
    return mappings_store_id(json_object_get(index, "mappings"), e->config->name);
}

static bool is_behind(const json_t *index, const char *alias)
{
    return json_object_get(json_object_get(index, "aliases"), alias) != NULL;
}

/* N of NAME.N; 0 for any other index of the family. */
static uint64_t number_of(const char *index)
{
    const char *dot = strchr(index, '.');
    guint64 number = 0;
    return dot && g_ascii_string_to_unsigned(dot + 1, 10, 1, INT64_MAX, &number, NULL) ? number : 0;
}

static ts_status find_behind(engine *e, const char *alias, index_info *out, ts_error *err)
{
    json_auto_t *found = NULL;
    *out = (index_info){0};
    TRY(describe(e, alias, &found, err));
    const char *name = NULL;
    const json_t *index = NULL;
    json_object_foreach(found, name, index)
    {
        const char *store_id = store_of(e, index);
        if (!store_id || g_str_equal(name, alias) || json_object_size(found) > 1) {
            error_describe(err, TS_ERR_REFUSED,
                           "\"%s\" at %s is an index or alias that tagsync did not create", alias,
                           engine_address(e));
            error_hint(
                err, "choose another `name` in the configuration, or remove it yourself if it is not needed");
            return TS_ERR_REFUSED;
        }
        const json_t *settings = json_object_get(json_object_get(index, "settings"), "index");
        const char *uuid = json_text_at(settings, "uuid");
        out->exists = true;
        g_strlcpy(out->name, name, sizeof out->name);
        g_strlcpy(out->uuid, uuid ? uuid : "", sizeof out->uuid); /* Serverless does not tell */
        g_strlcpy(out->store_id, store_id, sizeof out->store_id);
    }
    return TS_OK;
}

ts_status index_find(engine *e, index_info *out, ts_error *err)
{
    return find_behind(e, e->config->name, out, err);
}

ts_status index_put(engine *e, const engine_config *c, const char *index, json_t *body, ts_error *err)
{
    TRY(engine_identify(e, err));
    json_t *settings = mappings_settings(c, e->is_serverless);
    json_object_set_new(body, "settings", settings);
    const engine_request request = {"PUT", "", body, .index = index};
    ts_status status = engine_call(e, &request, NULL, err);
    /* A cluster that spans zones has its own rule for replicas, and then its own default. */
    if (e->exchange.status == 400 && json_object_del(settings, "auto_expand_replicas") == 0)
        status = engine_call(e, &request, NULL, err);
    if (status != TS_OK)
        error_prefix(err, "cannot create the index %s: ", index);
    return status;
}

/* A refusal may only mean that another process, or an attempt whose reply was lost, got there first. */
static ts_status create_next(engine *e, const json_t *family, const char *alias, const char *store_id,
                             index_info *out, ts_error *err)
{
    const engine_config *c = e->config;
    uint64_t highest = 0;
    const char *name = NULL;
    const json_t *index = NULL;
    json_object_foreach((json_t *)family, name, index)
    {
        highest = MAX(highest, number_of(name));
    }
    g_autofree char *next = g_strdup_printf("%s.%" G_GUINT64_FORMAT, c->name, highest + 1);
    json_auto_t *body = json_pack("{s:o, s:{s:{s:b}}}", "mappings", mappings_initial(c->name, store_id),
                                  "aliases", alias, "is_write_index", true);
    ts_error refusal;
    const ts_status created = index_put(e, c, next, body, &refusal);
    TRY(find_behind(e, alias, out, err));
    if (out->exists)
        return TS_OK;
    if (created == TS_OK)
        return error_set(err, TS_ERR_UNAVAILABLE, "the index %s was deleted as soon as it was created", next);
    return error_copy(err, &refusal);
}

ts_status index_create(engine *e, const char *store_id, index_info *out, ts_error *err)
{
    /* Listed first: an index that appears later has the number that this process picks, and so refuses it. */
    json_auto_t *family = NULL;
    TRY(describe_family(e, &family, err));
    TRY(index_find(e, out, err));
    return out->exists ? TS_OK : create_next(e, family, e->config->name, store_id, out, err);
}

/* Those behind `alias`, or all if it is NULL. */
static ts_status delete_numbered(engine *e, const char *alias, ts_error *err)
{
    json_auto_t *family = NULL;
    TRY(describe_family(e, &family, err));
    const char *name = NULL;
    const json_t *index = NULL;
    json_object_foreach(family, name, index)
    {
        if (number_of(name) && store_of(e, index) && (!alias || is_behind(index, alias)))
            TRY(engine_call(e, &(engine_request){"DELETE", "", NULL, 404, name}, NULL, err));
    }
    return TS_OK;
}

ts_status index_delete_spare(engine *e, ts_error *err)
{
    g_autofree char *alias = index_spare_alias(e->config);
    return delete_numbered(e, alias, err);
}

ts_status index_is_spare_read(engine *e, bool *is_read, ts_error *err)
{
    g_autofree char *alias = index_spare_alias(e->config);
    json_auto_t *reply = NULL;
    json_int_t readers = 0;
    TRY(engine_identify(e, err));
    const engine_request request = {
        "GET", "/_stats/search?filter_path=_all.total.search.open_contexts,status", NULL, 404, alias};
    if (!e->is_serverless) /* which does not tell */
        TRY(engine_call(e, &request, &reply, err));
    json_unpack(reply, "{s:{s:{s:{s:I}}}}", "_all", "total", "search", "open_contexts", &readers);
    *is_read = readers > 0;
    return TS_OK;
}

ts_status index_create_spare(engine *e, const char *store_id, index_info *out, ts_error *err)
{
    g_autofree char *alias = index_spare_alias(e->config);
    json_auto_t *family = NULL;
    TRY(describe_family(e, &family, err));
    TRY(delete_numbered(e, alias, err));
    return create_next(e, family, alias, store_id, out, err);
}

ts_status index_delete_all(engine *e, ts_error *err)
{
    return delete_numbered(e, NULL, err);
}

static void add_alias_move(json_t *actions, const char *index, const char *from, const char *to)
{
    json_array_append_new(actions, json_pack("{s:{s:s, s:s}}", "remove", "index", index, "alias", from));
    json_array_append_new(actions, json_pack("{s:{s:s, s:s, s:b}}", "add", "index", index, "alias", to,
                                             "is_write_index", true));
}

ts_status index_swap(engine *e, const index_info *old, const index_info *spare, ts_error *err)
{
    const engine_config *c = e->config;
    g_autofree char *spare_alias = index_spare_alias(c);
    json_t *actions = json_array();
    add_alias_move(actions, spare->name, spare_alias, c->name);
    if (old->exists)
        add_alias_move(actions, old->name, c->name, spare_alias);
    json_auto_t *body = json_pack("{s:o}", "actions", actions);
    const ts_status status = engine_call(e, &(engine_request){"POST", "/_aliases", .body = body}, NULL, err);
    if (status != TS_ERR_REFUSED)
        return status;
    /* Sent again after a lost reply, it finds the aliases moved. */
    index_info current;
    ts_error ignored;
    return index_find(e, &current, &ignored) == TS_OK && g_str_equal(current.name, spare->name) ? TS_OK
                                                                                                : status;
}

ts_status index_prepare(engine *e, const char *index, const json_t *wanted, bool *fits, ts_error *err)
{
    json_auto_t *found = NULL;
    TRY(engine_call(e, &(engine_request){"GET", "/_mapping", NULL, 0, index}, &found, err));
    const json_t *existing = json_object_get(json_object_iter_value(json_object_iter(found)), "mappings");
    const mappings_fit fit = mappings_compare(existing, wanted);
    *fits = fit != MAPPINGS_CLASHING;
    if (fit != MAPPINGS_LACKING)
        return TS_OK;
    const ts_status status =
        engine_call(e, &(engine_request){"PUT", "/_mapping", wanted, 0, index}, NULL, err);
    *fits = !e->exchange.met_limit;
    return *fits ? status : TS_OK;
}

static ts_status check_refreshed(const char *index, const json_t *reply, ts_error *err)
{
    const json_t *shards = json_object_get(reply, "_shards");
    if (json_integer_at(shards, "successful") > 0 && json_integer_at(shards, "failed") == 0)
        return TS_OK;
    const json_t *first = json_array_get(json_object_get(shards, "failures"), 0);
    g_autofree char *reason = engine_error_text(json_object_get(first, "reason"));
    error_describe(err, TS_ERR_UNAVAILABLE, "a shard of %s could not be made searchable", index);
    error_cause(err, "%s", reason);
    return TS_ERR_UNAVAILABLE;
}

ts_status index_refresh(engine *e, const char *index, ts_error *err)
{
    json_auto_t *reply = NULL;
    return engine_call_shards(e, &(engine_request){"POST", "/_refresh", .index = index}, check_refreshed,
                              &reply, err);
}
