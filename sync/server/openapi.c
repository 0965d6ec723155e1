/* Generates the OpenAPI document from the table of routes and the reply schemas in web/schemas.json. */
#include "sync/server/handlers.h"

static json_t *parameter_schema(const parameter *p)
{
    static const char *const TYPES[] = {[PARAMETER_TEXT] = "string",
                                        [PARAMETER_NUMBER] = "integer",
                                        [PARAMETER_SWITCH] = "boolean",
                                        [PARAMETER_LIST] = "array"};
    json_t *items = p->kind == PARAMETER_LIST ? json_pack("{s[ss]}", "type", "string", "integer") : NULL;
    return json_pack("{ss ss so*}", "type", TYPES[p->kind], "description", p->help, "items", items);
}

static json_t *url_parameters(const route *r, bool has_query)
{
    json_t *list = json_array();
    const char *placeholder = strchr(r->path, '{');
    if (placeholder)
        json_array_append_new(list, json_pack("{ss% ss sb s{ss}}", "name", placeholder + 1,
                                              strcspn(placeholder + 1, "}"), "in", "path", "required", true,
                                              "schema", "type", "string"));
    const parameter *p = NULL;
    for (size_t i = 0; has_query && (p = route_parameter(r, i)); i++)
        if (route_find_parameter(r, p->name) == p)
            json_array_append_new(list, json_pack("{ss ss sb ss so}", "name", p->name, "in", "query",
                                                  "required", p->is_required, "description", p->help,
                                                  "schema", parameter_schema(p)));
    return list;
}

static json_t *json_content(json_t *schema)
{
    return json_pack("{s{so}}", TYPE_JSON, "schema", schema);
}

static json_t *named_content(const char *schema)
{
    return json_content(json_pack("{ss+}", "$ref", "#/components/schemas/", schema));
}

static json_t *text_content(const char *media_types)
{
    json_t *content = json_object();
    g_auto(GStrv) types = g_strsplit(media_types, " ", -1);
    for (char **type = types; *type; type++)
        json_object_set_new(content, *type, json_pack("{s{ss}}", "schema", "type", "string"));
    return content;
}

static json_t *parameters_as_content(const route *r)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    const parameter *p = NULL;
    for (size_t i = 0; (p = route_parameter(r, i)); i++) {
        if (route_find_parameter(r, p->name) != p)
            continue;
        json_object_set_new(properties, p->name, parameter_schema(p));
        if (p->is_required)
            json_array_append_new(required, json_string(p->name));
    }
    return json_content(json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
                                  required, "additionalProperties", false));
}

static json_t *security(access_level access)
{
    if (access == ACCESS_PUBLIC)
        return json_array();
    return access == ACCESS_WRITE ? json_pack("[{s[]}]", "writeToken") : json_pack("[{s[]} {}]", "readToken");
}

static json_t *operation(const route *r, bool is_posted_twin)
{
    json_t *success = r->schema ? named_content(r->schema) : text_content(r->replies);
    json_t *responses = json_pack("{s{ss so} s{ss so}}", "200", "description", "Done", "content", success,
                                  "default", "description", "A failure", "content", named_content("Failure"));
    json_t *described = json_pack("{ss+ ss so so so}", "operationId", r->id, is_posted_twin ? "ByPost" : "",
                                  "summary", r->summary, "parameters", url_parameters(r, !is_posted_twin),
                                  "security", security(r->access), "responses", responses);
    if (is_posted_twin || r->accepts)
        json_object_set_new(described, "requestBody",
                            json_pack("{so}", "content",
                                      is_posted_twin ? parameters_as_content(r) : text_content(r->accepts)));
    return described;
}

ts_status handle_openapi(request *r, ts_error *err G_GNUC_UNUSED)
{
    json_t *paths = json_object();
    for (const route *each = ROUTES; each->path; each++) {
        if (!each->id)
            continue;
        if (!json_object_get(paths, each->path))
            json_object_set_new(paths, each->path, json_object());
        json_t *methods = json_object_get(paths, each->path);
        g_autofree char *method = g_ascii_strdown(each->method, -1);
        json_object_set_new(methods, method, operation(each, false));
        if (each->also_posts)
            json_object_set_new(methods, "post", operation(each, true));
    }
    const str schemas = page_file("schemas.json");
    json_auto_t *bearer = json_pack("{ss ss}", "type", "http", "scheme", "bearer");
    json_t *components =
        json_pack("{so s{sO sO}}", "schemas", json_loadb(schemas.data, schemas.size, 0, NULL),
                  "securitySchemes", "readToken", bearer, "writeToken", bearer);
    return reply_json(r, json_pack("{ss s{ss ss} so so}", "openapi", "3.1.0", "info", "title", "tagsync",
                                   "version", TAGSYNC_VERSION, "paths", paths, "components", components));
}
