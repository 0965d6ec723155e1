/* A step is the only way in which a partition changes. It reads some users, merges their arrivals, computes
 * them, and commits records, due lists, backlog and state at once, guarded by the state that it read. */
#pragma once

#include "sync/ingest/pass.h"

typedef enum {
    STEP_COMPUTE, /* documents that differ are sent */
    STEP_RESEND,  /* all are sent */
    STEP_OUTBID,  /* those whose version is below `index_versions` are sent above it */
    STEP_ERASE,   /* the users are forgotten as of `erased_us` */
    /* These commit nothing: see worker_write_ahead. */
    STEP_WRITE_AHEAD,
    STEP_WRITE_LEAVING,
} step_kind;

typedef struct {
    step_kind kind;
    const str *users; /* distinct, and of the worker's partition */
    size_t count;
    const spill_group *arrivals;   /* one for each user, with their letters as `more`; or NULL */
    const int64_t *index_versions; /* likewise */
    int64_t erased_us;
    bool ends_sweep, ends_due;
} step;

/* Tries until it has committed, then hands the documents to the pass's sink. */
ts_status step_run(worker *w, const step *s, ts_error *err);
/* The same for any number of users, in as many steps as that takes; the last one ends what `s` ends. */
ts_status step_run_all(worker *w, const step *s, ts_error *err);
