/* The one idea: a profile is a pure function of a timeline, the definitions and the clock. */
#pragma once

#include "mapping/model/definitions.h"
#include "mapping/timeline/block.h"
#include "mapping/timeline/timeline.h"

typedef struct {
    str user;
    bool exists;  /* the user has an event or an imported value at or before the clock */
    bool gave_up; /* a pattern ran past its limit. Better no profile than a guess, so `exists` is false */
    const value *values; /* by index in definitions->tags, then the user's id; absent tags are missing */
    int64_t due_us;      /* the earliest later clock at which anything may differ, or NEVER_US */
    size_t keys_dropped; /* values of `by` tags that the engine's limit for a document left out */
} profile;

/* What evaluation prepares once. One for each thread; make a new one after the definitions gain a tag. */
typedef struct profiler profiler;

profiler *profiler_new(const definitions *d);
void profiler_free(profiler *p); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profiler, profiler_free)

/* The result is valid until the next call, and while the timeline is. With `keep`, only events later than the
 * clock less `keep` count. */
void profile_compute(profiler *p, timeline *t, int64_t clock_us, profile *out);
/* The same for the users of a block, in ascending order. They have no due time. */
bool profiler_takes_blocks(const profiler *p);
void profiler_load_block(profiler *p, block_view view, int64_t clock_us);
void profile_compute_in_block(profiler *p, size_t user, profile *out);
/* The first user from this one on who has an event or an imported value that can matter; or the count of
 * users. Apart from their ids, all the others have the values of profile_compute_idle. */
size_t profiler_next_busy_user(profiler *p, size_t user);
/* Before the block's first user. */
void profile_compute_idle(profiler *p, profile *out);
/* After a profile that gave up: the user at fault, who in a block may be another. */
str profiler_gave_up_on(const profiler *p);

/* Works the derived tags out again from other values, which are laid out as a profile's. */
void profile_derive(profiler *p, value *values, arena *memory);

/* Appends the document on one line, with no line end. Equal profiles give equal bytes, whatever the order of
 * definitions->tags: user_id first, then by name. */
void profile_write(const profiler *p, const profile *user, buffer *out);

/* Sets wanted[i], which has room for every tag, for each tag that the expression reads, directly or not. */
void profile_mark_tags(const definitions *d, const expr *e, bool *wanted);
bool profile_wants_funnel(const funnel *f, const bool *wanted);
/* A profiler that computes only those tags, and whose due time is theirs. The others are not to be read. */
profiler *profiler_new_for(const definitions *d, const bool *wanted);
/* Marks the slots of events that it reads. Lives as long as the profiler. */
const bool *profiler_slots(profiler *p);
