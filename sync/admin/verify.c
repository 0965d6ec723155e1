/* Compares the index with the store, and on request makes it equal. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/workspace/index_state.h"

/* The bulk writer knows only users, so documents with other ids go one by one. */
static ts_status delete_other_ids(const workspace *w, const GPtrArray *ids, ts_error *err)
{
    for (size_t i = 0; i < ids->len; i++) {
        g_autofree char *id = g_uri_escape_string(g_ptr_array_index(ids, i), NULL, FALSE);
        g_autofree char *path = g_strconcat("/_doc/", id, NULL);
        if (strspn(id, ".") == strlen(id)) /* in a URL that would name the index itself */
            return error_set(err, TS_ERR_REFUSED,
                             "the document \"%s\" cannot be deleted by its id; run tagsync rebuild", id);
        TRY(engine_call(w->engine, &(engine_request){"DELETE", path, NULL, 404, w->config->name}, NULL, err));
    }
    return index_refresh(w->engine, w->config->name, err);
}

static ts_status repair(maintenance *m, comparison *c, ts_error *err)
{
    TRY(delivery_open(&m->delivery, true, err));
    TRY(delivery_check(&m->delivery, err));
    TRY(maintenance_compute(m, err));
    TRY(delivery_reconcile(&m->delivery, c, err));
    TRY(delete_other_ids(m->stored.workspace, c->other_ids, err));
    return maintenance_settle(m, err);
}

/* Only if some bytes differ is every document parsed. */
static ts_status inspect(maintenance *m, comparison *c, ts_error *err)
{
    const comparison blank = *c;
    TRY(index_require(m->stored.workspace, &m->delivery.index, err));
    TRY(compare_index(&m->stored, c, err));
    if (!c->different)
        return TS_OK;
    *c = blank;
    c->by = COMPARE_CONTENT;
    json_array_clear(c->examples);
    return compare_index(&m->stored, c, err);
}

ts_status admin_verify(workspace *w, bool repairs, json_t **out, ts_error *err)
{
    g_auto(maintenance) m = {0};
    g_autoptr(GPtrArray) other_ids = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *examples = json_array();
    comparison c = {.index = w->config->name,
                    .by = repairs ? COMPARE_CONTENT : COMPARE_BYTES,
                    .counts_foreign_as_extra = true,
                    .other_ids = other_ids,
                    .examples = examples};
    TRY(maintenance_open(&m, w, false, err));
    TRY(delivery_check(&m.delivery, err));

    TRY(repairs ? repair(&m, &c, err) : inspect(&m, &c, err));
    *out = json_pack("{sI sI sI sI sb sO}", "equal", (json_int_t)c.equal, "missing", (json_int_t)c.missing,
                     "different", (json_int_t)c.different, "extra", (json_int_t)c.extra, "repaired", repairs,
                     "examples", examples);
    return TS_OK;
}
