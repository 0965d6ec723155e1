#include "sync/base/observer.h"

#include <stdarg.h>

enum { STOP_CHECK_MS = 50 };

void observer_note(const observer *o, const char *format, ...)
{
    if (!o || !o->note)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    o->note(o->context, message);
}

void observer_note_error(const observer *o, const ts_error *err)
{
    g_autofree char *line = error_line(err);
    observer_note(o, "%s", line);
}

void observer_progress(const observer *o, const char *stage, uint64_t done, uint64_t total)
{
    if (o && o->progress)
        o->progress(o->context, stage, done, total);
}

ts_status observer_check(const observer *o, ts_error *err)
{
    if (o && o->stop && atomic_load(o->stop))
        return error_set(err, TS_ERR_STOPPED, "stopped before the work was done");
    return TS_OK;
}

ts_status observer_sleep(const observer *o, int64_t duration_ms, ts_error *err)
{
    for (; duration_ms > 0; duration_ms -= STOP_CHECK_MS) {
        TRY(observer_check(o, err));
        g_usleep((gulong)MIN(duration_ms, STOP_CHECK_MS) * 1000);
    }
    return observer_check(o, err);
}
