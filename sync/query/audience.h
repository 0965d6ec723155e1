/* Selects users by their tags: sizes, breakdowns and members. Figures come from the index where it can give
 * them, and all else from the store. Every call applies `suppress`. A mistake in a condition or a tag's name
 * is TS_ERR_CONFIG. The caller owns each `*out`. */
#pragma once

#include "sync/query/ids.h"
#include "sync/query/view.h"

/* Who is meant. A zeroed one is everyone who is not suppressed. */
typedef struct {
    const char *condition; /* an audience's name or a condition; NULL for everyone */
    bool include_suppressed;
    id_set *only, *excluded; /* NULL when not given.  */
    bool trusts_ids;         /* takes `excluded` as it is, where unknown_ids.h would refuse it */
} audience_selection;

/* For whoever made its lists: frees them. */
void audience_selection_clear(audience_selection *who);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(audience_selection, audience_selection_clear)

typedef struct {
    uint64_t members;
    uint64_t suppressed; /* would be members, but for `suppress` */
    uint64_t excluded;   /* would be members, but for the list of those excluded */
} audience_size;

ts_status audience_count(store_view *v, const audience_selection *who, audience_size *size, ts_error *err);

/* The body of a search that counts the members, {"query": ..., ...}; or {"answered_by": "store", "reason"}.
 */
ts_status audience_explain(store_view *v, const audience_selection *who, json_t **out, ts_error *err);
/* The named audiences: [{"name", "condition", "count", "suppressed"}, ...]. One that cannot be compiled has
 * "error" in place of the two numbers. */
ts_status audience_list(store_view *v, bool include_suppressed, json_t **out, ts_error *err);

/* For a canonical id: {"user_id", "member", "suppressed", "clauses": [{"clause", "value", "holds"}, ...]},
 * with a clause for each comparison. One whose other side is no constant has that as "against". With
 * `suppress`, also its clauses, as "suppress". */
ts_status audience_why(store_view *v, const audience_selection *who, const char *user, json_t **out,
                       ts_error *err);

enum { PAGE_MAX_MEMBERS = 1000 };

typedef struct {
    const char *tags;  /* as for an export; NULL for ids alone */
    const char *after; /* the "next" of the page before; NULL for the first */
    size_t size;       /* 1 to PAGE_MAX_MEMBERS */
} page_request;

/* Members in byte order of their ids: {"count", "suppressed", "columns": ["user_id", TAG...],
 * "members": [{"user_id": ..., TAG: value or null}, ...], "next": text, or null on the last page}. */
ts_status audience_page(store_view *v, const audience_selection *who, const page_request *page, json_t **out,
                        ts_error *err);

typedef enum {
    BREAKDOWN_AUTOMATIC, /* values for text and for a narrow range of integers, else a histogram */
    BREAKDOWN_VALUES,
    BREAKDOWN_HISTOGRAM,
    BREAKDOWN_QUANTILES
} breakdown_kind;

enum { BREAKDOWN_MAX_BUCKETS = 100 };

typedef struct {
    const char *tag; /* a tag or one key of a `by` tag; a whole `by` tag is broken down by its keys */
    breakdown_kind kind;
    size_t buckets; /* at most this many; 0 for 20, or for 5 quantiles */
} breakdown_request;

/* {"tag", "kind", "count", "suppressed", "missing", "buckets": [...]}, where by "kind" a bucket is
 *   "values":    {"value", "count"}, most frequent first. Also "other": how often the remaining values occur.
 *   "histogram": {"from", "below", "count"}, for from <= value < below. The last may have a null "below".
 *   "quantiles": {"from", "to", "count"}, both inclusive. Also "cuts": for each k of 1 to N - 1, the least
 *                value that k/N of the members do not exceed. Equal cuts make fewer buckets.
 * "missing" members have no value. A list counts in the bucket of each of its members. */
ts_status audience_breakdown(store_view *v, const audience_selection *who, const breakdown_request *by,
                             json_t **out, ts_error *err);

/* The tags that `patterns` name (as for an export; NULL for all), by name:
 * {"users": N, "tags": [{"name", "type": "integer" | "double" | "string", "shape": "scalar" | "list" |
 * "keyed", "unit": "time" | "duration" | "number" or null, "origin": "measure" | "derived" | "funnel" |
 * "imported", "definition", "users": how many have it, "min" and "max" of numbers, "top": [{"value",
 * "count"}, ...] of text and of a `by` tag's keys}, ...]}. It describes the whole index, suppressed users
 * included. */
ts_status audience_catalogue(store_view *v, const char *patterns, json_t **out, ts_error *err);
/* The entry of one tag up to "definition", which needs no server. */
json_t *audience_describe_tag(const tag *t);
