/* Many users' timelines as columns of dictionary codes, for a server to keep. A block never changes, so
 * threads share it. It has what figures need and no more: no record, and sessions without their names. */
#pragma once

#include "mapping/model/definitions.h"
#include "mapping/timeline/timeline.h"

typedef struct {
    const cell *entries; /* the distinct cells */
    size_t entry_count;
    const void *codes; /* by event: a place among the entries, in `width` bytes */
    size_t width;      /* 1, 2 or 4; or 0 if there is one entry */
} block_column;

/* Codes can be read in whole runs of this many. */
enum { BLOCK_RUN = 64 };

/* Reasons to pass over a user. */
enum { USER_IS_UNLISTED = 1, USER_LACKS_DOCUMENT = 2, USER_IS_REPLACED = 4 };

typedef struct {
    size_t tag;
    value value;
} block_import;

typedef struct {
    size_t user_count, event_count;
    const char *names;
    const uint32_t *name_ends, *event_ends, *import_ends; /* by user, after a first 0 */
    const uint8_t *flags;                                 /* by user */
    const uint16_t *owners;                               /* by event */
    int64_t earliest_us, latest_us;
    const uint32_t *seconds; /* by event, since the earliest; or else NULL, and it has `times_us` */
    const int64_t *times_us;
    const block_column *columns; /* by slot. SLOT_SESSION numbers each user's sessions */
    text_table texts;            /* not to be searched, which would change it */
    const block_import *imports;
    int64_t valid_from_us, valid_until_us; /* the clocks at which the imports and the flags hold */
    size_t bytes;
    GPtrArray *parts;
} timeline_block;

/* A block is counted by reference. */
timeline_block *block_ref(timeline_block *b);
void block_unref(timeline_block *b);

static inline str block_user(const timeline_block *b, size_t user)
{
    return (str){b->names + b->name_ends[user], b->name_ends[user + 1] - b->name_ends[user]};
}

static inline int64_t block_time(const timeline_block *b, size_t position)
{
    return b->seconds ? b->earliest_us + b->seconds[position] * SECOND_US : b->times_us[position];
}

/* Whether the user has an event with from_us <= time < to_us. */
bool block_user_has_events(const timeline_block *b, size_t user, int64_t from_us, int64_t to_us);

/* A block as one question sees it. */
typedef struct {
    const timeline_block *block;
    const bool *is_hidden; /* by user; NULL if nobody is */
} block_view;

/* For one thread. */
typedef struct block_builder block_builder;
block_builder *block_builder_new(const definitions *d, int64_t clock_us);
void block_builder_free(block_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(block_builder, block_builder_free)
/* The flags hold until `until_us`. */
void block_builder_add(block_builder *builder, timeline *t, uint8_t flags, int64_t until_us);
/* Gives the blocks of all who were added, in an array that unrefs them. */
GPtrArray *block_builder_finish(block_builder *builder);
