/* Aggregations that describe one tag, or one key of a `by` tag: what breakdowns and the catalogue share. */
#pragma once

#include "sync/query/columns.h"
#include "sync/query/selection.h"

/* Whether the subject is described by numbers, rather than by text or by its keys. */
bool summary_is_numeric(const selection *s, const expr *subject);

/* Asks for how many members have the subject, and then for its `top` most frequent values, or with 0 for the
 * range of its numbers. The request goes into `aggregations` under names that start with `name`. */
ts_status summary_ask(const selection *s, const expr *subject, size_t top, const char *name,
                      json_t *aggregations, ts_error *err);

typedef struct {
    json_int_t present;
    value least, greatest; /* missing if nobody has a value; doubles where an integer is beyond 2^53 */
    json_t *top;           /* [{"value", "count"}, ...], for the caller to own; NULL if not asked for */
    json_int_t other;      /* how often the values that are not in `top` occur */
    bool is_exact;
} summary;

/* Reads the answer to summary_ask, given the same arguments, from the members' results. */
summary summary_read(const selection *s, const expr *subject, size_t top, const char *name,
                     const json_t *results);

/* In tally.c. Walks the members, and gives for each subject exactly what summary_read would with its `tops`.
 * The engine only estimates those when each of several shards has more values than it offers. */
ts_status summary_tally(const selection *s, column_list subjects, const size_t *tops, audience_size *size,
                        summary *out, ts_error *err);
