/* Turns an audience into the engine's query, which selects exactly the users on whose profile expr_holds is
 * true. A user's text appears only as a JSON value, never as syntax. */
#pragma once

#include "mapping/model/definitions.h"

/* The least that any supported engine allows by default. */
enum { QUERY_MAX_CLAUSES = 1024, QUERY_MAX_DEPTH = 20, QUERY_MAX_TERMS = 65536 };

/* `condition` comes from compile_audience; NULL selects everyone. The caller owns `*out`. Fails with
 * TS_ERR_REFUSED past one of the limits, or if it does more than compare tags with constants. */
ts_status query_build(const definitions *d, const expr *condition, json_t **out, ts_error *err);

/* Conditions put together by the program. They borrow their operands, and live in `memory`. */
const expr *condition_of(arena *memory, expr_op op, const expr *subject, const value *literals, size_t count);
/* `op` is EXPR_AND or EXPR_OR. An operand that is NULL is left out. */
const expr *condition_join(arena *memory, expr_op op, const expr *a, const expr *b);

/* The tag that an EXPR_TAG or EXPR_KEYED reads; `user_id` is given as a tag too. */
const tag *query_tag(const definitions *d, const expr *subject);
