#include "sync/cli/commands.h"

#include "mapping/base/suggest.h"

#define COMMAND(name) extern const command name##_command;
#include "commands.inc"
#undef COMMAND

#define COMMAND(name) &name##_command,
const command *const COMMANDS[] = {
#include "commands.inc"
    NULL};

const option COMMON_OPTIONS[] = {
    {"config", 'c', "FILE", "the configuration; the default is TAGSYNC_CONFIG, or else tagsync.yaml"},
    {"json", 0, NULL, "print JSON for programs, errors included"},
    {"help", 'h', NULL, "describe the command"},
    {0},
};

const option VIEW_OPTIONS[] = {
    LOCAL_OPTIONS, {"as-of", 0, "TIME", "the clock for --local, in place of the wall clock"}, {0}};

ts_status command_find(const char *name, const command **out, ts_error *err)
{
    suggestion nearest = suggestion_for(str_of(name));
    for (size_t i = 0; COMMANDS[i]; i++) {
        *out = COMMANDS[i];
        if (g_str_equal(COMMANDS[i]->name, name))
            return TS_OK;
        suggestion_offer(&nearest, COMMANDS[i]->name);
    }
    error_describe(err, TS_ERR_CONFIG, "unknown command \"%s\"", name);
    if (!suggestion_hint(&nearest, err))
        error_hint(err, "the command comes first; tagsync --help lists them");
    return TS_ERR_CONFIG;
}
