/* The stretch of time that a reader asks about, and what the store can still say of it. */
#pragma once

#include "mapping/model/definitions.h"

/* The store as the last sync left it. */
typedef struct {
    const definitions *definitions;
    int64_t clock_us;
    int64_t trimmed_until_us; /* `keep` has dropped events up to here; INT64_MIN if none */
    audience_set audiences;
} store_moment;

/* Passes TS_OK on, and turns any failure into a mistake in the option of this name. */
ts_status period_blame(const char *name, ts_status status, ts_error *err);
/* Reads a time, or a duration that ends at the clock as with `over`. Leaves *time_us alone if `text` is NULL.
 * `name` is the option's, for messages. */
ts_status period_read_time(const store_moment *now, const char *name, const char *text, int64_t *time_us,
                           ts_error *err);
/* Likewise a duration, and a whole number. */
ts_status period_read_duration(const char *name, const char *text, int64_t *duration_us, ts_error *err);
ts_status period_read_count(const char *name, const char *text, size_t least, size_t most, size_t *count,
                            ts_error *err);
/* Narrows from_us <= time < to_us to what the two texts say. Refuses an empty period. */
ts_status period_read(const store_moment *now, const char *from, const char *to, int64_t *from_us,
                      int64_t *to_us, ts_error *err);
/* Moves a *from_us of INT64_MIN up to `known_us`, and refuses any other that is earlier. */
ts_status period_start_when_known(const store_moment *now, int64_t known_us, int64_t *from_us, ts_error *err);
/* ISO 8601 in the configured zone. The result points into `text`. */
value period_time_value(const store_moment *now, int64_t time_us, time_text *text);
