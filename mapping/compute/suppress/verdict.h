/* The one rule: a user is suppressed while `suppress` holds on any values that stand (standing.h), or while
 * one of them is unknown. So only news lifts a suppression. */
#pragma once

#include "mapping/compute/suppress/rule.h"
#include "mapping/compute/tags/profile.h"

typedef struct {
    bool is_suppressed;
    bool is_beyond_document; /* by something that the document does not show */
    bool is_in_doubt;        /* by input that could not be read */
} suppress_verdict;

/* One for each thread. Borrows the rule. */
typedef struct suppress_judge suppress_judge;
suppress_judge *judge_new(const suppress_rule *rule);
void judge_free(suppress_judge *j); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(suppress_judge, judge_free)

/* The slots of events that it reads. */
const bool *judge_slots(suppress_judge *j);

/* `user` is the timeline's profile at the clock, with those of its tags that the rule reads; or NULL to have
 * it computed.
 */
suppress_verdict judge_user(suppress_judge *j, timeline *t, const profile *user, int64_t clock_us);

/* For a block's users, in ascending order: whether `suppress` holds on their tags. Those who are suppressed
 * by something beyond their documents must be known otherwise. */
profiler *judge_profiler(suppress_judge *j); /* to load the block with */
bool judge_tags_in_block(suppress_judge *j, size_t user, arena *scratch);
/* The same for a writer: the record also keeps the values that make `suppress` hold, and drops those that
 * news has answered. */
suppress_verdict judge_and_keep(suppress_judge *j, timeline *t, const profile *user, int64_t clock_us,
                                erasure erased);

/* The subjects by which the user is suppressed, for their erasure. */
subject_set judge_causes(suppress_judge *j, timeline *t, int64_t clock_us);

/* Whether a comparison in `suppress` that reads this subject holds on this value, with all others blank. */
bool judge_value(suppress_judge *j, timeline *t, size_t subject_index, value v);
