/* What commands share. A command is one file, cmd_NAME.c, that defines `const command NAME_command`. */
#pragma once

#include <stdio.h>

#include "sync/query/view.h"
#include "sync/run/local.h"

typedef struct {
    const char *name;        /* without the dashes */
    char letter;             /* or 0 */
    const char *placeholder; /* NULL for a switch */
    const char *help;
} option;

typedef struct cli {
    const char *const *arguments; /* what is left after the options; NULL-terminated */
    size_t argument_count;
    const char *config_path;
    bool json;
    const observer *observer; /* notes and progress go to stderr; SIGINT and SIGTERM set its stop */
    workspace *workspace;     /* open if the command needs it */
    store_view *view;         /* likewise */
    int exit_code;            /* for a run that returns TS_OK: 0 unless the command sets it */
    json_t *json_result; /* if the command sets it, printed at the end, with "error" added on a failure */
    struct cli_state *state;
} cli;

typedef enum { NEEDS_NOTHING, NEEDS_WORKSPACE, NEEDS_VIEW } command_needs;
enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_REJECTED = 3 };
#define ANY_NUMBER SIZE_MAX

typedef struct {
    const char *name, *usage; /* usage is what follows the name, such as "USER TAG" */
    const char *summary, *example;
    const char *details;   /* more for --help and the manual; may be NULL */
    const option *options; /* ends with a zeroed one; may be NULL. -c and --json are always there. */
    size_t min_arguments, max_arguments;
    command_needs needs;
    /* A failure is printed by the caller, and exits 2 for TS_ERR_CONFIG, else 1. */
    ts_status (*run)(cli *c, ts_error *err);
} command;

/* An option's value, or NULL. */
const char *cli_text(const cli *c, const char *name);
bool cli_switch(const cli *c, const char *name);
/* Each leaves `*out` alone if the option was not given. */
ts_status cli_time(const cli *c, const char *name, int64_t *out_us, ts_error *err);
ts_status cli_duration(const cli *c, const char *name, int64_t *out_us, ts_error *err);
ts_status cli_number(const cli *c, const char *name, int64_t least, int64_t most, int64_t *out,
                     ts_error *err);
ts_status cli_id_list(const cli *c, const char *name, id_set **out, ts_error *err);
/* Such as 512MB or 2G. */
ts_status cli_size(const cli *c, const char *name, uint64_t *out_bytes, ts_error *err);

/* Every command that needs a view takes these. */
// clang-format off
#define LOCAL_OPTIONS \
    {"local", 0, NULL, "answer from the input files, with no Redis and no engine"}, \
    {"local-memory", 0, "SIZE", "the most that --local may hold; a quarter of the memory by default"}
// clang-format on
ts_status cli_local_options(const cli *c, local_options *out, ts_error *err);

#define ALIAS_OPTION                                                                                         \
    {                                                                                                        \
        "alias", 0, "KIND", "USER is an alias of this kind, such as device or email"                         \
    }
/* The canonical id of an argument; with ALIAS_OPTION, the alias's name. It ends in NUL. */
ts_status cli_user(const cli *c, const char *text, arena *memory, str *user, ts_error *err);

/* Prints the object on one line of stdout, and takes it. */
void cli_print_json(json_t *object);
/* Prints a line in which control characters, other than line ends in the format, cannot act on a terminal. */
void cli_print(FILE *to, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cli_print_error(const ts_error *err);
/* The caller owns the object. */
json_t *cli_error_json(const ts_error *err);
