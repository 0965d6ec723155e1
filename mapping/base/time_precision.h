/* Whether a time is fine enough to tell one event from another. */
#pragma once

#include "mapping/base/calendar.h"

/* True if `text`, which time_parse read as `time_us`, goes to the minute or finer and is not a midnight: one
 * that is a date written in full. */
bool time_is_precise(str text, const char *format, const time_zone *zone, int64_t time_us);
