#include "sync/admin/maintenance.h"

#include "sync/pipeline/compute.h"
#include "sync/store/ownership.h"

ts_status maintenance_open(maintenance *m, workspace *w, bool replaces_index, ts_error *err)
{
    pipeline *p = pipeline_new(w);
    *m = (maintenance){.pipeline = p, .link.pipeline = p, .leases = leases_new(w)};
    TRY(link_find(&m->link, err));
    TRY(meta_load(w, &p->meta, err));
    if (!replaces_index || !p->meta.catalog)
        TRY(ownership_check(w, &p->meta, &m->link.index, err));
    return pipeline_open_stored(p, err);
}

void maintenance_clear(maintenance *m)
{
    if (!m->pipeline)
        return;
    leases_free(m->leases);
    link_clear(&m->link);
    pipeline_free(m->pipeline);
}

ts_status maintenance_hold_sources(leases *l, const catalog *c, ts_error *err)
{
    for (size_t i = 0; c && i < c->sources->len; i++) {
        g_autofree char *name = lease_of_source(catalog_source(c, i)->name);
        TRY(leases_wait(l, name, NEVER_US, err));
    }
    return TS_OK;
}

ts_status maintenance_settle(maintenance *m, ts_error *err)
{
    TRY(link_open(&m->link, true, err));
    /* On a full Redis computing may fail, and deletions must still reach the engine. */
    ts_error failure = {0};
    const ts_status computed = compute_what_is_owed(m->pipeline, &failure);
    if (computed == TS_OK || computed == TS_ERR_UNAVAILABLE)
        TRY(link_deliver(&m->link, (delivery){.filed_before_us = NEVER_US, .audits = true}, err));
    if (computed != TS_OK)
        *err = failure;
    return computed;
}
