/* What the stages of a run share: the store's root, a private configuration that follows its catalog, and one
 * worker for each thread.
 *
 *     ingest   reads the sources into a batch, and records that in their ledgers
 *     compute  takes each partition through steps: its input, a sweep if one is owed, and its due users
 *     courier  carries what a step changed to the engine, and strikes it off the backlog
 *     link     looks after the index: creates it, delivers what is left over, and audits it
 */
#pragma once

#include "mapping/compute/tags/profile.h"
#include "mapping/timeline/record.h"
#include "sync/parallel.h"
#include "sync/source/batch.h"
#include "sync/store/due.h"
#include "sync/store/meta.h"
#include "sync/store/state.h"

/* Past this, repeats included, a user's rows are refused without being merged. */
enum { USER_MAX_ROWS_A_RUN = 2 * USER_MAX_EVENTS };

typedef struct {
    merge_counts rows;
    uint64_t users_computed, users_rejected, documents_changed, keys_dropped;
    int64_t trimmed_us; /* the latest moment of which `keep` dropped something */
} tally;

/* One source's share of the batch. */
typedef struct {
    uint64_t batch_number; /* 0 if the source has none */
    uint64_t *marks;       /* by partition: what each must have reached; steps move them on */
    size_t first_new_dump;
    bool touches[PARTITIONS];
} source_share;

typedef struct worker {
    struct pipeline *pipeline;
    workspace *workspace;
    record *record;
    profiler *profiler;
    unsigned partition;
    partition_state state; /* as last seen; without its marks */
    tally tally;
    /* Scratch. */
    spill_slice slice;
    redis_commands reads, erasure_reads, writes;
    due_edit due;
    buffer document, packed, filed;
} worker;

typedef struct pipeline {
    workspace *workspace;
    config *config;
    meta meta; /* its catalog has adopted `config` while workers run */
    store_states states;
    bool is_dry_run;         /* nothing is written */
    int64_t trim_until_us;   /* INT64_MIN to trim nothing */
    const batch *batch;      /* or NULL */
    source_share *shares;    /* by source, if there is a batch */
    struct courier *courier; /* NULL while documents only go into the backlog */
    worker workers[PARALLEL_MAX_THREADS];
    atomic_bool is_stale; /* a step has met a later catalog */
    bool is_superseded;   /* the store has other definitions by now */
} pipeline;

pipeline *pipeline_new(workspace *w);
void pipeline_free(pipeline *p); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pipeline, pipeline_free)

/* Makes the private configuration from these definitions, with the local sources' files and commands. */
ts_status pipeline_define(pipeline *p, const char *text, ts_error *err);
/* For work under the stored definitions: loads the root, and refuses if nothing has been synced. */
ts_status pipeline_open_stored(pipeline *p, ts_error *err);
/* Sets trim_until_us by the clock, but never ahead of the wall clock. */
void pipeline_plan_trimming(pipeline *p);
/* Loads the states, then the root. */
ts_status pipeline_load(pipeline *p, ts_error *err);
/* The same, then binds the catalog, which must still have the pipeline's definitions. */
ts_status pipeline_reload(pipeline *p, ts_error *err);
ts_status pipeline_refuse_superseded(pipeline *p, ts_error *err);
/* Has `edit` change the latest catalog, and add commands of its own, and commits that. It is called again if
 * another process commits first. */
ts_status pipeline_edit_catalog(pipeline *p,
                                ts_status (*edit)(void *context, redis_commands *along, ts_error *err),
                                void *context, ts_error *err);

/* Runs the task for each partition, on several threads. When a step finds the catalog stale, it is reloaded
 * and the unfinished partitions start again. `stage` names the work for the progress line. */
typedef ts_status (*partition_task)(worker *w, void *context, ts_error *err);
ts_status pipeline_each_partition(pipeline *p, const char *stage, partition_task task, void *context,
                                  ts_error *err);
/* Sums the workers' tallies, and starts them afresh. */
tally pipeline_take_tally(pipeline *p);

/* Merges a user's arrivals, if any, into the worker's loaded record, and counts them. */
ts_status worker_merge(worker *w, str packed, const spill_group *arrivals, int64_t erased_us, tally *counts,
                       ts_error *err);
/* Computes the loaded record at the clock. The document is in w->document, empty if there is none. */
record_header worker_compute(worker *w, int64_t clock_us, tally *counts);
/* Renders into w->document the document that a stored record stands for. `*agrees` is false if that is no
 * longer what its digest says, as during a change of definitions. */
ts_status worker_render(worker *w, str user, str packed, const partition_state *state, bool *agrees,
                        ts_error *err);
void tally_add(tally *sum, const tally *more);
