/* Where a command's rows go: stdout, or the file of -o, which appears whole or not at all. */
#pragma once

#include "sync/cli/cli.h"
#include "sync/query/export.h"

/* A zeroed one is ready for cli_output_open. */
typedef struct {
    output_sink sink; /* its `finish` flushes stdout, or puts the file in place */
    FILE *stream;
    const char *name;
    char *path, *temporary; /* NULL when the stream is written directly */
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
struct table;
void cli_print_table(const struct table *t);
/* A number or a text of jansson's as a value that borrows from it; anything else is missing. */
value cli_value_of(const json_t *scalar);
