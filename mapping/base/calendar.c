/* GLib knows the zones. Asking it for every event is too slow, so each zone remembers the offset of the days
 * that have only one. */
#include "mapping/base/calendar.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "mapping/base/lock.h"

enum {
    DAY_SECONDS = 86400,
    REMEMBERED_DAYS = 48000, /* 1970 to 2101 */
    DAY_UNKNOWN = 0,
    DAY_HAS_CHANGE = 1,
    OFFSET_BIAS = 2 * DAY_SECONDS, /* keeps a remembered offset clear of the two values above */
};

struct time_zone {
    char *name;
    GTimeZone *rules;
    atomic_int *offsets; /* by day; NULL for UTC */
};

ts_status zone_find(const char *name, const time_zone **out, ts_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GHashTable *zones;
    HOLD_LOCK(&lock);
    if (!zones)
        zones = g_hash_table_new(g_str_hash, g_str_equal);
    *out = g_hash_table_lookup(zones, name);
    if (*out)
        return TS_OK;

    /* GLib also takes paths, and POSIX rules in which "UTC+8" lies west of Greenwich. */
    const bool is_plain = g_regex_match_simple(
        "^([+-]\\d\\d(:?\\d\\d)?|[A-Za-z_]+|[A-Za-z_]+(/[A-Za-z0-9_+-]+)+)$", name, G_REGEX_RAW, 0);
    GTimeZone *rules = is_plain ? g_time_zone_new_identifier(name) : NULL;
    if (!rules) {
        error_describe(err, TS_ERR_CONFIG, "unknown time zone \"%s\"", name);
        error_hint(err, "use a name such as Asia/Shanghai or UTC, or an offset such as +08:00; older names "
                        "such as US/Eastern may need the package tzdata-legacy");
        return TS_ERR_CONFIG;
    }
    time_zone *zone = g_new(time_zone, 1);
    *zone = (time_zone){g_strdup(name), rules,
                        g_str_equal(name, "UTC") ? NULL : g_new0(atomic_int, REMEMBERED_DAYS)};
    g_hash_table_insert(zones, zone->name, zone);
    *out = zone;
    return TS_OK;
}

const char *zone_name(const time_zone *zone)
{
    return zone->name;
}

static int ask_offset(const time_zone *zone, int64_t epoch_seconds)
{
    return g_time_zone_get_offset(
        zone->rules, g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, epoch_seconds));
}

static int offset_at(const time_zone *zone, int64_t epoch_seconds)
{
    if (!zone->offsets)
        return 0;
    const int64_t day = floor_divide(epoch_seconds, DAY_SECONDS);
    if (day < 0 || day >= REMEMBERED_DAYS)
        return ask_offset(zone, epoch_seconds);
    int known = atomic_load_explicit(&zone->offsets[day], memory_order_relaxed);
    if (known == DAY_UNKNOWN) {
        const int first = ask_offset(zone, day * DAY_SECONDS);
        known = first == ask_offset(zone, (day + 1) * DAY_SECONDS - 1) ? first + OFFSET_BIAS : DAY_HAS_CHANGE;
        atomic_store_explicit(&zone->offsets[day], known, memory_order_relaxed);
    }
    return known == DAY_HAS_CHANGE ? ask_offset(zone, epoch_seconds) : known - OFFSET_BIAS;
}

int64_t zone_to_local(const time_zone *zone, int64_t epoch_seconds)
{
    return epoch_seconds + offset_at(zone, epoch_seconds);
}

void zone_to_local_all(const time_zone *zone, const int64_t *times_us, size_t count,
                       int64_t *restrict local_seconds)
{
    for (size_t i = 0; i < count; i++)
        local_seconds[i] = floor_divide(times_us[i], SECOND_US);
    for (size_t i = 0; zone->offsets && i < count; i++)
        local_seconds[i] += offset_at(zone, local_seconds[i]);
}

int64_t zone_to_epoch(const time_zone *zone, int64_t local_seconds)
{
    if (!zone->offsets)
        return local_seconds;
    const int before = offset_at(zone, local_seconds - DAY_SECONDS);
    const int after = offset_at(zone, local_seconds + DAY_SECONDS);
    const bool only_after_fits = before != after && offset_at(zone, local_seconds - before) != before &&
                                 offset_at(zone, local_seconds - after) == after;
    return local_seconds - (only_after_fits ? after : before);
}

/* Both conversions count years from March, which puts the leap day last. */
enum { DAYS_FROM_YEAR_0_TO_1970 = 719468, DAYS_IN_400_YEARS = 146097 };

static int64_t days_before_march_of(int64_t year)
{
    return year * 365 + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

static int days_since_march(int months)
{
    return (months * 306 + 5) / 10;
}

int64_t date_to_days(civil_date date)
{
    return days_before_march_of(date.year - (date.month < 3)) + days_since_march((date.month + 9) % 12) +
           date.day - 1 - DAYS_FROM_YEAR_0_TO_1970;
}

civil_date date_from_days(int64_t days)
{
    days += DAYS_FROM_YEAR_0_TO_1970;
    int64_t year = floor_divide((days + 2) * 400, DAYS_IN_400_YEARS); /* right, or one too many */
    year -= days_before_march_of(year) > days;
    const int day_of_year = (int)(days - days_before_march_of(year));
    const int months = (day_of_year * 10 + 4) / 306;
    return (civil_date){(int)year + (months >= 10), (months + 2) % 12 + 1,
                        day_of_year - days_since_march(months) + 1};
}

bool date_is_valid(civil_date date)
{
    return date.year >= 1 && date.year <= 9999 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= 31 &&
           g_date_valid_dmy((GDateDay)date.day, (GDateMonth)date.month, (GDateYear)date.year);
}

time_text time_text_of(int64_t time_us, const time_zone *zone)
{
    const int64_t seconds = floor_divide(time_us, SECOND_US);
    const int fraction = (int)((time_us % SECOND_US + SECOND_US) % SECOND_US);
    const int offset_minutes = offset_at(zone, seconds) / 60;
    const int64_t local = seconds + (int64_t)offset_minutes * 60;
    const int64_t days = floor_divide(local, DAY_SECONDS);
    const int in_day = (int)(local - days * DAY_SECONDS);
    const civil_date date = date_from_days(days);

    char decimals[8] = "", offset[16] = "Z";
    if (fraction)
        g_snprintf(decimals, fraction % 1000 ? 8 : 5, ".%06d", fraction);
    if (offset_minutes)
        g_snprintf(offset, sizeof offset, "%c%02d:%02d", offset_minutes < 0 ? '-' : '+',
                   abs(offset_minutes) / 60, abs(offset_minutes) % 60);
    time_text out;
    g_snprintf(out.text, sizeof out.text, "%04d-%02d-%02dT%02d:%02d:%02d%s%s", date.year, date.month,
               date.day, in_day / 3600, in_day / 60 % 60, in_day % 60, decimals, offset);
    return out;
}
