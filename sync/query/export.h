/* Streams an audience, or someone's table with tags added, as CSV or JSON Lines, in bounded memory. */
#pragma once

#include "sync/query/audience.h"

typedef enum {
    OUTPUT_CSV,
    OUTPUT_JSONL,
    OUTPUT_AUTOMATIC /* for enriching only: JSON Lines stays JSON Lines, and the rest becomes CSV */
} output_format;

/* "csv" or "jsonl". Anything else is TS_ERR_CONFIG. */
ts_status output_format_parse(const char *name, output_format *out, ts_error *err);

typedef struct {
    /* Gets whole lines, some tens of kilobytes at a time, from one thread at a time but not always the
     * caller's. The first call comes only after the request has been found valid. */
    ts_status (*write)(void *context, str lines, ts_error *err);
    /* May be NULL. Called once everything is written, to make it safe; `changes` advances only if it
     * succeeds. */
    ts_status (*finish)(void *context, ts_error *err);
    void *context;
} output_sink;

/* The texts are as a user types them, and NULL when not given. */
typedef struct {
    audience_selection who;
    output_format format;
    const char *tags;     /* separated by commas: tags, keys of `by` tags, and patterns with `*` */
    const char *order_by; /* "usage.spend_d desc, usage.orders_i"; missing values last, ties by user id */
    const char *limit;    /* "10000" or "20%" */
    const char *holdout;  /* "10%": adds the column `group`, treatment or control. Needs `campaign`. */
    const char *campaign;
    const char *changes; /* a name: only who entered or left since its last export, in the column `change` */
} export_request;

typedef struct {
    audience_size size;     /* before the limit */
    uint64_t rows;          /* written, without the header */
    uint64_t control;       /* of those rows */
    uint64_t entered, left; /* with `changes` */
} export_totals;

/* After a failure, what the sink was given is incomplete and must be thrown away. */
ts_status audience_export(store_view *v, const export_request *request, const output_sink *sink,
                          export_totals *totals, ts_error *err);
/* {"rows", "count", "suppressed", "control", "entered", "left"}, for the caller to own. */
json_t *export_totals_json(const export_totals *t);

typedef struct {
    const char *path;           /* "-" is stdin */
    const char *on;             /* the column, or dotted JSON path, that has the user ids */
    const char *tags;           /* as for an export; NULL for all */
    const char *encoding;       /* NULL for UTF-8 */
    const char *const *columns; /* the names for a file with no header; NULL-terminated, or NULL */
    output_format format;
    const char *alias; /* the kind that `on` has; NULL for user ids */
} enrich_request;

typedef struct {
    uint64_t rows;     /* written */
    uint64_t matched;  /* of those, for a user who has a profile */
    uint64_t rejected; /* unreadable rows, which are left out, and those with a damaged id: no tags */
} enrich_totals;

/* Writes the file's rows in order, each with its user's tags from the store. It selects nobody, so `suppress`
 * plays no part. The observer is told of rejected rows. */
ts_status audience_enrich(store_view *v, const enrich_request *request, const output_sink *sink,
                          enrich_totals *totals, ts_error *err);
