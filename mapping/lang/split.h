/* Lists of expressions, as options take them: "a, coalesce(b, ','), c". */
#pragma once

#include "mapping/base/arena.h"

/* Splits at the commas outside quotes and parentheses into trimmed copies. The array ends with NULL.
 * A NULL text has no items. */
char **split_at_commas(const char *text, arena *memory, size_t *count);
