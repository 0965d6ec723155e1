#include "mapping/compute/report/period.h"

#include "mapping/base/duration.h"
#include "mapping/base/time_parse.h"

ts_status period_blame(const char *name, ts_status status, ts_error *err)
{
    if (status == TS_OK)
        return TS_OK;
    error_prefix(err, "--%s: ", name);
    return err->status = TS_ERR_CONFIG;
}

ts_status period_read_time(const store_moment *now, const char *name, const char *text, int64_t *time_us,
                           ts_error *err)
{
    if (!text)
        return TS_OK;
    int64_t duration_us = 0;
    ts_error not_a_duration;
    if (duration_parse(str_of(text), &duration_us, &not_a_duration) == TS_OK) {
        *time_us = now->clock_us - duration_us + 1;
        return TS_OK;
    }
    const ts_status status = time_parse(str_of(text), NULL, now->definitions->zone, time_us, err);
    if (status != TS_OK)
        error_hint(err, "write it as 2026-10-01, '2026-10-01 08:00:00' or a duration such as 7d");
    return period_blame(name, status, err);
}

ts_status period_read_duration(const char *name, const char *text, int64_t *duration_us, ts_error *err)
{
    return text ? period_blame(name, duration_parse(str_of(text), duration_us, err), err) : TS_OK;
}

ts_status period_read_count(const char *name, const char *text, size_t least, size_t most, size_t *count,
                            ts_error *err)
{
    guint64 number = *count;
    if (text && !g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
        return error_set(err, TS_ERR_CONFIG, "--%s: \"%s\" is not a whole number from %zu to %zu", name, text,
                         least, most);
    *count = number;
    return TS_OK;
}

ts_status period_read(const store_moment *now, const char *from, const char *to, int64_t *from_us,
                      int64_t *to_us, ts_error *err)
{
    TRY(period_read_time(now, "from", from, from_us, err));
    TRY(period_read_time(now, "to", to, to_us, err));
    if (*from_us < *to_us)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "--from must be earlier than --to");
    error_hint(err, "--to is left out: one day is --from 2026-09-01 --to 2026-09-02");
    return TS_ERR_CONFIG;
}

ts_status period_start_when_known(const store_moment *now, int64_t known_us, int64_t *from_us, ts_error *err)
{
    if (*from_us == INT64_MIN)
        *from_us = known_us;
    if (*from_us >= known_us)
        return TS_OK;
    const time_zone *zone = now->definitions->zone;
    error_describe(err, TS_ERR_REFUSED, "cannot answer for %s", time_text_of(*from_us, zone).text);
    error_cause(err, "`keep` has trimmed the events that the answer needs");
    error_hint(err, "start at %s or later", time_text_of(known_us, zone).text);
    return TS_ERR_REFUSED;
}

value period_time_value(const store_moment *now, int64_t time_us, time_text *text)
{
    *text = time_text_of(time_us, now->definitions->zone);
    return value_string(str_of(text->text));
}
