/* The values of a subject that *stand*: the one in the user's document, and any that no news has come after.
 * The others are what a snapshot has dropped, an echo has covered, `keep` has hidden, the record has kept, or
 * the clock has yet to reach. */
#pragma once

#include "mapping/compute/suppress/rule.h"
#include "mapping/compute/tags/profile.h"

typedef struct {
    value value;
    int64_t time_us; /* of the latest row that gives it; INT64_MIN if no row does that could be lost */
    int64_t until_us;
    const stored_source *source; /* of an imported value */
    str alias;                   /* that it came by, if any */
    const kept_value *heard;     /* if it is from a row of that alias that is not the user's */
} standing_value;

/* For one subject, on one thread. Reused from user to user. */
typedef struct {
    const suppress_rule *rule;
    const suppress_subject *subject;

    VECTOR(standing_value) values; /* distinct; the first is the document's */
    const record *record;
    bool is_in_doubt; /* something that may have set it could not be read */
    bool is_unknown;  /* that, or it was erased */
    int64_t news_us;  /* the latest up to the clock, or INT64_MIN */

    definitions for_all_time; /* with no `keep` */
    profiler *profiler;       /* of this tag alone; made on first use */
} standing;

/* It must not move afterwards. */
void standing_init(standing *s, const suppress_rule *rule, const suppress_subject *which);
void standing_clear(standing *s);

/* `shown` is the value in the document. Unless it `dates` them, only values that differ from that one are
 * sure to have their times, and news_us is only sure for a record that has kept something. */
void standing_find(standing *s, timeline *t, value shown, int64_t clock_us, bool dates);

/* The value that a measure would have if this row were the user's only one. */
value standing_value_of_row(standing *s, timeline *t, const event_row *row);

/* After that: whether a kept value or doubt of this subject has been answered by news, or has run out. */
bool standing_has_ended(const standing *s, const kept_value *k, int64_t clock_us);

/* One of `values`, with the inputs that give it. False if none could lose it, or a blocklist gives it. */
bool standing_to_keep(const standing *s, record *r, const standing_value *v, kept_value *out);

/* What the subject is for a user who has no rows. */
value subject_blank(const suppress_rule *rule, const suppress_subject *s);

static inline bool kept_is_about(const kept_value *k, const suppress_subject *s)
{
    return value_is_unreadable(k->value) ? (k->subject & s->bit) != 0 : k->subject == s->key;
}
