/* Brings the store up to date, so that the new index is filled once. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/pipeline/compute.h"
#include "sync/pipeline/past.h"

ts_status admin_rebuild(workspace *w, ts_error *err)
{
    g_auto(maintenance) m = {0};
    TRY(maintenance_open(&m, w, true, err));
    TRY(link_check(&m.link, err));
    /* A restored or different store may still have users who were forgotten. */
    TRY(past_recover(m.pipeline, &m.link.is_apart, err));
    TRY(compute_what_is_owed(m.pipeline, err));
    TRY(link_rebuild(&m.link, err));
    return maintenance_settle(&m, err);
}
