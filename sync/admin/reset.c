/* Drops a deployment, or one source of it. Erasures outlive both. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/deliver/journal.h"
#include "sync/elastic/control.h"
#include "sync/source/rejects.h"
#include "sync/store/store.h"
#include "sync/workspace/source_failures.h"

static ts_status drop_engine_side(workspace *w, ts_error *err)
{
    index_info index;
    control_summary control = {0};
    TRY(index_find(w->engine, &index, err));
    TRY(journal_save_erasures(w, err));
    TRY(index_delete_all(w->engine, err));
    TRY(control_summarise(w->engine, "", 0, &control, err));
    json_decref(control.later_inputs);
    return control.erasures ? TS_OK : control_delete(w->engine, err);
}

ts_status admin_reset(workspace *w, ts_error *err)
{
    g_auto(store_root) m = {0};
    g_autoptr(leases) held = leases_new(w->store);
    const ts_status loaded = root_load(w->store, &m, err);
    if (loaded != TS_OK && !m.fields) /* a catalog that cannot be read is one more reason to reset */
        return loaded;
    TRY(maintenance_hold_sources(held, m.catalog, err));
    TRY(drop_engine_side(w, err));
    TRY(store_drop(w->store, m.catalog, err));
    return rejects_clear(w->config, NULL, err);
}

typedef struct {
    loaded_store *stored;
    const source_config *source;
} withdrawal;

static ts_status empty_source(void *context, operations *along, ts_error *err)
{
    (void)err;
    const withdrawal *what = context;
    catalog *c = what->stored->root.catalog;
    stored_source *stored = catalog_source(c, what->source->index);
    root_drop_source(along, stored->number);
    source_failures_drop(stored->name, along);
    catalog_empty_source(c, stored);
    return TS_OK;
}

ts_status admin_reset_source(workspace *w, const char *source, ts_error *err)
{
    g_auto(maintenance) m = {0};
    TRY(maintenance_open(&m, w, false, err));
    withdrawal what = {&m.stored, NULL};
    TRY(definitions_find_source(m.stored.config->definitions, source, &what.source, err));
    TRY(maintenance_hold_sources(m.leases, m.stored.root.catalog, err));
    TRY(loaded_store_edit(&m.stored, empty_source, &what, err));
    TRY(rejects_clear(w->config, source, err));
    leases_release(m.leases);
    return maintenance_settle(&m, err);
}
