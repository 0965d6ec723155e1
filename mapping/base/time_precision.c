#include "mapping/base/time_precision.h"

#include "mapping/base/take.h"

/* The text from its hours on, if minutes follow them; else empty. An offset's colon comes after a sign. */
static str clock_of(str text)
{
    const char *colon = memchr(text.data, ':', text.size);
    const char *hours = colon;
    while (hours && hours > text.data && colon - hours < 2 && g_ascii_isdigit(hours[-1]))
        hours--;
    const bool is_offset = hours && hours > text.data && (hours[-1] == '+' || hours[-1] == '-');
    return hours && !is_offset ? str_after(text, (size_t)(hours - text.data)) : STR("");
}

static bool has_minutes(str text, const char *format)
{
    enum { DATE_DIGITS = 8, CLOCK_DIGITS = 4 };
    for (const char *at = format; at && (at = strchr(at, '%')) && at[1]; at += 2)
        if (strchr("MRTs", at[1]))
            return true;
    const size_t digits = count_digits(text); /* an epoch, 202609010800, or 20260901T0800 */
    return !format && (clock_of(text).size || digits > DATE_DIGITS ||
                       (digits == DATE_DIGITS && text.size > digits &&
                        count_digits(str_after(text, digits + 1)) >= CLOCK_DIGITS));
}

bool time_is_precise(str text, const char *format, const time_zone *zone, int64_t time_us)
{
    const int64_t seconds = floor_divide(time_us, SECOND_US), day = DAY_US / SECOND_US;
    const str clock = clock_of(text);
    const bool is_midnight =
        time_us % (60 * SECOND_US) == 0 && (seconds % day == 0 || zone_to_local(zone, seconds) % day == 0 ||
                                            (clock.size >= 5 && memcmp(clock.data, "00:00", 5) == 0));
    return !is_midnight && has_minutes(str_trim(text), format);
}
