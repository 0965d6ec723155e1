/* What the engine remembers for a Redis that may go back in time: the erasures, and the inputs read. */
#pragma once

#include "sync/pipeline/pipeline.h"

/* Brings back erasures that Redis has lost, with a sweep to apply them, and names input that was read after
 * the time that Redis has gone back to and is now gone. Sets *went_back if there was either. */
ts_status past_recover(pipeline *p, bool *went_back, ts_error *err);
/* Saves erasures that the engine may lack, and the names in `inputs`, which may be NULL. */
ts_status past_record(pipeline *p, GHashTable *inputs, ts_error *err);
/* For a run that ends without past_record: leaves the names in Redis for the next one that calls it. */
ts_status past_postpone(pipeline *p, GHashTable *inputs, ts_error *err);
