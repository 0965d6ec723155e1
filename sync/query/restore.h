/* Between a restore of Redis and the next sync, the engine's journal knows of erasures and input that the
 * store has lost. A view learns them here, so that it shows no erased user, and lists can wait for the input.
 */
#pragma once

#include "sync/workspace/workspace.h"

/* A zeroed one is ready. */
typedef struct {
    int64_t run_id;
    bool is_anonymous;
    uint64_t dials;       /* of the store, when run_id was read */
    bool is_in_doubt;     /* Redis has restarted since the last sync, and the journal has been asked */
    bool is_unanswered;   /* it has restarted, and the journal could not be asked */
    GHashTable *erasures; /* from an erasure's id to its time; NULL if the store has applied them all */
    json_t *lost_inputs;  /* journal entries; may be NULL */
} restore_check;

void restore_check_clear(restore_check *c);

/* Costs nothing unless the store has had to connect again. Refuses if Redis may have restarted, and the
 * engine cannot say what it has lost. */
ts_status restore_check_update(restore_check *c, const workspace *w, const store_root *root, ts_error *err);
/* Asks the journal even if Redis has not restarted. */
ts_status restore_check_ask(restore_check *c, const workspace *w, const store_root *root, ts_error *err);

/* Drops from a loaded record what an erasure that the store has lost covers. Any thread may. */
void restore_check_erase(const restore_check *c, const store *s, record *r);
