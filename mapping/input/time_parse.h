/* Reads times as logs and people write them. */
#pragma once

#include "mapping/base/calendar.h"

/* `format` is a source's time_format, or NULL. `zone` is for text with no offset. Fails with TS_ERR_DATA. */
ts_status time_parse(str text, const char *format, const time_zone *zone, int64_t *time_us, ts_error *err);
