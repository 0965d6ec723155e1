/* "Did you mean": offer every valid word, then ask for the hint. */
#pragma once

#include "mapping/base/error.h"
#include "mapping/base/str.h"

typedef struct suggestion {
    str typed;
    const char *best; /* borrowed; NULL while no word is near enough */
    size_t distance;
    char offered[sizeof((ts_error *)0)->hint]; /* as many as fit, with commas between */
} suggestion;

static inline suggestion suggestion_for(str typed)
{
    return (suggestion){.typed = typed};
}

void suggestion_offer(suggestion *s, const char *word);
/* Sets the hint to `did you mean "WORD"?`. Returns false, leaving `err` alone, if no word was near. */
bool suggestion_hint(const suggestion *s, ts_error *err);

/* The same, or else the hint is "the `kinds` are" and every word. Gives TS_ERR_CONFIG. */
ts_status suggestion_or_list(const suggestion *s, const char *kinds, ts_error *err);

/* Edits that turn `a` into `b`, ignoring case; swapping two neighbours is one edit. Exact for short words. */
size_t edit_distance(str a, str b);
