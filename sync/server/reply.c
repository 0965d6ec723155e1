/* Every reply leaves through reply_send, so none lacks the headers that confine a browser. */
#include "sync/server/reply.h"

/* As many as a double holds for certain; more would show 0.1 as 0.10000000000000001. */
enum { DOUBLE_DIGITS = 15 };

static const struct {
    unsigned http_status;
    const char *code;
} FAILURES[] = {
    [TS_ERR_CONFIG] = {MHD_HTTP_BAD_REQUEST, "invalid"},
    [TS_ERR_DATA] = {MHD_HTTP_BAD_REQUEST, "unreadable"},
    [TS_ERR_NOT_FOUND] = {MHD_HTTP_NOT_FOUND, "not_found"},
    [TS_ERR_UNAVAILABLE] = {MHD_HTTP_SERVICE_UNAVAILABLE, "unavailable"},
    [TS_ERR_REFUSED] = {MHD_HTTP_CONFLICT, "refused"},
    [TS_ERR_STOPPED] = {MHD_HTTP_SERVICE_UNAVAILABLE, "stopped"},
    [TS_ERR_SYSTEM] = {MHD_HTTP_INTERNAL_SERVER_ERROR, "system"},
};

ts_status reply_bytes(request *r, const char *type, str body)
{
    r->response = MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(r->response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return TS_OK;
}

ts_status reply_json(request *r, json_t *object)
{
    json_t *notes = r->worker ? request_worker_notes(r->worker) : NULL;
    if (notes)
        json_object_set_new(object, "notes", notes);
    g_autofree char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(DOUBLE_DIGITS));
    g_autofree char *line = g_strconcat(text ? text : "", "\n", NULL);
    json_decref(object);
    return reply_bytes(r, TYPE_JSON, arena_copy(&r->memory, str_of(line)));
}

void reply_as_file(request *r, const char *file_name)
{
    g_autofree char *disposition = g_strdup_printf("attachment; filename=\"%s\"", file_name);
    MHD_add_response_header(r->response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    json_auto_t *notes = request_worker_notes(r->worker);
    g_autofree char *text = notes ? json_dumps(notes, JSON_ENSURE_ASCII) : NULL;
    if (text)
        MHD_add_response_header(r->response, "Tagsync-Notes", text);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (*text)
        json_object_set_new(object, key, json_string(text));
}

json_t *error_json(const ts_error *err)
{
    json_t *object = json_pack("{ss}", "code", FAILURES[err->status].code);
    set_text(object, "message", err->message);
    set_text(object, "cause", err->cause);
    set_text(object, "hint", err->hint);
    if (err->position)
        json_object_set_new(object, "position", json_integer(err->position));
    return object;
}

void reply_error(request *r, const ts_error *err)
{
    g_clear_pointer(&r->response, MHD_destroy_response);
    if (!r->status)
        r->status = FAILURES[err->status].http_status;
    reply_json(r, json_pack("{so}", "error", error_json(err)));
    if (r->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(r->response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (r->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(r->response, MHD_HTTP_HEADER_RETRY_AFTER, "5");
    if (r->status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        g_autofree char *methods = routes_methods(r->path);
        MHD_add_response_header(r->response, MHD_HTTP_HEADER_ALLOW, methods);
    }
}

enum MHD_Result reply_send(request *r)
{
    static const char *const HEADERS[][2] = {
        {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; "
                                    "frame-ancestors 'none'; require-trusted-types-for 'script'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(HEADERS); i++)
        MHD_add_response_header(r->response, HEADERS[i][0], HEADERS[i][1]);
    const unsigned status = r->status ? r->status : MHD_HTTP_OK;
    r->service->replies[status / STATUS_CLASS_SIZE]++;
    const enum MHD_Result result = MHD_queue_response(r->connection, status, r->response);
    g_clear_pointer(&r->response, MHD_destroy_response);
    return result;
}
