/* With `key`, a later row may move an event to another user, whose record lies in another partition. */
#pragma once

#include "sync/ingest/pass.h"
#include "sync/source/source.h"

/* Notes in the store who has each key of the batch, and adds to the batch a retraction for every other user
 * who has had it. The batch has been recorded, and not yet applied. `is_new` if the source has no stored
 * rows. */
ts_status keys_resolve(loaded_store *ls, batch *rows, const source_config *source, checkpoint *read,
                       bool is_new, bool is_dry_run, ts_error *err);
