/* The terminal: notes, progress and errors on stderr, results on stdout, and the signals that stop a run. */
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include "mapping/base/lock.h"
#include "mapping/output/terminal.h"
#include "sync/cli/commands.h"

enum { PROGRESS_DELAY_US = 300000, PROGRESS_EVERY_US = 100000 };

static atomic_bool stop_requested;
static pthread_mutex_t progress_lock = PTHREAD_MUTEX_INITIALIZER;
static bool progress_is_showing;
static int64_t next_progress_us;

void console_clear(void)
{
    HOLD_LOCK(&progress_lock);
    if (progress_is_showing)
        fputs("\r\033[K", stderr);
    progress_is_showing = false;
}

static void show_progress(void *context G_GNUC_UNUSED, const char *stage, uint64_t done, uint64_t total)
{
    HOLD_LOCK(&progress_lock);
    const int64_t now_us = g_get_monotonic_time();
    if (now_us < next_progress_us)
        return;
    next_progress_us = now_us + PROGRESS_EVERY_US;
    progress_is_showing = true;
    if (total)
        fprintf(stderr, "\r\033[K%s: %.0f%%", stage, 100.0 * (double)MIN(done, total) / (double)total);
    else
        fprintf(stderr, "\r\033[K%s: %" G_GUINT64_FORMAT, stage, done);
}

static void show_note(void *context G_GNUC_UNUSED, const char *message)
{
    cli_print(stderr, "note: %s", message);
}

static void request_stop(int number G_GNUC_UNUSED)
{
    stop_requested = true;
}

const observer *console_open(void)
{
    static observer console = {.note = show_note, .stop = &stop_requested};
    /* A second signal ends the process at once, which is safe too. */
    const struct sigaction once = {.sa_handler = request_stop, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    next_progress_us = g_get_monotonic_time() + PROGRESS_DELAY_US;
    if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        console.progress = show_progress;
    return &console;
}

void cli_print(FILE *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(buffer) safe = {0};
    (strchr(format, '\n') ? terminal_write_lines : terminal_write)(&safe, str_of(text));
    console_clear();
    fprintf(to, "%s\n", buffer_text(&safe));
}

void cli_print_error(const ts_error *err)
{
    cli_print(stderr, "error: %s", err->message);
    if (*err->cause)
        cli_print(stderr, "cause: %s", err->cause);
    if (*err->hint)
        cli_print(stderr, " hint: %s", err->hint);
}

void cli_print_json(json_t *object)
{
    console_clear();
    json_dumpf(object, stdout, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputc('\n', stdout);
    json_decref(object);
}

json_t *cli_error_json(const ts_error *err)
{
    json_t *object = json_pack("{ss ss ss}", "message", err->message, "cause", err->cause, "hint", err->hint);
    if (err->position)
        json_object_set_new(object, "position", json_integer(err->position));
    return object;
}
