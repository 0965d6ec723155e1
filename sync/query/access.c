#include "sync/query/access.h"

#include "mapping/compute/stored.h"
#include "sync/source/rejects.h"

static json_t *document_of(store_view *v, timeline *t)
{
    g_autoptr(profiler) p = profiler_new(v->config->definitions);
    g_auto(buffer) text = {0};
    profile user;
    profile_compute(p, t, v->root.clock_us, &user);
    if (!user.exists || !holder_has_document(t->record->holder, v->config->definitions))
        return json_null();
    profile_write(p, &user, &text);
    return json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
}

ts_status access_describe(store_view *v, str user, json_t **out, ts_error *err)
{
    timeline *t = NULL;
    json_auto_t *rejected = json_array();
    TRY(store_view_get_stored(v, user, &t, err));
    if (!v->workspace->is_local)
        TRY(rejects_find(v->workspace->config, t->user, rejected, err));
    if (record_is_empty(t->record) && !json_array_size(rejected))
        return error_set(err, TS_ERR_NOT_FOUND, "there is no user \"%.*s\"", STR_ARG(user));
    *out = json_pack("{ss% so?}", "user_id", t->user.data, t->user.size, "document", document_of(v, t));
    json_object_update_new(*out, stored_describe(t->record));
    json_object_set(*out, "rejected_rows", rejected);
    return TS_OK;
}
