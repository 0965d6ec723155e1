/* The state of a partition. Every step that changes the partition rewrites it, and is guarded by it. */
#pragma once

#include "mapping/timeline/catalog.h"
#include "sync/store/keys.h"

/* A mark says how far a source's input has been applied: the batch's number, then a count of steps. */
enum { MARK_STEP_BITS = 20 };

typedef struct {
    int64_t version;     /* of the last step; also the version of the documents that it changed */
    uint64_t revision;   /* the latest of the catalog that a step has used */
    uint64_t swept;      /* the catalog's `sweep` when everyone was last computed */
    int64_t clock_us;    /* the latest that a step has used since that sweep began */
    int64_t next_due_us; /* no user is due before */
    uint64_t users, documents, bytes;
    str marks; /* pairs of varints, source number and mark; borrowed from the packed state */
} partition_state;

/* That of no bytes is an empty partition's. */
partition_state state_unpack(str packed);
/* `marks` has one for each of the catalog's sources. */
void state_pack(buffer *out, const partition_state *state, const catalog *c, const uint64_t *marks);
uint64_t state_mark(const partition_state *state, uint64_t source_number);
/* Adds the command that fetches a packed state. */
size_t state_request(redis_commands *q, const workspace *w, unsigned partition);

/* Without its marks. */
ts_status state_load(workspace *w, unsigned partition, partition_state *state, ts_error *err);

/* Every partition's state, in one round trip. A zeroed one is empty and ready. */
typedef struct {
    partition_state of[PARTITIONS];
    /* Sums, also of the versions; the latest revision; the earliest sweep and due time. */
    partition_state total;
    int64_t latest_version;
    redis_commands replies;
} store_states;

ts_status states_load(workspace *w, store_states *states, ts_error *err);
void states_free(store_states *states);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(store_states, states_free)

/* How many of the partition's users make a step or a fetch of a few megabytes. */
size_t state_page_size(const partition_state *state);
