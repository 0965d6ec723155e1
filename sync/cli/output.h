/* Where a command's rows go: stdout, or the file of -o, which appears whole or not at all. */
#pragma once

#include "mapping/output/row_text.h"
#include "sync/cli/cli.h"
#include "sync/query/export.h"

/* A zeroed one is ready for cli_output_open. */
typedef struct {
    output_sink sink; /* its `finish` flushes stdout, or puts the file in place */
    FILE *stream;
    const char *name;
    char *path, *temporary; /* NULL when the stream is written directly */
    bool is_unnamed;        /* the file is yet to be called `temporary` */
    bool is_terminal;
} cli_output;

/* `path` is borrowed; NULL or "-" is stdout. */
ts_status cli_output_open(const char *path, cli_output *out, ts_error *err);
/* Throws a file away unless it was finished. */
void cli_output_close(cli_output *o);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_output, cli_output_close)

/* The format that --format, --json or the name given to -o asks for. Leaves `*out` alone if none does. */
ts_status cli_output_format(const cli *c, output_format *out, ts_error *err);
/* Prints the table on stdout. */
void cli_print_table(const table *t);
/* A number or a text of jansson's as a value that borrows from it; anything else is missing. */
value cli_value_of(const json_t *scalar);

/* clang-format off */
#define ROWS_OUTPUT_OPTIONS \
    {"format", 0, "FORMAT", "table, csv or jsonl"}, \
    {"output", 'o', "FILE", "write this file, whole or not at all"}
/* clang-format on */

/* Where report, history and events print their rows. */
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
