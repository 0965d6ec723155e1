/* Single requests to the engine, each tried again until it is answered or patience runs out. */
#include "sync/elastic/engine.h"

#include "mapping/base/value.h"
#include "sync/base/retry.h"
#include "sync/elastic/http.h"

/* For an engine whose every URL refuses the connection. */
enum { ABSENT_PATIENCE_MS = 100 };

ts_status engine_new(const engine_config *c, const observer *o, engine **out, ts_error *err)
{
    g_autoptr(engine) e = g_new0(engine, 1);
    *out = NULL;
    e->config = c;
    e->observer = o;
    TRY(http_settings_read(c, &e->http, err));
    *out = g_steal_pointer(&e);
    return TS_OK;
}

void engine_free(engine *e)
{
    if (!e)
        return;
    http_exchange_free(&e->exchange);
    http_settings_free(&e->http);
    g_free(e);
}

const char *engine_address(const engine *e)
{
    return e->http.address;
}

static int should_abort(void *context, G_GNUC_UNUSED curl_off_t to_get, G_GNUC_UNUSED curl_off_t got,
                        G_GNUC_UNUSED curl_off_t to_send, G_GNUC_UNUSED curl_off_t sent)
{
    const engine *e = context;
    ts_error stopped;
    return monotonic_ms() - e->sent_ms >= STOP_GRACE_MS && observer_check(e->observer, &stopped) != TS_OK;
}

typedef struct {
    http_request request;
    int tolerated;
    bool (*parse)(void *context, str body);
    void *context;
    size_t unreached; /* attempts in a row that found nothing listening */
} call;

static ts_status attempt(engine *e, call *c, ts_error *err)
{
    http_exchange *x = &e->exchange;
    http_prepare(x, &e->http, e->turn, &c->request);
    curl_easy_setopt(x->curl, CURLOPT_XFERINFOFUNCTION, should_abort);
    curl_easy_setopt(x->curl, CURLOPT_XFERINFODATA, e);
    curl_easy_setopt(x->curl, CURLOPT_NOPROGRESS, 0L);
    e->sent_ms = monotonic_ms();
    const CURLcode result = curl_easy_perform(x->curl);
    if (result == CURLE_ABORTED_BY_CALLBACK)
        TRY(observer_check(e->observer, err));
    c->unreached =
        result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST ? c->unreached + 1 : 0;
    const ts_status status = http_judge(x, result, err);
    if (status != TS_OK && (!x->status || x->status != c->tolerated))
        return status;
    buffer_text(&x->reply);
    if (c->parse(c->context, buffer_str(&x->reply)))
        return TS_OK;
    /* A tolerated status whose body is not the engine's, such as a proxy's 404 page, stays a failure. */
    return status != TS_OK ? status : http_garbled(x, err);
}

static char *write_body(const json_t *body)
{
    if (!json_is_array(body))
        return body ? json_dumps(body, JSON_COMPACT) : NULL;
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(body); i++) {
        g_autofree char *line = json_dumps(json_array_get(body, i), JSON_COMPACT);
        g_string_append_printf(lines, "%s\n", line);
    }
    return g_string_free(lines, FALSE);
}

ts_status engine_call_raw(engine *e, const engine_request *request, bool (*parse)(void *context, str body),
                          void *context, ts_error *err)
{
    TRY(error_copy(err, &e->http.unusable));
    g_autofree char *path =
        request->index ? g_strconcat("/", request->index, request->path, NULL) : g_strdup(request->path);
    g_autofree char *body = write_body(request->body);
    call c = {{request->method, path,
               json_is_array(request->body) ? "application/x-ndjson" : "application/json",
               str_of(body ? body : ""), 0},
              request->tolerated,
              parse,
              context,
              0};
    retry attempts = {0};
    for (size_t tries = 1;; tries++, e->turn++) {
        const ts_status status = attempt(e, &c, err);
        if (status != TS_ERR_UNAVAILABLE)
            return status;
        if (tries % e->http.endpoint_count)
            continue;
        const bool is_absent = c.unreached == tries;
        int64_t pause_ms = 0;
        if (!retry_again(&attempts, is_absent ? ABSENT_PATIENCE_MS : retry_patience_ms(), &pause_ms))
            return status;
        TRY(observer_sleep(e->observer, pause_ms, err));
    }
}

static bool parse_json(void *context, str body)
{
    json_t **parsed = context;
    *parsed = json_loadb(body.data, body.size, JSON_ALLOW_NUL, NULL);
    return *parsed != NULL;
}

ts_status engine_call(engine *e, const engine_request *request, json_t **reply, ts_error *err)
{
    json_auto_t *parsed = NULL;
    const ts_status status = engine_call_raw(e, request, parse_json, (void *)&parsed, err);
    if (reply)
        *reply = g_steal_pointer(&parsed);
    return status;
}

ts_status engine_call_shards(engine *e, const engine_request *request,
                             ts_status (*check)(const char *index, const json_t *reply, ts_error *err),
                             json_t **reply, ts_error *err)
{
    for (bool is_last_try = false;; is_last_try = true) {
        ts_status status = engine_call(e, request, reply, err);
        if (status == TS_OK)
            status = check(request->index, *reply, err);
        if (status == TS_OK)
            return TS_OK;
        json_decref(g_steal_pointer(reply));
        if (is_last_try || (e->exchange.status != 200 && e->exchange.status != 404))
            return status;
    }
}

ts_status engine_identify(engine *e, ts_error *err)
{
    if (e->is_identified)
        return TS_OK;
    json_auto_t *reply = NULL;
    /* Elastic's smallest build answers 405 here. */
    TRY(engine_call(e, &(engine_request){.method = "GET", .path = "/", .tolerated = 405}, &reply, err));
    const json_t *version = json_object_get(reply, "version");
    const char *tagline = json_text_at(reply, "tagline");
    if (!json_text_at(version, "number") && e->exchange.status != 405)
        return error_set(err, TS_ERR_REFUSED, "%s is neither Elasticsearch nor OpenSearch",
                         engine_address(e));
    /* In Amazon's compatibility mode only the tagline tells. */
    e->is_opensearch = !g_strcmp0(json_text_at(version, "distribution"), "opensearch") ||
                       (tagline && strstr(tagline, "OpenSearch"));
    e->is_serverless = !g_strcmp0(json_text_at(version, "build_flavor"), "serverless");
    e->is_identified = true;
    return TS_OK;
}
