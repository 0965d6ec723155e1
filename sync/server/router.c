/* Finds things in the table of routes. */
#include "sync/server/routes.h"

#include <microhttpd.h>

static bool path_matches(const char *pattern, const char *path, str *name)
{
    const char *placeholder = strchr(pattern, '{');
    *name = (str){0};
    if (!placeholder)
        return g_str_equal(pattern, path);
    const size_t start = (size_t)(placeholder - pattern);
    if (strncmp(pattern, path, start) != 0)
        return false;
    *name = (str){path + start, strcspn(path + start, "/")};
    return name->size && g_str_equal(strchr(placeholder, '}') + 1, name->data + name->size);
}

static bool takes_method(const route *r, const char *method)
{
    return g_str_equal(r->method, method) || (r->also_posts && g_str_equal(method, MHD_HTTP_METHOD_POST)) ||
           (g_str_equal(method, MHD_HTTP_METHOD_HEAD) && g_str_equal(r->method, MHD_HTTP_METHOD_GET));
}

const route *routes_find(const char *method, const char *path, str *name)
{
    for (const route *r = ROUTES; r->path; r++)
        if (path_matches(r->path, path, name) && takes_method(r, method))
            return r;
    return NULL;
}

char *routes_methods(const char *path)
{
    static const char *const METHODS[] = {MHD_HTTP_METHOD_GET, MHD_HTTP_METHOD_HEAD, MHD_HTTP_METHOD_POST,
                                          MHD_HTTP_METHOD_DELETE};
    GString *list = g_string_new("");
    str name;
    for (size_t i = 0; i < G_N_ELEMENTS(METHODS); i++)
        if (routes_find(METHODS[i], path, &name))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", METHODS[i]);
    return g_string_free(list, FALSE);
}

const parameter *route_parameter(const route *r, size_t index)
{
    for (size_t group = 0; group < ROUTE_PARAMETER_GROUPS; group++)
        for (const parameter *p = r->parameters[group]; p && p->name; p++)
            if (index-- == 0)
                return p;
    return NULL;
}

const parameter *route_find_parameter(const route *r, const char *name)
{
    const parameter *p = route_parameter(r, 0);
    for (size_t next = 1; p && !g_str_equal(p->name, name); next++)
        p = route_parameter(r, next);
    return p;
}
