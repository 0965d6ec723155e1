/* Streams an audience, or someone's table with tags added, as CSV or JSON Lines, in bounded memory. */
#pragma once

#include "sync/audience/audience.h"

typedef enum { OUTPUT_CSV, OUTPUT_JSONL } output_format;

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
