/* Drops a deployment, or one source of it. Erasures and member lists outlive both. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/deliver/journal.h"
#include "sync/elastic/control.h"
#include "sync/ingest/compute.h"
#include "sync/ingest/ingest.h"
#include "sync/source/rejects.h"
#include "sync/store/store.h"
#include "sync/workspace/source_activity.h"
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
    return control.erasures || control.list_parts ? TS_OK : control_delete(w->engine, err);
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
    source_failures_drop(&what->stored->root, stored->name, along);
    activity_drop(stored->name, along);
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
    g_auto(operations) keys = {0};
    keys_drop(&keys, catalog_source(m.stored.root.catalog, what.source->index)->number);
    TRY(loaded_store_edit(&m.stored, empty_source, &what, err));
    TRY(store_run(w->store, &keys, err));
    TRY(rejects_clear(w->config, source, err));
    leases_release(m.leases);
    return maintenance_settle(&m, err);
}

/* A round of ingest that reads nothing, so that a kill leaves what the next sync finishes. */
ts_status admin_reset_input(workspace *w, const char *source, const char *input, uint64_t *rows,
                            ts_error *err)
{
    g_auto(maintenance) m = {0};
    const source_config *found = NULL;
    TRY(maintenance_open(&m, w, false, err));
    TRY(definitions_find_source(m.stored.config->definitions, source, &found, err));
    if (found->kind == SOURCE_TAGS) {
        error_describe(err, TS_ERR_CONFIG, "source %s has tags, and their values do not record their input",
                       found->name);
        error_hint(
            err,
            "sync a later table with the right values, or withdraw the whole source with --source alone");
        return TS_ERR_CONFIG;
    }
    if (m.stored.root.catalog->is_settling)
        return error_set(err, TS_ERR_UNAVAILABLE, "a source is being replaced; run tagsync sync first");
    const sync_options options = {true, m.stored.root.clock_us, found->name, .withdrawn_input = input};
    g_autoptr(ingest) in = ingest_new(&m.stored, &options);
    TRY(ingest_choose_sources(in, err));
    TRY(ingest_read(in, true, err));
    TRY(ingest_record(in, err));
    pass p = {&m.stored, .batch = in->batch, .shares = in->shares};
    TRY(compute_all(&p, err));
    TRY(ingest_confirm(in, err));
    TRY(ingest_note_outcomes(in, true, err));
    ingest_end(in);
    *rows = p.counts.rows.replaced_rows;
    return maintenance_settle(&m, err);
}
