/* Reads the store as the last sync left it. Use a view from one thread at a time. */
#pragma once

#include "mapping/compute/tags/profile.h"
#include "sync/workspace.h"

typedef struct store_view {
    workspace *workspace;
    config *config;           /* the stored definitions and imported tags, with the local audiences */
    int64_t clock_us;         /* of the last sync: `now` for readers */
    int64_t trimmed_until_us; /* `keep` has dropped events up to here; INT64_MIN if none */
    /* The last answer of sync/audience/suppression.c, which a refresh drops. NULL if there is none. */
    GPtrArray *also_suppressed;
    struct store_view_state *state;
} store_view;

/* Borrows the workspace. TS_ERR_REFUSED, saying what to run, if nothing has been synced yet. */
ts_status store_view_open(workspace *w, store_view **out, ts_error *err);
/* For a long-lived view: one round trip to catch up with later syncs. `config` may be replaced. */
ts_status store_view_refresh(store_view *v, ts_error *err);
void store_view_free(store_view *v); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_view, store_view_free)

/* `t` and `user` are valid during the call, and NULL for a user who has no document. */
typedef ts_status (*profile_visitor)(void *context, size_t position, timeline *t, const profile *user,
                                     ts_error *err);
/* Visits each of the canonical ids, in order; any number of them, many to a round trip. For one user it is
 * one round trip, which also refreshes the view. */
ts_status store_view_get(store_view *v, const str *users, size_t count, profile_visitor visit, void *context,
                         ts_error *err);
/* The store's root, with its catalog adopted. Changes when `config` does. */
const struct meta *store_view_meta(const store_view *v);
/* For profile_write, and for computing a visited timeline at other clocks. Changes when `config` does. */
profiler *store_view_profiler(store_view *v);

/* `thread` is below PARALLEL_MAX_THREADS. The timeline is valid during the call. */
typedef ts_status (*timeline_visitor)(void *context, size_t thread, timeline *t, ts_error *err);
/* Visits every stored timeline exactly once, on several threads at a time. A NULL visitor only fetches them.
 * Unless `slots` is NULL, the slots that it does not mark are left missing. */
ts_status store_view_scan(store_view *v, const bool *slots, timeline_visitor visit, void *context,
                          ts_error *err);

/* Checks that the index can answer for this store: it exists and this store wrote it. Tells the observer if
 * it is behind the store, if the last sync failed, or if the clock is old. */
ts_status store_view_check_index(store_view *v, ts_error *err);
/* Only the last of those. */
void store_view_note_if_old(const store_view *v);
/* For a list that people will act on: the same, but refuses an index that is not just late but unfit, being
 * half refilled or half way to new definitions. */
ts_status store_view_require_index(store_view *v, ts_error *err);
