#include "mapping/index/engine_error.h"

#include <glib.h>

static void add_part(GString *text, const json_t *part)
{
    if (json_is_string(part))
        g_string_append_printf(text, "%s%s", text->len ? ": " : "", json_string_value(part));
}

char *engine_error_text(const json_t *error)
{
    GString *text = g_string_new(NULL);
    add_part(text, error);
    /* A search that failed on its shards gives the reason only here. */
    const json_t *root = json_array_get(json_object_get(error, "root_cause"), 0);
    for (; json_is_object(error); error = json_object_get(error, "caused_by")) {
        add_part(text, json_object_get(error, "type"));
        add_part(text, json_object_get(error, "reason"));
    }
    const json_t *root_reason = json_object_get(root, "reason");
    if (json_is_string(root_reason) && !strstr(text->str, json_string_value(root_reason)))
        add_part(text, root_reason);
    for (char *at = text->str; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return g_string_free(text, FALSE);
}
