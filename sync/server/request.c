/* A parameter is text in a query and typed in a JSON body. Handlers see only the typed form. */
#include "sync/server/request.h"

#include <inttypes.h>

#include "mapping/base/suggest.h"
#include "mapping/model/user_id.h"

static const struct {
    const char *expected;
    json_type type;
} KINDS[] = {
    [PARAMETER_TEXT] = {"a string", JSON_STRING},
    [PARAMETER_NUMBER] = {"a whole number", JSON_INTEGER},
    [PARAMETER_SWITCH] = {"true or false", JSON_TRUE},
    [PARAMETER_LIST] = {"a list", JSON_ARRAY},
};

ts_status request_decode(request *r, str escaped, const char **out, ts_error *err)
{
    g_autofree char *text = g_uri_unescape_segment(escaped.data, escaped.data + escaped.size, NULL);
    if (!text || !g_utf8_validate(text, -1, NULL))
        return error_set(err, TS_ERR_CONFIG, "the URL is not percent-encoded UTF-8");
    *out = arena_copy(&r->memory, str_of(text)).data;
    return TS_OK;
}

static ts_status find_parameter(const route *taken, const char *name, const parameter **out, ts_error *err)
{
    *out = route_find_parameter(taken, name);
    if (*out)
        return TS_OK;
    suggestion nearest = suggestion_for(str_of(name));
    const parameter *known = NULL;
    for (size_t i = 0; (known = route_parameter(taken, i)); i++)
        suggestion_offer(&nearest, known->name);
    error_describe(err, TS_ERR_CONFIG, "unknown parameter \"%s\"", name);
    if (!suggestion_hint(&nearest, err))
        error_hint(err, "/v1/openapi.json lists the parameters");
    return TS_ERR_CONFIG;
}

/* Borrows `given`, which is NULL if it could not be read. */
static ts_status set_parameter(request *r, const parameter *p, json_t *given, ts_error *err)
{
    if (!given || (json_is_false(given) ? JSON_TRUE : json_typeof(given)) != KINDS[p->kind].type)
        return error_set(err, TS_ERR_CONFIG, "\"%s\" must be %s", p->name, KINDS[p->kind].expected);
    if (!r->parameters)
        r->parameters = json_object();
    json_t *earlier = json_object_get(r->parameters, p->name);
    if (earlier && p->kind != PARAMETER_LIST)
        return error_set(err, TS_ERR_CONFIG, "\"%s\" is given twice", p->name);
    if (earlier)
        json_array_extend(earlier, given);
    else
        json_object_set(r->parameters, p->name, given);
    return TS_OK;
}

static json_t *typed_from_text(parameter_kind kind, const char *text)
{
    if (kind == PARAMETER_TEXT)
        return json_string(text);
    if (kind == PARAMETER_LIST)
        return json_pack("[s]", text);
    return kind == PARAMETER_SWITCH && !*text ? json_true() : json_loads(text, JSON_DECODE_ANY, NULL);
}

static ts_status read_query_pair(request *r, const char *key, const char *escaped, ts_error *err)
{
    const char *name = NULL;
    const char *text = NULL;
    const parameter *p = NULL;
    TRY(request_decode(r, str_of(key), &name, err));
    TRY(request_decode(r, str_of(escaped ? escaped : ""), &text, err));
    TRY(find_parameter(r->route, name, &p, err));
    json_auto_t *given = typed_from_text(p->kind, text);
    return set_parameter(r, p, given, err);
}

typedef struct {
    request *request;
    ts_status status;
    ts_error *err;
} query_reading;

static enum MHD_Result visit_query_pair(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *key,
                                        const char *escaped)
{
    query_reading *query = context;
    query->status = read_query_pair(query->request, key, escaped, query->err);
    return query->status == TS_OK ? MHD_YES : MHD_NO;
}

/* A whole number serves where text is wanted, as an id or a limit. The caller owns the result. */
static json_t *as_text(json_t *given)
{
    return json_is_integer(given) ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(given))
                                  : json_incref(given);
}

static ts_status read_json_body(request *r, ts_error *err)
{
    json_error_t failure;
    json_auto_t *body = json_loadb(r->body.data, r->body.size, JSON_REJECT_DUPLICATES, &failure);
    if (!json_is_object(body)) {
        error_describe(err, TS_ERR_CONFIG, "the body must be a JSON object of parameters");
        if (!body)
            error_cause(err, "line %d: %s", failure.line, failure.text);
        return TS_ERR_CONFIG;
    }
    const char *name = NULL;
    json_t *given = NULL;
    json_object_foreach(body, name, given)
    {
        const parameter *p = NULL;
        TRY(find_parameter(r->route, name, &p, err));
        json_auto_t *taken = p->kind == PARAMETER_TEXT ? as_text(given) : json_incref(given);
        TRY(set_parameter(r, p, taken, err));
    }
    return TS_OK;
}

ts_status request_read_parameters(request *r, ts_error *err)
{
    query_reading query = {.request = r, .err = err};
    MHD_get_connection_values(r->connection, MHD_GET_ARGUMENT_KIND, visit_query_pair, &query);
    TRY(query.status);
    if (r->route->also_posts && r->body.size)
        TRY(read_json_body(r, err));
    const parameter *p = NULL;
    for (size_t i = 0; (p = route_parameter(r->route, i)); i++)
        if (p->is_required && !json_object_get(r->parameters, p->name)) {
            error_describe(err, TS_ERR_CONFIG, "the parameter \"%s\" is missing", p->name);
            error_hint(err, "%s", p->help);
            return TS_ERR_CONFIG;
        }
    return TS_OK;
}

const char *request_text(const request *r, const char *name)
{
    return json_text_at(r->parameters, name);
}

bool request_switch(const request *r, const char *name)
{
    return json_is_true(json_object_get(r->parameters, name));
}

ts_status request_number(const request *r, const char *name, int64_t least, int64_t most, int64_t *out,
                         ts_error *err)
{
    const json_t *given = json_object_get(r->parameters, name);
    if (!given)
        return TS_OK;
    const int64_t n = json_integer_value(given);
    if (n < least || n > most)
        return error_set(err, TS_ERR_CONFIG, "\"%s\" must be from %" PRId64 " to %" PRId64, name, least,
                         most);
    *out = n;
    return TS_OK;
}

ts_status request_user(const char *text, str *user, ts_error *err)
{
    TRY(user_id_normalise(str_of(text), user, err));
    return user->size ? TS_OK : error_set(err, TS_ERR_DATA, "\"%s\" is no user's id", text);
}

ts_status request_users(request *r, const char *name, given_users *out, ts_error *err)
{
    json_t *list = json_object_get(r->parameters, name);
    const size_t count = json_array_size(list);
    *out = (given_users){.ids = list ? ARENA_NEW(&r->memory, str, count + 1) : NULL, .count = count};
    for (size_t i = 0; list && i < count; i++) {
        json_array_set_new(list, i, as_text(json_array_get(list, i)));
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            return error_set(err, TS_ERR_CONFIG, "\"%s\" must hold only strings and whole numbers", name);
        TRY(request_user(text, &out->ids[i], err));
    }
    return TS_OK;
}

ts_status request_id_set(request *r, const char *name, id_set **out, ts_error *err)
{
    given_users users;
    TRY(request_users(r, name, &users, err));
    return users.ids ? id_set_of(users.ids, users.count, out, err) : TS_OK;
}
