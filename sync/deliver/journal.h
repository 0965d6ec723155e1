/* What the engine remembers for a Redis that may go back in time: the erasures, and the inputs read. */
#pragma once

#include "sync/workspace/loaded_store.h"

/* Brings back erasures that Redis has lost, with a sweep to apply them, and notes as lost the input that was
 * read after the time that Redis has gone back to. Sets *went_back if there was any. */
ts_status journal_recover(loaded_store *ls, bool has_restarted, bool *went_back, ts_error *err);
/* Until that sweep is over, readers apply the erasures themselves. */
ts_status journal_note_if_restored(loaded_store *ls, ts_error *err);
/* Saves erasures that the engine may lack, and the journal entries in `inputs`, which may be NULL. */
ts_status journal_record(loaded_store *ls, GHashTable *inputs, ts_error *err);
/* For a run that ends without journal_record: leaves the names in Redis for the next one that calls it. */
ts_status journal_postpone(loaded_store *ls, GHashTable *inputs, ts_error *err);

/* Copies every erasure to the engine. */
ts_status journal_save_erasures(const workspace *w, ts_error *err);
