/* Time zones and civil dates. An instant is microseconds since 1970 in UTC, in an int64_t named *_us. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/error.h"

#define SECOND_US INT64_C(1000000)
#define HOUR_US (3600 * SECOND_US)
#define DAY_US (24 * HOUR_US)
#define NEVER_US INT64_MAX

/* Safe to share between threads, and fast enough to ask for every event. */
typedef struct time_zone time_zone;

/* Takes an IANA name, "UTC" or an offset such as "+08:00". The zone lives as long as the process. */
ts_status zone_find(const char *name, const time_zone **out, ts_error *err);
const char *zone_name(const time_zone *zone);
/* Epoch seconds to the seconds since 1970 on the zone's wall clock. */
int64_t zone_to_local(const time_zone *zone, int64_t epoch_seconds);
/* The same for many times in microseconds. */
void zone_to_local_all(const time_zone *zone, const int64_t *times_us, size_t count,
                       int64_t *restrict local_seconds);
/* The reverse. A time that occurs twice means its first occurrence; a skipped one moves on by the gap. */
int64_t zone_to_epoch(const time_zone *zone, int64_t local_seconds);

typedef struct {
    int year, month, day;
} civil_date;

int64_t date_to_days(civil_date date); /* days since 1970-01-01 */
civil_date date_from_days(int64_t days);
bool date_is_valid(civil_date date);

/* Division that rounds down, for times before 1970. `divisor` is positive. */
static inline int64_t floor_divide(int64_t n, int64_t divisor)
{
    return G_LIKELY(n >= 0) ? (int64_t)((uint64_t)n / (uint64_t)divisor) : (n + 1) / divisor - 1;
}

/* ISO 8601, as in 2026-09-01T08:00:00+08:00, with Z for no offset and a fraction only if there is one. */
typedef struct {
    char text[48];
} time_text;
time_text time_text_of(int64_t time_us, const time_zone *zone);
