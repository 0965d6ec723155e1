/* What a record remembers for `suppress`, beside its rows: a tag's value that has made it hold, which
 * outlasts the rows that gave it, or a doubt about that value. mapping/compute/suppress gives these their
 * meaning. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/calendar.h"
#include "mapping/base/value.h"
#include "mapping/base/vector.h"
#include "mapping/timeline/catalog.h"

enum { KEPT_MAX_INPUTS = 8 };

/* A set of the tags that `suppress` reads: a bit for each, by the hash of its name. */
typedef uint32_t subject_set;

/* An input that a kept value came from. Withdrawing it with `reset` ends the value. */
typedef struct {
    uint64_t source; /* its identity */
    uint32_t token;  /* as input_token gives it; 0 for a source of tags */
} kept_input;

typedef struct {
    uint32_t subject; /* a hash of the tag's definition; for a doubt, a subject_set */
    value value;      /* value_unreadable for a doubt */
    int64_t time_us, until_us;
    bool is_tail; /* a doubt from a last line that may yet be finished */
    str alias;    /* that it came by, if it is from a share; not stored */
    size_t input_count;
    kept_input inputs[KEPT_MAX_INPUTS];
} kept_value;

typedef VECTOR(kept_value) kept_values;

static inline kept_input kept_input_of(const stored_source *source, uint64_t input_id)
{
    return (kept_input){source->identity, input_token(source, input_id)};
}

/* Once a mistyped year is mended, news must not have to come after that year. */
static inline const kept_value *kept_as_of(kept_value *k, int64_t clock_us)
{
    k->time_us = k->time_us - DAY_US > clock_us ? clock_us : k->time_us;
    return k;
}

/* Does nothing if it has that one, or no room. */
void kept_add_input(kept_value *k, kept_input input);

/* False if it is from a blocklist, which lifts a suppression by dropping it. */
bool kept_can_stay(const kept_value *k, const catalog *c);

/* Each returns whether it changed anything. */

/* Joins it with an earlier doubt from the same input, or likewise from none. */
bool kept_add_doubt(kept_values *kept, kept_value doubt);
/* A subject keeps one value: the latest, which the least news answers. */
bool kept_add_value(kept_values *kept, const kept_value *cause);
bool kept_remove_if(kept_values *kept, bool (*goes)(const kept_value *k, const void *context),
                    const void *context);
/* Those whose input was withdrawn, and doubts whose input was mended. */
bool kept_drop_released(kept_values *kept, const catalog *c);

void kept_pack(const kept_values *kept, buffer *out);
bool kept_unpack(kept_values *kept, str packed);
