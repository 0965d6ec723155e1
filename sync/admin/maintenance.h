/* Work on the store and the index that reads no input, under the last sync's definitions and clock. */
#pragma once

#include "sync/deliver/index_delivery.h"
#include "sync/store/store.h"

typedef struct {
    loaded_store stored;
    index_delivery delivery;
    leases *leases;
} maintenance;

/* Refuses an index that another store wrote, unless it is to be `replaced`. An engine that is down is left in
 * the delivery's `failure`. Release it with maintenance_clear, on failure too. */
ts_status maintenance_open(maintenance *m, workspace *w, bool replaces_index, ts_error *err);
void maintenance_clear(maintenance *m);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(maintenance, maintenance_clear)

/* Waits until no sync is reading any source, and keeps them out until the leases are released. */
ts_status maintenance_hold_sources(leases *l, const catalog *c, ts_error *err);
/* Computes whoever is owed it. */
ts_status maintenance_compute(maintenance *m, ts_error *err);
/* The same, and delivers everything. */
ts_status maintenance_settle(maintenance *m, ts_error *err);
