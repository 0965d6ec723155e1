#include "sync/admin/maintenance.h"

#include "sync/admin/admin.h"
#include "sync/deliver/journal.h"
#include "sync/ingest/compute.h"
#include "sync/workspace/index_state.h"

ts_status maintenance_open(maintenance *m, workspace *w, bool replaces_index, ts_error *err)
{
    *m = (maintenance){.stored.workspace = w, .delivery.stored = &m->stored, .leases = leases_new(w->store)};
    loaded_store *ls = &m->stored;
    TRY(delivery_find(&m->delivery, err));
    TRY(root_load(w->store, &ls->root, err));
    if (!replaces_index || !ls->root.catalog)
        TRY(index_check_owner(w, &ls->root, &m->delivery.index, err));
    TRY(loaded_store_load(ls, err));
    return workspace_stored_config(w, &ls->root, &ls->config, err);
}

void maintenance_clear(maintenance *m)
{

    leases_free(m->leases);
    delivery_clear(&m->delivery);
    loaded_store_clear(&m->stored);
}

ts_status maintenance_hold_sources(leases *l, const catalog *c, ts_error *err)
{
    for (size_t i = 0; c && i < c->sources->len; i++) {
        g_autofree char *name = lease_of_source(catalog_source(c, i)->name);
        TRY(leases_wait(l, name, NEVER_US, err));
    }
    return TS_OK;
}

ts_status maintenance_compute(maintenance *m, ts_error *err)
{
    pass p = delivery_pass(&m->delivery);
    return compute_what_is_owed(&p, err);
}

ts_status maintenance_settle(maintenance *m, ts_error *err)
{
    TRY(delivery_open(&m->delivery, true, err));
    /* On a full Redis computing may fail, and deletions must still reach the engine. */
    ts_error failure = {0};
    const ts_status computed = maintenance_compute(m, &failure);
    if (computed == TS_OK || computed == TS_ERR_UNAVAILABLE)
        TRY(delivery_finish(&m->delivery, (delivery_plan){.filed_before_us = NEVER_US, .audits = true}, err));
    if (computed != TS_OK)
        *err = failure;
    return computed;
}

/* Brings the store up to date, so that the new index is filled once. */
ts_status admin_rebuild(workspace *w, ts_error *err)
{
    g_auto(maintenance) m = {0};
    TRY(maintenance_open(&m, w, true, err));
    TRY(delivery_check(&m.delivery, err));
    /* A restored or different store may still have users who were forgotten. */
    TRY(journal_recover(&m.stored, true, &m.delivery.is_apart, err));
    TRY(maintenance_compute(&m, err));
    TRY(delivery_rebuild(&m.delivery, err));
    return maintenance_settle(&m, err);
}
