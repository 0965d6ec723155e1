#include "sync/cli/commands.h"

static ts_status run(cli *c, ts_error *err)
{
    const command *topic = NULL;
    if (c->argument_count) {
        TRY(command_find(c->arguments[0], &topic, err));
        help_print_command(topic);
    } else if (cli_switch(c, "man")) {
        help_print_manual();
    } else if (cli_switch(c, "markdown")) {
        help_print_markdown();
    } else {
        help_print_overview();
    }
    return TS_OK;
}

const command help_command = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "describe tagsync or one command",
    .example = "tagsync help export",
    .options = (const option[]){{"man", 0, NULL, "print the manual page"},
                                {"markdown", 0, NULL, "print every command as Markdown"},
                                {0}},
    .max_arguments = 1,
    .run = run,
};
