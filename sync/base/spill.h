/* Groups any number of (user, payload) pairs by partition and user, in bounded memory: what does not fit
 * waits in a temporary file. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/buffer.h"
#include "mapping/base/error.h"
#include "mapping/timeline/partition.h"

/* Opens a file with no name that only this process can reach, in TMPDIR or else /var/tmp, since /tmp is often
 * memory. */
ts_status spill_temporary_file(int *descriptor, ts_error *err);

typedef struct spill spill;

spill *spill_new(void);
void spill_free(spill *s); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spill, spill_free)

/* Copies both. Threads with different `thread` numbers, below PARALLEL_MAX_THREADS, may add at once. */
ts_status spill_add(spill *s, size_t thread, str user, str payload, ts_error *err);

typedef struct {
    buffer *open;
    char *payload;
} spill_place;

/* The same in two steps, between which the caller writes up to `room` bytes at out->payload. */
ts_status spill_begin(spill *s, size_t thread, unsigned partition, str user, size_t room, spill_place *out,
                      ts_error *err);

static inline void spill_end(spill_place place, char *payload_end)
{
    buffer_end_at(place.open, sized_close(place.payload, payload_end));
}

typedef struct {
    str user;
    const str *payloads; /* those of one thread are in the order in which they were added */
    size_t count;
    size_t dropped; /* payloads past the limit given to spill_load */
    size_t more;    /* from a second spill, which follow the `count` */
} spill_group;

/* Some users of one partition. A zeroed slice is empty and ready, and reuses its memory from load to load. */
typedef struct {
    spill_group *groups; /* shorter ids first, then by bytes */
    size_t count;
    struct spill_slice_state *state;
} spill_slice;

/* In how many slices the partition has to be loaded; 0 if it is empty. Any thread may load, but not while
 * another adds. */
size_t spill_slice_count(const spill *s, unsigned partition);
/* Keeps at most `limit` payloads of a user. */
ts_status spill_load(const spill *s, unsigned partition, size_t index, size_t limit, spill_slice *out,
                     ts_error *err);
/* The same for the users of two spills together. Either may be NULL, and the second has no limit. */
size_t spill_slice_count_both(const spill *first, const spill *second, unsigned partition);
ts_status spill_load_both(const spill *first, const spill *second, unsigned partition, size_t index,
                          size_t limit, spill_slice *out, ts_error *err);
/* Which slice a user of the partition falls in. */
size_t spill_slice_of(str user, size_t slice_count);
/* NULL if the slice does not have the user. */
const spill_group *spill_find(const spill_slice *slice, str user);
void spill_slice_free(spill_slice *slice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(spill_slice, spill_slice_free)
