/* `suppress`, taken apart into what it reads. */
#pragma once

#include "mapping/model/definitions.h"
#include "mapping/model/names/compile.h"
#include "mapping/timeline/record.h"

/* A single value that `suppress` reads, directly or through derived tags: a tag, or one key of a `by` tag. */
typedef struct {
    const expr *leaf;
    const measure *measure; /* both are NULL for an imported tag */
    const funnel *funnel;
    uint32_t key;      /* a hash of its name and definition. Stored */
    subject_set bit;   /* by its name alone. Stored */
    int64_t over_us;   /* its window, or 0 */
    bool is_selective; /* it reads some events and not others */
} suppress_subject;

/* Threads may share one. It lasts until the definitions gain a tag. */
typedef struct {
    const definitions *definitions; /* with the measures that it writes out, as tags */
    const expr *condition;
    bool *wanted;               /* by tag: those that it reads */
    suppress_subject *subjects; /* by tag, then by key */
    size_t subject_count;
    compiled owner;
} suppress_rule;

/* Compiles it as an audience. */
ts_status suppress_rule_new(const definitions *d, audience_set audiences, const char *text, int64_t now_us,
                            suppress_rule **out, ts_error *err);
/* From what a catalog has. NULL if that is no `suppress`, or none that these definitions can have. */
suppress_rule *suppress_rule_of_text(const definitions *d, const char *text, int64_t now_us);
void suppress_rule_free(suppress_rule *rule); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(suppress_rule, suppress_rule_free)

/* Whether an event can change the subject's value. */
bool subject_reads(const suppress_rule *rule, const suppress_subject *s, record *r, const event_row *row);

/* A subject with no window is read for all time, whatever `keep` is, unless that would keep every event. */
static inline bool subject_outlasts_keep(const suppress_subject *s)
{
    return s->is_selective && !s->over_us;
}

/* What `keep` must leave. Accepts NULL. */
spared_data suppress_rule_spares(const suppress_rule *rule);
