/* One round of a sync: what `sync` does once, and `sync --watch` again and again. */
#pragma once

#include "sync/deliver/index_delivery.h"
#include "sync/ingest/ingest.h"
#include "sync/run/sync.h"

typedef struct {
    loaded_store stored;
    ingest *ingest;
    index_delivery delivery;
    const sync_options *options;
    bool has_defined;      /* a round has stored the definitions; any others now supersede it */
    bool has_new_names;    /* a round has changed the definitions */
    char *last_review;     /* what review_run last said */
    bool keeps_last_error; /* a source that failed is sitting this round out, so the round is no success */
} runner;

/* Release it with runner_clear, on failure too. */
ts_status runner_open(runner *r, workspace *w, const sync_options *options, ts_error *err);
void runner_clear(runner *r);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(runner, runner_clear)

typedef struct {
    bool waits_for_sources; /* those that another process is reading */
    bool skips_engine;      /* it was down a moment ago */
    delivery_plan delivery;
} round_plan;

/* Reads the sources that the ingest wants. Fills `summary` in, on failure too. */
ts_status runner_round(runner *r, round_plan plan, sync_summary *summary, ts_error *err);
