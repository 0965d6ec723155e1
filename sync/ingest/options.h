/* What a run is asked to read and at which clock, and what it says that it decided. */
#pragma once

#include "mapping/base/str.h"

typedef struct {
    bool has_clock; /* otherwise the wall clock */
    int64_t clock_us;
    const char *source;          /* only this source; NULL for all, or with `paths` or `body` the only one */
    const char *const *paths;    /* stand in for the source's input; NULL-terminated, or NULL */
    const str *body;             /* stands in likewise: one request */
    const char *withdrawn_input; /* if not NULL, nothing is read, and this input of the source is withdrawn */
    bool is_dry_run;
    bool accepts;             /* sudden losses go through, and input that could not be read is given up */
    int64_t command_every_us; /* how often sync_watch runs a command; 0 for a minute */
} sync_options;

typedef struct {
    char first[5][400]; /* in words */
    size_t count;
} decision_list;
