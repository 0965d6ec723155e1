#include "sync/base/retry.h"

#include <glib.h>

enum {
    PATIENCE_MS = 30000,
    LEAST_SILENCE_MS = 10000,
    FIRST_PAUSE_MS = 20,
    DOUBLINGS = 6,
    MOST_PATIENCE_SECONDS = 86400
};

int64_t monotonic_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

int64_t retry_patience_ms(void)
{
    const char *text = g_getenv("TAGSYNC_RETRY_SECONDS");
    const double seconds = text ? g_ascii_strtod(text, NULL) : 0;
    return seconds > 0 ? (int64_t)(MIN(seconds, MOST_PATIENCE_SECONDS) * 1000) : PATIENCE_MS;
}

int64_t retry_silence_ms(void)
{
    const int64_t silence_ms = 2 * retry_patience_ms();
    return MAX(silence_ms, LEAST_SILENCE_MS);
}

bool retry_again(retry *r, int64_t patience_ms, int64_t *pause_ms)
{
    const int64_t now_ms = monotonic_ms();
    if (!r->failures)
        r->first_failure_ms = now_ms;
    const int64_t left_ms = r->first_failure_ms + patience_ms - now_ms;
    const int32_t longest_ms = FIRST_PAUSE_MS << MIN(r->failures, DOUBLINGS);
    const int64_t drawn_ms = g_random_int_range(longest_ms / 2, longest_ms);
    r->failures++;
    *pause_ms = MIN(drawn_ms, left_ms);
    return left_ms > 0;
}
