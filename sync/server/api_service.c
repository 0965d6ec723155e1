/* The deployment as a whole: posted batches, what it defines, and its health. */
#include <inttypes.h>

#include "sync/admin/admin.h"
#include "sync/query/cache.h"
#include "sync/server/handlers.h"

ts_status handle_batch(request *r, ts_error *err)
{
    workspace *w = r->worker->workspace;
    const source_config *source = NULL;
    if (definitions_find_source(w->config->definitions, r->name, &source, err) != TS_OK)
        return err->status = TS_ERR_NOT_FOUND;
    TRY(workspace_refuse_if_local(w, "take a batch", err));
    if (!r->body.size)
        return error_set(err, TS_ERR_DATA, "the body is empty; send rows as CSV or JSON Lines");

    const str body = buffer_str(&r->body);
    sync_options options = r->service->options->sync;
    options.source = source->name;
    options.body = &body;
    sync_summary summary = {0};
    const ts_status status = sync_run(w, &options, &summary, err);
    if (status == TS_ERR_DATA || status == TS_ERR_CONFIG || (status != TS_OK && !summary.is_stored))
        return status;

    /* The rows are safe, so the sender may let go of them; a later sync does what is left. */
    json_t *result = sync_summary_json(&summary, w->config->definitions->zone);
    if (status != TS_OK)
        json_object_set_new(result, "delayed_by", error_json(err));
    r->service->rows_posted += summary.rows_new;
    r->service->rows_rejected += summary.rows_rejected;
    return reply_json(r, result);
}

static json_t *sources_json(const config *c)
{
    json_t *list = json_array();
    for (const source_config *s = c->definitions->sources;
         s < c->definitions->sources + c->definitions->source_count; s++) {
        json_t *fields = json_array();
        for (const source_field *f = s->fields; f < s->fields + s->field_count; f++)
            json_array_append_new(
                fields, json_pack("{ss sb}", "name", f->name, "is_number", f->type != VALUE_STRING));
        json_array_append_new(list, json_pack("{ss ss so}", "name", s->name, "kind",
                                              s->kind == SOURCE_TAGS ? "tags" : "events", "fields", fields));
    }
    return list;
}

static json_t *funnels_json(const config *c)
{
    json_t *list = json_array();
    for (const funnel *f = c->definitions->funnels;
         f < c->definitions->funnels + c->definitions->funnel_count; f++) {
        json_t *steps = json_array();
        for (size_t i = 0; i < f->step_count; i++)
            json_array_append_new(steps, json_string(f->steps[i].name));
        json_array_append_new(
            list, json_pack("{ss ss so}", "name", f->name, "mode", FUNNEL_MODES[f->mode], "steps", steps));
    }
    return list;
}

/* Unlike the catalogue, this needs no engine. */
static json_t *tags_json(const config *c)
{
    json_t *list = json_array();
    for (const tag *t = c->definitions->tags; t < c->definitions->tags + c->definitions->tag_count; t++)
        if (t->origin != TAG_IMPORTED || t->is_seen)
            json_array_append_new(list, audience_describe_tag(t));
    return list;
}

ts_status handle_project(request *r, ts_error *err G_GNUC_UNUSED)
{
    const store_view *v = r->worker->view;
    const config *c = v->config;
    json_t *audiences = json_array();
    for (const audience *a = c->audiences.items; a < c->audiences.items + c->audiences.count; a++)
        json_array_append_new(audiences, json_pack("{ss ss}", "name", a->name, "condition", a->condition));
    return reply_json(r, json_pack("{ss ss ss so so so so ss? so}", "name", c->name, "timezone",
                                   zone_name(c->definitions->zone), "clock",
                                   time_text_of(v->root.clock_us, c->definitions->zone).text, "sources",
                                   sources_json(c), "funnels", funnels_json(c), "tags", tags_json(c),
                                   "audiences", audiences, "suppress", c->suppress, "keep_seconds",
                                   c->definitions->keep_us ? json_integer(c->definitions->keep_us / SECOND_US)
                                                           : json_null()));
}

/* With a mistake in the file the server goes on by the last good one, but no sync runs. */
static ts_status read_status(request *r, json_t **status, ts_error *err)
{
    TRY(admin_status(r->worker->workspace, ADMIN_MAX_AGE_US, status, err));
    ts_error mistake;
    if (pool_reload(r->service->pool, &mistake) != TS_OK) {
        json_array_append_new(json_object_get(*status, "problems"), json_string(mistake.message));
        json_object_set_new(*status, "healthy", json_false());
    }
    return TS_OK;
}

ts_status handle_status(request *r, ts_error *err)
{
    json_t *status = NULL;
    TRY(read_status(r, &status, err));
    return reply_json(r, status);
}

/* Look-ups and posts need only Redis, so an engine that is down must not take the server out of rotation. */
ts_status handle_health(request *r, ts_error *err)
{

    /* Anyone may ask this, so the answer names no address. */
    if (store_time(r->worker->workspace->store, &(int64_t){0}, err) != TS_OK)
        return error_set(err, TS_ERR_UNAVAILABLE, "Redis does not answer");
    return reply_bytes(r, TYPE_JSON, STR("{\"ok\":true}\n"));
}

static void describe_metric(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP tagsync_%s %s\n# TYPE tagsync_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void add_metric(GString *out, const char *name, const char *help, int64_t n)
{
    describe_metric(out, name, help);
    g_string_append_printf(out, "tagsync_%s %" PRId64 "\n", name, n);
}

/* A source's name needs no escaping. */
static void add_source_metrics(GString *out, const json_t *sources)
{
    static const char *const GAUGES[][2] = {
        {"latest_input_age_seconds", "Time since the source last gave rows."},
        {"rows", "Rows in the last run that had any."},
        {"rows_rejected", "Of those, the rows that could not be read."},
        {"cells_rejected", "Cells that could not be read in that run."},
    };
    for (size_t i = 0; sources && i < G_N_ELEMENTS(GAUGES); i++) {
        g_autofree char *name = g_strconcat("source_", GAUGES[i][0], NULL);
        describe_metric(out, name, GAUGES[i][1]);
        for (size_t k = 0; k < json_array_size(sources); k++) {
            const json_t *source = json_array_get(sources, k);
            if (json_is_integer(json_object_get(source, GAUGES[i][0])))
                g_string_append_printf(out, "tagsync_%s{source=\"%s\"} %lld\n", name,
                                       json_text_at(source, "name"), json_integer_at(source, GAUGES[i][0]));
        }
    }
}

static void add_status_metrics(GString *out, const json_t *status)
{
    static const char *const GAUGES[][2] = {
        {"users", "Users in the store."},
        {"index_documents", "Documents in the index."},
        {"documents_pending", "Documents that wait for the engine."},
        {"documents_parked", "Documents that the engine rejected."},
        {"oldest_pending_seconds", "How long the oldest pending document has waited."},
        {"last_success_age_seconds", "Time since the last sync that succeeded."},
        {"clock_age_seconds", "Time since the moment that the tags are as of."},
        {"redis_bytes", "Memory that Redis uses."},
    };
    add_metric(out, "healthy", "1 if the store can be read and the status names no problem.",
               json_is_true(json_object_get(status, "healthy")));
    for (size_t i = 0; i < G_N_ELEMENTS(GAUGES); i++) {
        const json_t *n = json_object_get(status, GAUGES[i][0]);
        if (json_is_number(n))
            add_metric(out, GAUGES[i][0], GAUGES[i][1], (int64_t)json_number_value(n));
    }
    if (status)
        add_metric(out, "lists_wait", "1 while lists of users are refused.",
                   json_is_true(json_object_get(status, "lists_wait")));
    add_source_metrics(out, json_object_get(status, "sources"));
}

/* Answers during an outage too, when it matters most: the store's gauges are then left out. */
ts_status handle_metrics(request *r, ts_error *err)
{
    json_auto_t *status = NULL;
    g_autoptr(GString) out = g_string_new("");
    add_status_metrics(out, read_status(r, &status, err) == TS_OK ? status : NULL);
    add_metric(out, "posted_rows_total", "New rows in posted batches.", (int64_t)r->service->rows_posted);
    add_metric(out, "posted_rows_rejected_total", "Posted rows that could not be read.",
               (int64_t)r->service->rows_rejected);
    timeline_cache *cache = r->worker->workspace->cache;
    const cache_size cached = cache ? timeline_cache_size(cache) : (cache_size){0};
    add_metric(out, "cache_bytes", "Memory that holds timelines.", (int64_t)cached.bytes);
    add_metric(out, "cache_events", "Events in that memory.", (int64_t)cached.events);
    add_metric(out, "cache_partitions", "Partitions in that memory, of 256.", (int64_t)cached.partitions);
    add_metric(out, "http_connections", "Open connections.", r->service->connections);
    describe_metric(out, "http_replies_total", "Replies, by the class of their status.");
    for (unsigned digit = 2; digit < STATUS_CLASSES; digit++)
        g_string_append_printf(out, "tagsync_http_replies_total{class=\"%uxx\"} %" PRIu64 "\n", digit,
                               (uint64_t)r->service->replies[digit]);
    return reply_bytes(r, TYPE_METRICS, arena_copy(&r->memory, (str){out->str, out->len}));
}
