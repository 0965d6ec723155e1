/* The options by which `count` and `export` say who is meant. */
#pragma once

#include "sync/cli/cli.h"
#include "sync/query/audience.h"

// clang-format off
#define SELECTION_OPTIONS \
    {"ids", 0, "FILE", "only the users in this list"}, \
    {"exclude-ids", 0, "FILE", "none of the users in this list"}, \
    {"trust-ids", 0, NULL, "take --exclude-ids as it is, even if its ids seem to be misspelt"}, \
    {"include-suppressed", 0, NULL, "do not apply `suppress`"}
// clang-format on

/* Reads the first argument and those options. Free `*who`, which starts zeroed, even after a failure. */
ts_status cli_selection(const cli *c, audience_selection *who, ts_error *err);

/* Whether `suppress` is in force, so that a summary should say how many it removed. */
bool cli_suppresses(const cli *c);
