/* Fills in a ts_error. The code that meets a failure describes it, and callers pass it up. */
#pragma once

#include <glib.h>
#include <tagsync/error.h>

/* Returns from the calling function if `call` failed. For functions with nothing to clean up. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const ts_status try_status = (call);                                                                 \
        if (try_status != TS_OK)                                                                             \
            return try_status;                                                                               \
    } while (0)

__attribute__((cold)) void error_describe(ts_error *err, ts_status code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Resets `err` to this message and yields `code`. A macro, so that analysers see which status results. */
#define error_set(err, code, ...) (error_describe((err), (code), __VA_ARGS__), (code))

void error_cause(ts_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_hint(ts_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts the place, such as "tagsync.yaml:12: ", before the message. */
__attribute__((cold)) void error_prefix(ts_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

__attribute__((cold)) void error_describe_errno(ts_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A TS_ERR_SYSTEM whose cause is errno. */
#define error_system(err, ...) (error_describe_errno((err), __VA_ARGS__), TS_ERR_SYSTEM)

/* Passes on a failure that was kept for later, and gives its status. Leaves `err` alone if there is none. */
static inline ts_status error_copy(ts_error *err, const ts_error *kept)
{
    if (kept->status != TS_OK)
        *err = *kept;
    return kept->status;
}

/* The message, cause and hint on one line. The caller frees it with g_free. */
char *error_line(const ts_error *err);
