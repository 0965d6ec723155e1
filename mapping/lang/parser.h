/* Compiles whole texts. Results keep no pointer into the text, except for `term.text`. */
#pragma once

#include "mapping/lang/compiler.h"

typedef enum {
    WANT_ANY,
    WANT_CONDITION,
    WANT_VALUE /* one value: a list is refused, and a condition becomes 1 or 0 */
} wanted_result;

ts_status parse_expression(compiler *c, str text, wanted_result want, term *out);
