#pragma once

#include "mapping/lang/expr.h"

/* [{"clause", "value", "holds"}, ...] for each comparison of a condition on one user, for the caller to own.
 * One whose other side is not written out as a constant also has that side's value, as "against". */
json_t *why_clauses(const expr *condition, const expr_context *user);
