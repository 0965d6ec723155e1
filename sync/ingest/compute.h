/* Brings every partition up to the catalog and the clock. */
#pragma once

#include "sync/ingest/pass.h"

/* Applies the pass's batch, if it has one, then computes the users who are owed a sweep or are due, and
 * delivers the letters that are owed. */
ts_status compute_all(pass *p, ts_error *err);
/* Reloads the store, and does the same if anyone is owed a sweep or a letter, or is due. For a pass with no
 * batch. */
ts_status compute_what_is_owed(pass *p, ts_error *err);

/* Sets `names`, so that the users who are computed meet them. compute_all does that itself. */
void compute_watch_names(loaded_store *ls);
