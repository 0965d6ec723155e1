/* Compares the index with the store, and on request makes it equal. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/pipeline/compute.h"
#include "sync/store/ownership.h"

enum { HTTP_NOT_FOUND = 404 };

/* The bulk writer knows only users, so documents with other ids go one by one. */
static ts_status delete_strangers(workspace *w, const GPtrArray *ids, ts_error *err)
{
    for (size_t i = 0; i < ids->len; i++) {
        g_autofree char *id = g_uri_escape_string(g_ptr_array_index(ids, i), NULL, FALSE);
        g_autofree char *path = g_strdup_printf("/%s/_doc/%s", w->config->name, id);
        if (strspn(id, ".") == strlen(id)) /* in a URL that would name the index itself */
            return error_set(err, TS_ERR_REFUSED,
                             "the document \"%s\" cannot be deleted by its id; run tagsync rebuild", id);
        TRY(engine_call(w->engine, &(engine_request){"DELETE", path, NULL, HTTP_NOT_FOUND}, NULL, NULL, err));
    }
    return index_refresh(w->engine, w->config->name, err);
}

static ts_status repair(maintenance *m, comparison *c, ts_error *err)
{
    TRY(link_open(&m->link, true, err));
    TRY(link_check(&m->link, err));
    TRY(compute_what_is_owed(m->pipeline, err));
    TRY(link_reconcile(&m->link, c, err));
    TRY(delete_strangers(m->pipeline->workspace, c->strange_ids, err));
    return maintenance_settle(m, err);
}

/* Only if some bytes differ is every document parsed. */
static ts_status inspect(maintenance *m, comparison *c, ts_error *err)
{
    const comparison blank = *c;
    TRY(ownership_require_index(m->pipeline->workspace, &m->link.index, err));
    TRY(compare_index(m->pipeline, c, err));
    if (!c->different)
        return TS_OK;
    *c = blank;
    c->by = COMPARE_CONTENT;
    json_array_clear(c->examples);
    return compare_index(m->pipeline, c, err);
}

ts_status admin_verify(workspace *w, bool repairs, json_t **out, ts_error *err)
{
    g_auto(maintenance) m = {0};
    g_autoptr(GPtrArray) strange_ids = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *examples = json_array();
    comparison c = {.index = w->config->name,
                    .by = repairs ? COMPARE_CONTENT : COMPARE_BYTES,
                    .counts_foreign_as_extra = true,
                    .strange_ids = strange_ids,
                    .examples = examples};
    TRY(maintenance_open(&m, w, false, err));
    TRY(link_check(&m.link, err));

    TRY(repairs ? repair(&m, &c, err) : inspect(&m, &c, err));
    *out = json_pack("{sI sI sI sI sb sO}", "equal", (json_int_t)c.equal, "missing", (json_int_t)c.missing,
                     "different", (json_int_t)c.different, "extra", (json_int_t)c.extra, "repaired", repairs,
                     "examples", examples);
    return TS_OK;
}
