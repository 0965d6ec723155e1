/* A pass takes every partition through a task, on several threads. Each thread has a worker. */
#pragma once

#include "mapping/compute/suppress/heard.h"
#include "mapping/compute/tags/profile.h"
#include "mapping/timeline/links.h"
#include "sync/elastic/bulk_group.h"
#include "sync/source/batch.h"
#include "sync/workspace/loaded_store.h"

/* Past this, repeats included, a user's rows are refused without being merged. */
enum { USER_MAX_ROWS_A_RUN = 2 * USER_MAX_EVENTS };

typedef struct {
    merge_counts rows;
    uint64_t users_computed, users_rejected, documents_changed, keys_dropped;
    bool has_trimmed, has_changed_erasures;
    int64_t trimmed_us; /* the latest moment of which `keep` dropped something */
} pass_counts;

void pass_counts_add(pass_counts *sum, const pass_counts *more);

/* One source's share of a batch. */
typedef struct {
    uint64_t batch_number; /* 0 if the source has none */
    uint64_t *marks;       /* by partition: what each must have reached; steps move them on */
    size_t first_new_dump;
    bool touches[PARTITIONS];
} source_share;

/* Where a step's documents go once it has committed. With no `send`, they only wait in the backlog. */
typedef struct {
    ts_status (*send)(void *context, store *s, bulk_group *documents, ts_error *err); /* takes the group */
    void *context;
} document_sink;

/* Set `stored` and what the task needs; zero the rest. */
typedef struct {
    loaded_store *stored;
    bool is_dry_run; /* nothing is written */
    bool trims;
    int64_t trim_until_us;
    const batch *batch;   /* or NULL */
    source_share *shares; /* by source, if there is a batch */
    document_sink sink;
    const char *suppress_text; /* in place of the catalog's; or NULL */
    bool is_brief; /* as a request's is: it waits for no other process's letters, and delivers only its own */

    suppress_rule *rule;       /* while it runs; NULL if there is no `suppress` */
    struct exchange *exchange; /* while it runs, if there are aliases */
    pass_counts counts;        /* of all its runs */
    atomic_bool is_stale;      /* a step has met a later catalog */
} pass;

typedef struct {
    pass *pass;
    loaded_store *stored;
    store *store;
    record *record;
    profiler *profiler;
    suppress_judge *judge; /* NULL without a rule */
    heard_finder *heard;   /* likewise, and without aliases */
    profiler *tagless;     /* for aliases that have no document; NULL without any */
    size_t thread;
    unsigned partition;
    partition_state state; /* as last seen; without its marks */
    pass_counts counts;

    /* Scratch. */
    spill_slice slice;
    store_step step;
    profile profile; /* of the last worker_compute */
    spelling_memory met;
    buffer document, packed;
    input_changes changes; /* of the step at hand */
    mailbag mail;          /* likewise */
    user_links links;
    division division;
} worker;

/* When a step finds the catalog stale, it is reloaded and the unfinished partitions start again. `stage`
 * names the work for the progress line. */
typedef ts_status (*partition_task)(worker *w, void *context, ts_error *err);
ts_status pass_run(pass *p, const char *stage, partition_task task, void *context, ts_error *err);

/* Merges a user's arrivals, if any, into the worker's loaded record, and counts them. */
ts_status worker_merge(worker *w, str packed, const spill_group *arrivals, int64_t erased_us,
                       pass_counts *counts, ts_error *err);
/* What the worker's record has to take in after its arrivals. */
typedef struct {
    const spill_group *group; /* its `more` are letters; may be NULL */
    erasure erased, erased_links;
    int64_t clock_us;
    bool may_be_old; /* of the letters */
    bool writes_to_all;
    bool is_swept; /* so `suppress` may be new */
} holder_news;

/* In letters.c. Takes the letters, lets `keep` trim the record, and adds the letters that it owes to w->mail.
 * An alias's erased links are then in w->division. */
void worker_settle(worker *w, const holder_news *news, pass_counts *counts);
/* Adds to w->mail what a user will owe once they have their arrivals, without changing the store. One who
 * `is_leaving` is about to be erased. */
ts_status worker_write_ahead(worker *w, str packed, const spill_group *group, int64_t erased_us,
                             bool is_leaving, ts_error *err);

/* Computes the loaded record at the clock. The document is in w->document, empty if there is none. */
record_header worker_compute(worker *w, int64_t clock_us, pass_counts *counts);
/* Renders into w->document the document that a stored record stands for. `*agrees` is false if that is no
 * longer what its digest says, as during a change of definitions. */
ts_status worker_render(worker *w, str user, str packed, const partition_state *state, bool *agrees,
                        ts_error *err);

static inline const observer *worker_observer(const worker *w)
{
    return w->stored->workspace->observer;
}
