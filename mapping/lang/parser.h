/* Compiles whole texts. Results keep no pointer into the text, except for `term.text`. */
#pragma once

#include "mapping/lang/compiler.h"
#include "mapping/tags/measure.h"

typedef enum {
    WANT_ANY,
    WANT_CONDITION,
    WANT_VALUE /* one value: a list is refused, and a condition becomes 1 or 0 */
} wanted;

ts_status parse_expression(compiler *c, str text, wanted want, term *out);
/* Whether the text opens as a measure does, with a call that is not one of the language's own. */
bool looks_like_measure(str text);
ts_status parse_measure(compiler *c, str text, measure *out);
