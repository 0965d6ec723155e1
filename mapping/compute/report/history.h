/* One user's past: what a tag was at earlier clocks, and the events themselves. Texts are as a user types
 * them, and NULL when not given. */
#pragma once

#include <stdatomic.h>

#include "mapping/compute/report/period.h"
#include "mapping/compute/report/rows.h"
#include "mapping/timeline/timeline.h"

typedef struct {
    const char *tag;       /* a tag, or one key of a `by` tag */
    const char *from, *to; /* both included; by default from as far back as can be computed, to the clock */
    const char *every;     /* a duration: sample the tag, rather than list its changes */
} history_request;

/* Rows of `time` and `value`: the value at `from`, then each change. Nothing is stored for this, so today's
 * definition answers for any date. TS_ERR_REFUSED for times that need events which `keep` has trimmed.
 * `stop` may be NULL. */
ts_status history_walk(const store_moment *now, timeline *t, const history_request *request,
                       const atomic_bool *stop, const row_sink *sink, ts_error *err);

typedef struct {
    const char *from, *to; /* `to` is left out */
    const char *limit;     /* only this many of the latest */
    bool newest_first;
} events_request;

/* Rows of `time`, `source`, `event`, `session`, then every field. Events after the clock are there too. */
ts_status events_list(const store_moment *now, timeline *t, const events_request *request,
                      const row_sink *sink, ts_error *err);
