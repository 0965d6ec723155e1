/* Where report, history and events print their rows. */
#pragma once

#include "mapping/report/row_text.h"
#include "sync/cli/cli.h"

#define ROWS_FORMAT_OPTION                                                                                   \
    {                                                                                                        \
        "format", 0, "FORMAT", "table, csv or jsonl"                                                         \
    }

/* Prints to stdout as --format says, or else as JSON Lines under --json, or else in the `usual` format. */
ts_status rows_output_open(const cli *c, row_format usual, row_text *out, ts_error *err);
