/* Finds out whether the engine would let a sync and an export do their work. Each request is one that the
 * engine authorises as it would the real one, and then turns down, so nothing is changed. */
#pragma once

#include "sync/elastic/index.h"

/* `index` is what index_find gave. */
ts_status trial_run(engine *e, const index_info *index, ts_error *err);
