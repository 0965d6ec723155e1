/* What a sync does once its rounds are over, and `--watch` now and then. */
#pragma once

#include "sync/run/round.h"

/* Tells of names that no input has had and of what lists wait for, each unless it said the same last time.
 * Also drops erased users from old member lists. */
ts_status review_run(runner *r, ts_error *err);
