/* What a record remembers for `suppress`, beside its rows: a tag's value that has made it hold, which
 * outlasts the rows that gave it, or a doubt about that value. mapping/compute/suppress gives these their
 * meaning. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/value.h"
#include "mapping/base/vector.h"
#include "mapping/timeline/catalog.h"

/* No source has this number. */
enum { KEPT_TRACK = 0, KEPT_MAX_INPUTS = 8 };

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
    size_t input_count;
    kept_input inputs[KEPT_MAX_INPUTS];
} kept_value;

typedef VECTOR(kept_value) kept_values;

static inline kept_input kept_input_of(const stored_source *source, uint64_t input_id)
{
    return (kept_input){source->identity, input_token(source, input_id)};
}

/* Each returns whether it changed anything. */

/* Joins it with an earlier doubt from the same input, or likewise from none. */
bool kept_add_doubt(kept_values *kept, kept_value doubt);
bool kept_remove_if(kept_values *kept, bool (*goes)(const kept_value *k, const void *context),
                    const void *context);
/* Those whose input was withdrawn, and doubts whose input was mended. */
bool kept_drop_released(kept_values *kept, const catalog *c);

void kept_pack(const kept_values *kept, buffer *out);
bool kept_unpack(kept_values *kept, str packed);
