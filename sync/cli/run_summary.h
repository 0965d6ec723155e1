/* What `sync` and `preview` share: their options, and the summary that ends them. */
#pragma once

#include "sync/cli/cli.h"
#include "sync/run/sync.h"

#define OPTION_AS_OF                                                                                         \
    {                                                                                                        \
        "as-of", 0, "TIME", "the clock; the default is now"                                                  \
    }
#define OPTION_SOURCE                                                                                        \
    {                                                                                                        \
        "source", 0, "NAME", "read only this source; the FILEs stand in for its input"                       \
    }

ts_status run_options_parse(const cli *c, sync_options *out, ts_error *err);
/* The rows and their range of times, on stderr. */
void run_summary_print_decisions(const sync_summary *s);
void run_summary_print_rows(const cli *c, const sync_summary *s);
bool run_summary_has_rejects(const sync_summary *s);
double seconds_since(int64_t monotonic_us);
