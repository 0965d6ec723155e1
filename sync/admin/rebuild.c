/* Brings the store up to date, so that the new index is filled once. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/deliver/journal.h"

ts_status admin_rebuild(workspace *w, ts_error *err)
{
    g_auto(maintenance) m = {0};
    TRY(maintenance_open(&m, w, true, err));
    TRY(delivery_check(&m.delivery, err));
    /* A restored or different store may still have users who were forgotten. */
    TRY(journal_recover(&m.stored, &m.delivery.is_apart, err));
    TRY(maintenance_compute(&m, err));
    TRY(delivery_rebuild(&m.delivery, err));
    return maintenance_settle(&m, err);
}
