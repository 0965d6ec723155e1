/* Chooses the sources' words (mapping/timeline/words.h), and keeps texts of erased users out of them. */
#pragma once

#include "sync/ingest/pass.h"

/* For each source of events that has got its number since `revision`, from the batch. */
ts_status words_choose(loaded_store *ls, const batch *b, uint64_t revision, ts_error *err);

/* If there has been an erasure since it last ran: blanks the words that no record uses any more. The caller
 * holds every source's lease. */
ts_status words_drop_unused(loaded_store *ls, ts_error *err);
