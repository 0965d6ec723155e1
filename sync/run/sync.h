/* The periodic run: ingest, compute, flush, refresh. */
#pragma once

#include "sync/ingest/options.h"
#include "sync/workspace/workspace.h"

typedef struct {
    uint64_t rows_new, rows_repeated, rows_replaced, rows_skipped, rows_rejected, cells_rejected,
        users_rejected;
    uint64_t users_computed, documents_changed, documents_written, documents_pending, documents_parked;
    decision_list decisions;
    int64_t first_us, last_us; /* the range of times read, if has_times */
    bool has_times;
    int64_t clock_us; /* INT64_MIN if the run did not get that far */
    bool is_stored;   /* Redis has all the input, even if the run failed later, as when the engine is down */
} sync_summary;

/* Fills `summary` in, on failure too. Works on a private copy of the configuration, so runs may overlap. */
ts_status sync_run(workspace *w, const sync_options *options, sync_summary *summary, ts_error *err);
/* Runs again whenever there is something to do, through outages, until the observer stops it, which is TS_OK.
 * `on_round`, if not NULL, hears of each run that did something. */
ts_status sync_watch(workspace *w, const sync_options *options,
                     void (*on_round)(void *context, const sync_summary *summary), void *context,
                     ts_error *err);
/* The caller owns the object. */
json_t *sync_summary_json(const sync_summary *summary, const time_zone *zone);
