/* Where report, history and events print their rows. */
#pragma once

#include "mapping/output/row_text.h"
#include "sync/cli/output.h"

/* clang-format off */
#define ROWS_OUTPUT_OPTIONS \
    {"format", 0, "FORMAT", "table, csv or jsonl"}, \
    {"output", 'o', "FILE", "write this file, whole or not at all"}
/* clang-format on */

typedef struct {
    row_sink sink;
    row_text rows;
    cli_output file;
} rows_output;

/* The format is what --format, --json or the name given to -o asks for; else CSV for a file, and
 * `usual` for stdout.
 * After success, `out` must stay where it is until rows_output_end. */
ts_status rows_output_open(const cli *c, row_format usual, rows_output *out, ts_error *err);
/* Completes the output if `status` is TS_OK, releases everything, and passes the status on. */
ts_status rows_output_end(rows_output *out, ts_status status, ts_error *err);
