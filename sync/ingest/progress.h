/* How far one source has been read and applied: its ledger, and the marks that vouch for it.
 * A batch is recorded here before it is applied, and confirmed after. One that was never confirmed is in
 * doubt, and so is any that a partition's mark shows to have been lost. */
#pragma once

#include "sync/source/source.h"
#include "sync/store/store.h"

/* A zeroed one is empty and ready. */
typedef struct {
    uint64_t source_number;
    checkpoint *checkpoint;
    source_head head, stored; /* as it is now, and as the store has it */
    bool has_changed;
    bool has_lost_writes; /* of batches that were confirmed, as the last progress_check found */
} source_progress;

void progress_free(source_progress *p);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_progress, progress_free)
/* For a source that has stored nothing. */
void progress_start(source_progress *p);
/* Loads it, unless what `p` has is current and unchanged. */
ts_status progress_load(store *s, uint64_t source_number, source_progress *p, ts_error *err);
/* Casts doubt where the states, loaded while the source's lease was held, call for it. */
void progress_check(source_progress *p, const store_states *states);
/* Whether another process has written it since it was loaded or saved. */
ts_status progress_is_overtaken(store *s, const source_progress *p, bool *overtaken, ts_error *err);

/* Takes the ids of users who were erased, and have not come back, out of the ledger. */
ts_status progress_forget_erased(store *s, const definitions *d, source_progress *p, ts_error *err);

/* Opens a new batch, and packs the ledger's changes for progress_write. */
void progress_begin_batch(source_progress *p, buffer *changes);
/* Packs changes made since then. */
void progress_pack_changes(source_progress *p, buffer *changes);
/* Adds the head and `changes`, which may be empty, to a commit. Call progress_written after it. */
void progress_write(const source_progress *p, str changes, operations *along);
void progress_written(source_progress *p);
