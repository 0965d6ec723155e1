/* The store: every user's record, and what a run needs to carry on from any moment. This header is all that
 * other folders know of it. Behind it is Redis, or memory. docs/architecture.md draws what is kept.
 *
 * There is one root, and 256 partitions. Each changes by compare-and-set, and no change spans two.
 * Use a store from one thread at a time; other threads take a clone. */
#pragma once

#include <jansson.h>

#include "mapping/config/config.h"
#include "mapping/timeline/catalog.h"
#include "mapping/timeline/partition.h"
#include "mapping/timeline/record.h"
#include "sync/base/observer.h"
#include "sync/store/operations.h"
#include "sync/store/user_list.h"

typedef struct store store;

/* Borrows both, and connects on first use. */
ts_status store_open_redis(const config *c, const observer *o, store **out, ts_error *err);
/* An empty store that lasts until it and its clones are freed. Borrows both. Past `max_bytes` it refuses to
 * go on. */
store *store_open_memory(const char *name, uint64_t max_bytes, const observer *o);
/* `parent` may be in use, and may be freed first. */
ts_status store_clone(const store *parent, const observer *o, store **out, ts_error *err);
void store_free(store *s); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store, store_free)
const char *store_address(const store *s); /* for messages: no secret is in it */

typedef struct {
    int64_t run_id;    /* changes when a server restarts, and so may have lost writes */
    bool is_anonymous; /* unless this is set: any new connection may then have met another server */
    uint64_t used_bytes, max_bytes; /* max_bytes is 0 for no limit */
    bool is_cluster;                /* so some partitions can lose writes that others keep */
} store_health;

ts_status store_inspect(store *s, store_health *out, ts_error *err);
/* Grows whenever it has had to connect, so the run id cannot change without it. */
uint64_t store_dials(const store *s);
/* Refuses a server that could lose what it is given. */
ts_status store_check_safe(store *s, ts_error *err);
/* Tries every kind of request that a sync makes, and leaves nothing behind. */
ts_status store_try_writing(store *s, ts_error *err);
/* The wall clock that all processes agree on. */
ts_status store_time(store *s, int64_t *now_us, ts_error *err);
/* Drops everything but the erasures and the member lists. `c` is NULL if there is no catalog to name the
 * sources. */
ts_status store_drop(store *s, const catalog *c, ts_error *err);

/* ---- The root: the catalog and the clock, and small named notes beside them ---- */

#define NO_CLOCK INT64_MIN

/* A zeroed one is empty and ready. */
typedef struct {
    catalog *catalog; /* NULL if nothing has been synced; not yet adopted */
    int64_t clock_us;
    GHashTable *fields;
    int64_t loaded_wall_us, loaded_monotonic_us;
} store_root;

ts_status root_load(store *s, store_root *root, ts_error *err);
/* Takes the latest clock and notes. If the catalog has changed, it changes nothing and sets *needs_loading.
 */
ts_status root_refresh(store *s, store_root *root, bool *needs_loading, ts_error *err);
void root_free(store_root *root);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(store_root, root_free)
/* TS_ERR_REFUSED, saying what to run, if there is no catalog. */
ts_status root_require_catalog(const store *s, const store_root *root, ts_error *err);
int64_t root_now_us(const store_root *root); /* store_time, with no round trip */

const char *root_note(const store_root *root, const char *name); /* "" if there is none */
/* The rest of the name of each note that starts so, in order. The caller frees the array. */
GPtrArray *root_notes_under(const store_root *root, const char *prefix);
/* As the next, for a thread that may not change the root. */
ts_status store_put_note(store *s, const char *name, const char *text, ts_error *err);
/* Stores a note; "" removes it. PUT_IF_EQUAL compares with what `root` has seen. Works when the store is
 * full, and does nothing if it has been reset. */
ts_status root_put_note(store *s, store_root *root, const char *name, const char *text, put_condition when,
                        ts_error *err);

/* How far a source has been read and applied. A batch is recorded before it is applied, and confirmed after.
 */
typedef struct {
    uint64_t batch, confirmed;
    uint64_t marks[PARTITIONS]; /* what each partition's mark was then */
} source_head;

/* Fills in the head, all zeroes if there is none. Then `visit`, unless NULL, gets the source's checkpoint. */
typedef ts_status (*checkpoint_visitor)(void *context, str key, str entry, ts_error *err);
ts_status store_load_source(store *s, uint64_t source_number, source_head *head, checkpoint_visitor visit,
                            void *context, ts_error *err);
/* Whether a source has a batch that is being applied, or whose run was cut short. */
ts_status store_has_unconfirmed(store *s, const catalog *c, bool *found, ts_error *err);

/* These add to what root_commit stores along with the catalog. `entries` are the changes to a checkpoint, as
 * pairs of sized key and sized entry; an empty entry is deleted, and so is an empty note. */
void root_add_source(operations *along, uint64_t source_number, const source_head *head, str entries);
void root_drop_source(operations *along, uint64_t source_number);
void root_add_note(operations *along, const char *name, const char *text);
/* Stores the catalog and the clock, unless another process did so since root_load. Unless `is_large`, it
 * works when the store is full. */
ts_status root_commit(store *s, store_root *root, operations *along, bool is_large, bool *committed,
                      ts_error *err);

/* ---- Partitions ---- */

/* A mark says how far a source's input has been applied: the batch's number, then a count of steps. */
enum { MARK_STEP_BITS = 20 };

/* Every step rewrites it, and is guarded by it. */
typedef struct {
    int64_t version;     /* of the last step; also the version of the documents that it changed */
    uint64_t revision;   /* the latest of the catalog that a step has used */
    uint64_t swept;      /* the catalog's `sweep` when everyone was last computed */
    int64_t clock_us;    /* the latest that a step has used since that sweep began */
    int64_t next_due_us; /* no user is due before */
    uint64_t users, documents, bytes;
    str marks; /* for state_mark; borrowed from whatever loaded the state */
} partition_state;

uint64_t state_mark(const partition_state *state, uint64_t source_number);
/* How many of the partition's users make a step or a fetch of a few megabytes. */
size_t state_page_size(const partition_state *state);
ts_status state_load(store *s, unsigned partition, partition_state *state, ts_error *err); /* with no marks */

/* Every partition's state, in one round trip. A zeroed one is empty and ready. */
typedef struct {
    partition_state of[PARTITIONS];
    partition_state
        total; /* sums, also of the versions; the latest revision; the earliest sweep and due time */
    int64_t latest_version;
    operations reads;
} store_states;

ts_status states_load(store *s, store_states *states, ts_error *err);
void states_free(store_states *states);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(store_states, states_free)
/* Whether anyone has yet to be computed under the root's catalog and clock. */
bool states_owe_work(const store_states *states, const store_root *root);

typedef enum {
    SET_USERS,
    SET_PARKED,  /* users whose documents were refused */
    SET_KEPT,    /* users whom the catalog's `suppress` may leave out though their documents do not show it */
    SET_PENDING, /* only to be counted: the groups of the backlog */
    SET_ERASED,  /* likewise */
    SET_OWED     /* likewise: the groups of letters */
} stored_set;

/* The size in each partition, and their sum. `each` may be NULL. */
ts_status store_count(store *s, stored_set set, uint64_t *each, uint64_t *total, ts_error *err);
/* Both append to the list. */
ts_status store_list(store *s, unsigned partition, stored_set set, user_list *users, ts_error *err);
ts_status store_list_due(store *s, unsigned partition, int64_t clock_us, user_list *users, ts_error *err);

/* ---- Reading records. That of a user who has none is empty. ---- */

/* Users of any partitions in one round trip. `*records` has one for each, and lasts until `reads` is used
 * again. Sets *is_root_old if there has been a commit since `root`, which may be NULL, was loaded or
 * refreshed. */
ts_status store_get(store *s, const str *users, size_t count, operations *reads, const str **records,
                    const store_root *root, bool *is_root_old, ts_error *err);
/* For each user, whether there is a record of them or, if that `counts_erasures`, of their erasure. */
ts_status store_has_users(store *s, const str *users, size_t count, bool counts_erasures, bool *has,
                          ts_error *err);

/* `state` is no older than the record. All are valid during the call. */
typedef ts_status (*record_visitor)(void *context, str user, str packed, const partition_state *state,
                                    ts_error *err);
/* Some users of a partition, or each of them once. `known` is a recent state, which sizes the round trips. */
ts_status store_fetch(store *s, unsigned partition, const partition_state *known, const str *users,
                      size_t count, record_visitor visit, void *context, ts_error *err);
ts_status store_scan(store *s, unsigned partition, const partition_state *known, record_visitor visit,
                     void *context, ts_error *err);

/* Appends the users whose records the step after this version changed, and moves *version on to that step's.
 * Only small and recent steps are remembered, and none from before an erasure: for others it changes nothing.
 */
ts_status store_next_step(store *s, unsigned partition, int64_t *version, user_list *users, ts_error *err);

/* ---- A step: the only way in which records change ---- */

/* Reusable from step to step. A zeroed one is empty and ready. */
typedef struct {
    partition_state state; /* as read. The caller moves it on, apart from the counts and the due time. */
    const str *records;    /* of the step's users */
    erasure *erased;       /* likewise */
    erasure *erased_links; /* likewise; NULL until store_step_find_erased_links */
    struct step_changes *changes;
} store_step;

/* Borrows the users, who are distinct, until the commit. */
ts_status store_step_begin(store *s, store_step *step, unsigned partition, const str *users, size_t count,
                           ts_error *err);
ts_status store_step_find_erased_links(store *s, store_step *step, const char *const *alias_kinds,
                                       ts_error *err);
/* Notes, under the step's version, that these letters are owed. */
void store_step_owe(store_step *step, str mail);
/* Each is about users[index]. An empty record is deleted. */
void store_step_put(store_step *step, size_t index, str packed);
void store_step_add_to_backlog(store_step *step, size_t index);
void store_step_set_kept(store_step *step, size_t index); /* the step's other users stop being so */
void store_step_put_erasure(store_step *step, size_t index, erasure erased);
void store_step_put_erased_links(store_step *step, size_t index, erasure erased);
/* All at once, unless the partition has changed since it was read. False may also mean that the reply was
 * lost: begin again, and see what is left to do. `marks` has one for each of the catalog's sources. With
 * `ends_due`, everyone due by the state's clock has been computed. What frees memory works in a full store.
 */
ts_status store_step_commit(store *s, store_step *step, const catalog *c, const uint64_t *marks,
                            bool ends_due, bool *committed, ts_error *err);
void store_step_free(store_step *step);

/* ---- The backlog: each step files the users whose documents it changed, as a group under its version ----
 */

typedef struct {
    uint64_t pending;  /* distinct users */
    int64_t oldest_us; /* when the oldest group was filed; NEVER_US if there is none */
    uint64_t parked;
} backlog;

ts_status backlog_measure(store *s, backlog *out, ts_error *err);
typedef ts_status (*group_visitor)(void *context, int64_t version, const user_list *users, ts_error *err);
ts_status backlog_visit(store *s, unsigned partition, group_visitor visit, void *context, ts_error *err);
/* The caller owns the array, of objects with user_id and reason. */
ts_status backlog_list_parked(store *s, size_t most, json_t **out, ts_error *err);
/* These two add to `changes`, which work in a full store. */
void backlog_acknowledge(operations *changes, unsigned partition, int64_t version);
void backlog_park(operations *changes, str user, const char *reason);
/* Runs them, in order within a partition but not atomically. */
ts_status store_run(store *s, operations *list, ts_error *err);

/* ---- Owed letters: each step files the sender and the recipient of its letters (timeline/identity.h), as a
 * group under its version. A letter can be written again from its sender's record. ---- */

/* A group has each sender, then the recipient. */
ts_status owed_visit(store *s, unsigned partition, group_visitor visit, void *context, ts_error *err);
/* Both add to `changes`, for store_run. */
void owed_acknowledge(operations *changes, unsigned partition, int64_t version);
void owed_drop(operations *changes);

/* ---- Erasures: who has been forgotten, and when. They name a user only by a hash. ---- */

enum { ERASURE_ID_BYTES = 32 };

typedef struct {
    char text[ERASURE_ID_BYTES + 1]; /* in hex: the partition, then the hash */
} erasure_id;

erasure_id erasure_id_of(const store *s, str user);
erasure_id erasure_id_of_links(const store *s, str alias);

/* One for each of the users, of any partitions. */
ts_status erasures_find(store *s, const str *users, size_t count, erasure *found, ts_error *err);
/* Likewise the erased links of aliases, with their bytes in `memory`. */
ts_status erasures_find_links(store *s, const str *aliases, size_t count, erasure *found, arena *memory,
                              ts_error *err);
/* Whether each is erased, or is an alias that an erased user had. */
ts_status erasures_touch(store *s, const char *const *alias_kinds, const str *names, size_t count,
                         bool *is_touched, ts_error *err);
typedef void (*erasure_visitor)(void *context, str id, erasure erased);
ts_status erasures_visit(store *s, erasure_visitor visit, void *context, ts_error *err);
/* Adds to an `operations`; a later erasure of that id stays. */
void erasures_add(void *changes, str id, erasure erased);
/* Runs those, and says how many were news. */
ts_status erasures_save(store *s, operations *changes, uint64_t *added, ts_error *err);

/* ---- Member lists: named sets of users, such as the members of an audience at its last export ---- */

/* One comparison of a list with its next members, in bounded memory. */
typedef struct member_list member_list;

ts_status member_list_begin(store *s, const char *name, member_list **out, ts_error *err);
/* When the list was last made, or 0; and when this comparison began, which is the next list's time. */
int64_t member_list_time(const member_list *list);
int64_t member_list_next_time(const member_list *list);
/* Compares with these sized users in place of what the store has for the partition. Copies them. */
void member_list_recall(member_list *list, unsigned partition, str members);
/* Names one of the next members, once. `payload` is copied, and handed back if the user has entered. */
ts_status member_list_add(member_list *list, str user, str payload, ts_error *err);
/* Visits who entered, and who left (with an empty payload). Changes nothing that a later comparison sees. */
typedef ts_status (*change_visitor)(void *context, str user, bool entered, str payload, ts_error *err);
ts_status member_list_compare(member_list *list, change_visitor visit, void *context, ts_error *err);
/* Visits the present members, as if all had left. Next ones may be added meanwhile. */
ts_status member_list_visit(member_list *list, change_visitor visit, void *context, ts_error *err);
/* Makes the next members the list, all at once. `saw` gets each partition's, as sized users. Refused if
 * another comparison of this name began meanwhile.
 */
ts_status member_list_commit(member_list *list, void (*saw)(void *context, unsigned partition, str members),
                             void *context, ts_error *err);
void member_list_free(member_list *list); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(member_list, member_list_free)
/* Appends the names of the lists that were last made before that time, for the array to free. */
ts_status member_lists_older_than(store *s, int64_t time_us, GPtrArray *names, ts_error *err);

/* ---- Keys: which users have had each `key` of a source, in buckets whose content is the caller's. Only the
 * holder of the source's lease uses them. ---- */

/* `*contents` has one for each bucket, and lasts until `reads` is used again. */
ts_status keys_get(store *s, uint64_t source_number, unsigned partition, const str *buckets, size_t count,
                   operations *reads, const str **contents, ts_error *err);
/* Both add to `changes`, for store_run. */
void keys_put(operations *changes, uint64_t source_number, unsigned partition, str bucket, str content);
void keys_drop(operations *changes, uint64_t source_number);

/* ---- Leases let one process at a time do a named job. They only spare work: the compare-and-sets are what
 * keep overlapping runs right. One passes on at once when its process dies on this host, and otherwise when
 * its renewals stop. ---- */

typedef struct leases leases;

leases *leases_new(store *s);
void leases_free(leases *l); /* releases them; accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(leases, leases_free)
ts_status leases_try(leases *l, const char *name, bool *taken, ts_error *err);
/* Waits for as long as `patience_us`, which may be NEVER_US. To wait for several, go in order of name. */
ts_status leases_wait(leases *l, const char *name, int64_t patience_us, ts_error *err);
void leases_release(leases *l);
/* Whether a living process holds this lease, or with NULL any. */
ts_status leases_any_held(store *s, const char *name, bool *held, ts_error *err);
char *lease_of_source(const char *source); /* the caller frees the name with g_free */
