/* Reads times as logs and people write them. docs/sources.md lists the spellings. */
#pragma once

#include "mapping/base/calendar.h"

/* `format` is a source's time_format, or NULL. `zone` is for text with no offset. Fails with TS_ERR_DATA. */
ts_status time_parse(str text, const char *format, const time_zone *zone, int64_t *time_us, ts_error *err);
/* Fails with TS_ERR_CONFIG on an unknown directive, or a format that gives no year. */
ts_status time_format_check(const char *format, ts_error *err);

/* The last date that was read. A zeroed one has none. */
typedef struct {
    char text[sizeof "2018-09-04" - 1];
    int64_t seconds; /* from 1970 to its midnight, on the same wall clock */
} date_memo;

/* A short cut for what nearly every log has: 2018-09-04 12:00:00, perhaps with T, a fraction and Z. It gives
 * what time_parse would, or false for any other text. */
bool time_parse_usual(date_memo *last, str text, const time_zone *zone, int64_t *time_us);
