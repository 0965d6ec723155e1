#include "mapping/base/error.h"

#include <errno.h>
#include <stdarg.h>

/* Messages quote input and may be cut short, but they end up in JSON, which must be valid UTF-8. */
static void G_GNUC_PRINTF(3, 0) fill(char *field, size_t size, const char *format, va_list arguments)
{
    g_vsnprintf(field, size, format, arguments);
    const char *invalid = field;
    while (!g_utf8_validate(invalid, -1, &invalid))
        field[invalid - field] = '?';
}

#define FILL(field, format)                                                                                  \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        fill(field, sizeof(field), format, arguments);                                                       \
        va_end(arguments);                                                                                   \
    } while (0)

void error_describe(ts_error *err, ts_status code, const char *format, ...)
{
    ts_error fresh = {.status = code};
    FILL(fresh.message, format);
    *err = fresh;
}

void error_describe_errno(ts_error *err, const char *format, ...)
{
    ts_error fresh = {.status = TS_ERR_SYSTEM};
    error_cause(&fresh, "%s", strerror(errno));
    FILL(fresh.message, format);
    *err = fresh;
}

void error_cause(ts_error *err, const char *format, ...)
{
    FILL(err->cause, format);
}

void error_hint(ts_error *err, const char *format, ...)
{
    FILL(err->hint, format);
}

void error_prefix(ts_error *err, const char *format, ...)
{
    char place[sizeof err->message];
    FILL(place, format);
    ts_error joined;
    error_describe(&joined, err->status, "%s%s", place, err->message);
    g_strlcpy(err->message, joined.message, sizeof err->message);
}

char *error_line(const ts_error *err)
{
    return g_strconcat(err->message, *err->cause ? ": " : "", err->cause, *err->hint ? "; " : "", err->hint,
                       NULL);
}
