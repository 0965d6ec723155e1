#pragma once

#include "mapping/lang/expr.h"

/* Evaluates the operators from EXPR_LOWER to EXPR_GREATEST. */
value function_eval(const expr *e, const expr_context *context);
