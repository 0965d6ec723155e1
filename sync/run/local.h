/* `--local`: a sync of all the input into a store in memory, which readers then use as they would Redis. */
#pragma once

#include "sync/ingest/options.h"
#include "sync/workspace/workspace.h"

typedef struct {
    sync_options sync; /* for its clock */
    uint64_t max_bytes;
} local_options;

/* Makes the workspace a local one. It touches neither server, and writes no file. */
ts_status local_load(workspace *w, const local_options *options, ts_error *err);
