/* Finds the command, opens what it needs, runs it, and turns the outcome into an exit code. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "sync/cli/commands.h"

static ts_status open_view(cli *c, ts_error *err)
{
    local_options local;
    if (cli_switch(c, "local")) {
        TRY(cli_local_options(c, &local, err));
        TRY(local_load(c->workspace, &local, err));
    } else if (cli_text(c, "as-of")) {
        error_describe(err, TS_ERR_CONFIG,
                       "--as-of goes with --local here: the store is as of its last sync");
        error_hint(err, "add --local to read the input at that clock");
        return TS_ERR_CONFIG;
    }
    return store_view_open(c->workspace, &c->view, err);
}

static ts_status run_command(cli *c, int argc, char **argv, ts_error *err)
{
    const command *cmd = NULL;
    TRY(command_find(argv[0], &cmd, err));
    TRY(cli_parse(c, cmd, argc, argv, err));
    if (cli_switch(c, "help")) {
        help_print_command(cmd);
        return TS_OK;
    }
    if (cmd->needs != NEEDS_NOTHING)
        TRY(workspace_open(c->config_path, c->observer, &c->workspace, err));
    if (cmd->needs == NEEDS_VIEW)
        TRY(open_view(c, err));
    return cmd->run(c, err);
}

static ts_status dispatch(cli *c, int argc, char **argv, ts_error *err)
{
    if (argc < 2 || g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h")) {
        help_print_overview();
        c->exit_code = argc < 2 ? EXIT_USAGE : 0;
    } else if (g_str_equal(argv[1], "--version")) {
        puts("tagsync " TAGSYNC_VERSION);
    } else {
        TRY(run_command(c, argc - 1, argv + 1, err));
    }
    if (c->json_result)
        cli_print_json(g_steal_pointer(&c->json_result));
    return fflush(stdout) != 0 || ferror(stdout) ? error_system(err, "cannot write the output") : TS_OK;
}

/* `tagsync export | head` should end at once and quietly. A connection that drops is for its user to report,
 * though libcurl before 7.87 raises the signal for that too. */
static void end_if_unread(int number)
{
    const int cause = errno;
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
    errno = cause;
}

int main(int argc, char **argv)
{
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = end_if_unread, .sa_flags = SA_RESTART}, NULL);
    /* Known before parsing, so that a mistake in the options is reported as JSON too. */
    cli c = {.observer = console_open(), .json = g_strv_contains((const char *const *)argv, "--json")};
    ts_error err = {0};
    const ts_status status = dispatch(&c, argc, argv, &err);
    console_clear();
    if (status != TS_OK) {
        cli_print_error(&err);
        if (c.json) {
            json_t *result = c.json_result ? c.json_result : json_object();
            json_object_set_new(result, "error", cli_error_json(&err));
            cli_print_json(result);
        }
        c.exit_code = status == TS_ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
    }
    cli_clear(&c);
    return c.exit_code;
}
