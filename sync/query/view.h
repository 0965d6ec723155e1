/* Reads the store as the last sync left it. Use a view from one thread at a time. */
#pragma once

#include "mapping/compute/tags/profile.h"
#include "mapping/model/user_id.h"
#include "mapping/timeline/block.h"
#include "sync/query/ids.h"
#include "sync/query/restore.h"
#include "sync/workspace/loaded_store.h"
#include "sync/workspace/notes.h"
#include "sync/workspace/workspace.h"

/* The users who are suppressed by input that could not be read. */
typedef struct {
    size_t count;
    char example[USER_ID_MAX_BYTES + 1];
} doubt_tally;

typedef struct store_view {
    workspace *workspace;
    config *config;  /* the stored definitions and imported tags, with the local audiences */
    store_root root; /* its catalog has adopted `config`, and its clock is `now` for readers */
    restore_check restore;
    /* The last answer of suppression.c, which lasts until the root's next commit. NULL if there is none. */
    GPtrArray *also_suppressed;
    doubt_tally doubts;
    bool has_told_doubts;           /* since the last refresh */
    int64_t index_trusted_until_us; /* monotonic; for index_check.c */

    GHashTable *texts_found; /* for text_notes.c */

    const definitions *with_asked; /* see store_view_ask */
    /* For look-ups. A bot comes up again and again in business rows, and is worth computing once. */
    struct profile_slot *usual, *heavy; /* made on first use */
    text_table asked;                   /* the distinct users of a round trip */
    user_list followed;                 /* the same, with each alias that has a user as that user */
    operations reads;
} store_view;

/* Borrows the workspace. TS_ERR_REFUSED, saying what to run, if nothing has been synced yet. */
ts_status store_view_open(workspace *w, store_view **out, ts_error *err);
/* A writer's, only to scan with. It borrows all that it has, and is not freed. */
static inline store_view store_view_of(const loaded_store *ls)
{
    return (store_view){(workspace *)ls->workspace, ls->config, .root = ls->root};
}
/* For a long-lived view: one round trip to catch up with later syncs. `config` may be replaced. */
ts_status store_view_refresh(store_view *v, ts_error *err);
void store_view_free(store_view *v); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_view, store_view_free)

/* `user` is valid during the call, and NULL for a user who has no document. */
typedef ts_status (*profile_visitor)(void *context, size_t position, const profile *user, ts_error *err);
/* With VIEW_LATEST, the first round trip also refreshes the view if there has been a sync. */
typedef enum { VIEW_AS_IT_IS, VIEW_LATEST } view_freshness;
/* In look-ups, the name of an alias stands for the user of its latest link. */

/* Visits each of the canonical ids, in order; any number of them, many to a round trip. */
ts_status store_view_get(store_view *v, view_freshness freshness, const str *users, size_t count,
                         profile_visitor visit, void *context, ts_error *err);

/* Until it is called with NULL, visited profiles have these definitions' own tags too. Do not refresh
 * meanwhile. */
void store_view_ask(store_view *v, const definitions *asked);
/* In percentile.c: for the audiences of the view's `config`. */
ts_status store_view_find_percentile(void *view, compiled *owner, const expr *subject, double percent,
                                     value *out, ts_error *err);
/* Appends the document of a visited profile. */
void store_view_write(store_view *v, const profile *user, buffer *out);
/* Appends the latest document of a canonical id. TS_ERR_NOT_FOUND, naming the id as `typed`, if it has none.
 */
ts_status store_view_get_document(store_view *v, str user, const char *typed, buffer *out, ts_error *err);
/* Likewise the timeline of an id as typed, which is valid until the next look-up. */
ts_status store_view_get_timeline(store_view *v, const char *typed, timeline **out, ts_error *err);

/* The same for a canonical id, even if nothing counts for it. */
ts_status store_view_get_stored(store_view *v, str user, timeline **out, ts_error *err);

/* `thread` is below PARALLEL_MAX_THREADS. The timeline is valid during the call. */
typedef ts_status (*timeline_visitor)(void *context, size_t thread, timeline *t, ts_error *err);
typedef ts_status (*block_visitor)(void *context, size_t thread, block_view users, ts_error *err);

typedef enum {
    SCAN_RECORDS, /* with the aliases whose rows are their users' or nobody's */
    SCAN_PEOPLE,  /* users and visitors */
    SCAN_LISTED   /* those who can have a document */
} scan_scope;

typedef struct {
    const id_set *only;  /* NULL for everyone */
    const bool *slots;   /* those that it does not mark are left missing; NULL for all */
    bool needs_document; /* passes over users to whom the last sync gave none */
    scan_scope scope;    /* with that, it is SCAN_LISTED */
    block_visitor
        visit_block; /* if not NULL, gets what the workspace has cached, in place of those timelines */
} scan_request;

/* Visits each timeline exactly once, on several threads at a time. A NULL visitor only fetches them. */
ts_status store_view_scan(const store_view *v, const scan_request *request, timeline_visitor visit,
                          void *context, ts_error *err);
bool scan_scope_has(scan_scope scope, const store_view *v, str packed);
/* Whether the last sync gave the user none, and that still holds. */
bool record_lacks_document(const store_view *v, str packed, const partition_state *state);
/* Whether this many users are quicker to fetch by name than to find in a scan of everyone. */
bool is_worth_fetching(uint64_t count, const store_states *states);

/* Whether writers have judged every user by the view's own `suppress`. */
bool store_view_is_judged(const store_view *v, const store_states *states);

/* Tells the observer if the clock of the last sync is old. */
void store_view_note_if_old(const store_view *v);
