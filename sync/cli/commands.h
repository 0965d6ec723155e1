/* The table of commands, and the help that is written from it. */
#pragma once

#include "sync/cli/cli.h"

extern const command *const COMMANDS[]; /* by name; NULL-terminated */
extern const option COMMON_OPTIONS[], VIEW_OPTIONS[];

ts_status command_find(const char *name, const command **out, ts_error *err);
void help_print_overview(void);
void help_print_command(const command *cmd);
void help_print_markdown(void);
void help_print_manual(void);

/* Parses `argv`, whose first word is the command's name, into `c`. Release it with cli_clear. */
ts_status cli_parse(cli *c, const command *cmd, int argc, char **argv, ts_error *err);
void cli_clear(cli *c);

/* The observer that writes to stderr and hears SIGINT and SIGTERM. */
const observer *console_open(void);
/* Wipes the progress line, if one is showing. */
void console_clear(void);
