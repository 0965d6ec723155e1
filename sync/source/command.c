#include "sync/source/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 5, GRACE_MS = 2000 };

/* What we ignore or block would otherwise stay so in the command. */
static void restore_signals(void *unused)
{
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
}

static bool is_our_secret(const char *assignment)
{
    return g_regex_match_simple("^TAGSYNC_\\w*(PASSWORD|KEY|TOKEN)=|^TAGSYNC_\\w*URL=.*@", assignment,
                                G_REGEX_RAW, 0);
}

static char **environment_for(int64_t since_us)
{
    g_auto(GStrv) ours = g_get_environ();
    g_autoptr(GStrvBuilder) theirs = g_strv_builder_new();
    for (char **assignment = ours; *assignment; assignment++)
        if (!g_str_has_prefix(*assignment, "TAGSYNC_") || !is_our_secret(*assignment))
            g_strv_builder_add(theirs, *assignment);
    g_autoptr(GDateTime) since = g_date_time_new_from_unix_utc(since_us / SECOND_US);
    g_autofree char *text = g_date_time_format_iso8601(since);
    return g_environ_setenv(g_strv_builder_end(theirs), "TAGSYNC_SINCE", text, true);
}

ts_status command_check(const config *c, const source_config *source, ts_error *err)
{
    const char *program = source->command[0];
    g_autofree char *path = strchr(program, '/') ? config_path(c, program) : g_find_program_in_path(program);
    if (path && access(path, X_OK) == 0)
        return TS_OK;
    /* A whole command line may have been given as one word, passwords and all. */
    error_describe(err, TS_ERR_DATA, "source %s: there is no program %.*s%s to run", source->name,
                   (int)strcspn(program, " "), program, strchr(program, ' ') ? " ..." : "");
    error_hint(err, "a command is a list of words and runs with no shell; for one, write [sh, -c, '...']");
    return TS_ERR_DATA;
}

ts_status command_start(const config *c, const source_config *source, int64_t since_us, running_command *out,
                        ts_error *err)
{
    *out = (running_command){0};
    TRY(command_check(c, source, err));
    g_auto(GStrv) environment = environment_for(since_us);
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes(c->directory, (char **)source->command, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES,
                                  restore_signals, NULL, &out->pid, NULL, &out->output, NULL, &failure))
        return error_set(err, TS_ERR_DATA, "source %s: %s", source->name, failure->message);
    out->program = source->command[0];
    return TS_OK;
}

static bool has_ended(running_command *command, int options, int *result)
{
    const pid_t ended = waitpid(command->pid, result, options);
    if (ended > 0 || (ended < 0 && errno != EINTR))
        command->pid = 0;
    return !command->pid;
}

ts_status command_wait(running_command *command, const observer *o, ts_error *err)
{
    /* Should something else have reaped it, we cannot know that it succeeded. */
    int result = W_EXITCODE(1, 0);
    while (!has_ended(command, WNOHANG, &result))
        TRY(observer_sleep(o, POLL_MS, err));
    if (WIFEXITED(result) && WEXITSTATUS(result) == 0)
        return TS_OK;
    TRY(observer_check(o, err));
    if (WIFEXITED(result))
        return error_set(err, TS_ERR_DATA, "the command %s failed with exit status %d", command->program,
                         WEXITSTATUS(result));
    return error_set(err, TS_ERR_DATA, "the command %s failed on signal %d", command->program,
                     WTERMSIG(result));
}

void command_end(running_command *command)
{
    int result = 0;
    if (command->program)
        close(command->output);
    if (command->pid)
        kill(command->pid, SIGTERM);
    for (int waited_ms = 0; command->pid && !has_ended(command, WNOHANG, &result); waited_ms += POLL_MS) {
        if (waited_ms == GRACE_MS)
            kill(command->pid, SIGKILL);
        g_usleep((gulong)POLL_MS * 1000);
    }
    *command = (running_command){0};
}
