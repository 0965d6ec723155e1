/* Computes every document from the input alone, with no server: a dry run of a sync into an empty store. */
#pragma once

#include "sync/run/sync.h"

/* `write` gets whole JSON lines, from one thread at a time, in an order that depends only on user ids. */
ts_status preview_run(workspace *w, const sync_options *options,
                      ts_status (*write)(void *context, str lines, ts_error *err), void *context,
                      sync_summary *summary, ts_error *err);
