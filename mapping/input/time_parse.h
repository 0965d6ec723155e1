/* Reads times as logs and people write them. docs/sources.md lists the spellings. */
#pragma once

#include "mapping/base/calendar.h"

/* `format` is a source's time_format, or NULL. `zone` is for text with no offset. Fails with TS_ERR_DATA. */
ts_status time_parse(str text, const char *format, const time_zone *zone, int64_t *time_us, ts_error *err);
/* Fails with TS_ERR_CONFIG on an unknown directive, or a format that gives no year. */
ts_status time_format_check(const char *format, ts_error *err);
