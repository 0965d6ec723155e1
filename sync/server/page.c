/* The web page's files, which the build embeds from web/. */
#include "sync/server/handlers.h"
#include "sync/server/web_files.h"

static const char *const MEDIA_TYPES[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

str page_file(const char *name)
{
    for (size_t i = 0; WEB_FILES[i].name; i++)
        if (g_str_equal(WEB_FILES[i].name, name))
            return (str){(const char *)WEB_FILES[i].bytes, WEB_FILES[i].size};
    return (str){0};
}

ts_status handle_page(request *r, ts_error *err)
{
    const char *name = r->name ? r->path + 1 : "index.html";
    const str content = page_file(name);
    for (size_t i = 0; content.data && i < G_N_ELEMENTS(MEDIA_TYPES); i++)
        if (g_str_has_suffix(name, MEDIA_TYPES[i][0]))
            return reply_bytes(r, MEDIA_TYPES[i][1], content);
    return error_set(err, TS_ERR_NOT_FOUND, "the page has no such file");
}
