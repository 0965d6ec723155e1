#include "mapping/base/duration.h"
#include "mapping/base/take.h"

/* Short enough that sums of instants and durations cannot overflow. */
#define LONGEST_US (100000 * DAY_US)

static int64_t unit_us(char letter)
{
    static const struct {
        char letter;
        int64_t us;
    } UNITS[] = {{'s', SECOND_US}, {'m', 60 * SECOND_US}, {'h', HOUR_US}, {'d', DAY_US}, {'w', 7 * DAY_US}};
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++)
        if (UNITS[i].letter == letter)
            return UNITS[i].us;
    return 0;
}

ts_status duration_parse(str text, int64_t *duration_us, ts_error *err)
{
    text = str_trim(text);
    size_t digits = 0;
    int64_t count = 0;
    for (; digits < text.size && g_ascii_isdigit(text.data[digits]); digits++)
        count = MIN(count * 10 + (text.data[digits] - '0'), LONGEST_US);
    /* Lower case only: many write 3M for three months. */
    const str suffix = str_after(text, digits);
    const int64_t unit = !digits                        ? 0
                         : suffix.size == 1             ? unit_us(*suffix.data)
                         : str_equal(suffix, STR("ms")) ? SECOND_US / 1000
                                                        : 0;
    if (!unit) {
        error_describe(err, TS_ERR_CONFIG, "\"%.*s\" is not a duration", STR_ARG(text));
        error_hint(err, "write a whole number and a unit, as in 45s, 30m, 2h, 7d or 2w");
        return TS_ERR_CONFIG;
    }
    if (count > LONGEST_US / unit)
        return error_set(err, TS_ERR_CONFIG, "the duration %.*s is longer than 100000d", STR_ARG(text));
    *duration_us = count * unit;
    return TS_OK;
}
