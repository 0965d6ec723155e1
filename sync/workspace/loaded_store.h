/* The store as a command that writes to it last loaded it: its root and its partitions' states, under one set
 * of definitions. It lasts as long as the command. */
#pragma once

#include "mapping/compute/spelling.h"
#include "sync/base/parallel.h"
#include "sync/workspace/notes.h"
#include "sync/workspace/workspace.h"

/* Zero it, and set `workspace`. */
typedef struct {
    const workspace *workspace;
    config *config;
    store_root root; /* its catalog has adopted `config` after a reload */
    store_states states;
    spelling *names;                          /* as the last computing left them; or NULL */
    bool is_superseded;                       /* the store has other definitions by now */
    store *connections[PARALLEL_MAX_THREADS]; /* by thread; made on first use */
    _Atomic uint64_t placeholders[5];         /* hashes of the aliases that have been named as such */
} loaded_store;

void loaded_store_clear(loaded_store *ls);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loaded_store, loaded_store_clear)

/* Works under these definitions, with the local sources' files and commands. */
ts_status loaded_store_define(loaded_store *ls, const char *text, ts_error *err);

/* Loads the states, then the root. */
ts_status loaded_store_load(loaded_store *ls, ts_error *err);
/* The same, then binds the catalog, which must still have these definitions. */
ts_status loaded_store_reload(loaded_store *ls, ts_error *err);
ts_status loaded_store_refuse_superseded(loaded_store *ls, ts_error *err);
/* Has `edit` change the latest catalog and add to `along`, and commits that. It is called again if another
 * process commits first. */
ts_status loaded_store_edit(loaded_store *ls,
                            ts_status (*edit)(void *context, operations *along, ts_error *err), void *context,
                            ts_error *err);

static inline ts_status record_note(loaded_store *ls, transition t, const char *text, ts_error *err)
{
    return notes_record(ls->workspace->store, &ls->root, t, text, err);
}

static inline ts_status record_number(loaded_store *ls, transition t, int64_t number, ts_error *err)
{
    return notes_record_number(ls->workspace->store, &ls->root, t, number, err);
}
