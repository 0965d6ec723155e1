/* Runs a source's command, with no shell, in the configuration's directory. Its errors go to our stderr.
 * Messages name only the program, since an argument may hold a password. */
#pragma once

#include "mapping/config/config.h"
#include "sync/base/observer.h"

typedef struct {
    GPid pid; /* 0 once it has ended */
    int output;
    const char *program;
} running_command;

ts_status command_start(const config *c, const source_config *source, int64_t since_us, running_command *out,
                        ts_error *err);
/* After its output has ended. Fails with TS_ERR_DATA unless it succeeded. */
ts_status command_wait(running_command *command, const observer *o, ts_error *err);
/* Ends it if it is still running. Accepts a zeroed one. */
void command_end(running_command *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(running_command, command_end)
/* For `check`: whether the program is there to run. */
ts_status command_check(const config *c, const source_config *source, ts_error *err);
