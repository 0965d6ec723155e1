/* Compiles text from a command line or a request against the definitions. Safe to call from any thread.
 * Results live in a `compiled`; mistakes are TS_ERR_CONFIG with a position. */
#pragma once

#include "mapping/base/duration.h"
#include "mapping/lang/compiled.h"
#include "mapping/model/definitions.h"

/* An audience's name, or a condition on tags and `user_id`. An imported tag that no input has had is unknown.
 * `user_id` is an EXPR_TAG whose index is d->tag_count. Measures become tags of the owner's: see asked.h. */
ts_status compile_audience(const definitions *d, audience_set audiences, const char *text, int64_t now_us,
                           compiled *owner, const expr **out, ts_error *err);
/* `suppress` as config->suppress_text has it. An imported tag that no input has had is an EXPR_TAG whose
 * index is d->tag_count + 1, which a profile has as missing. */
ts_status compile_suppress_text(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                                const expr **out, ts_error *err);

/* Anything that an audience can compare, or a condition as 1 or 0: the result is an EXPR_TAG or an
 * EXPR_KEYED. */
ts_status compile_user_value(const definitions *d, audience_set audiences, const char *text, int64_t now_us,
                             compiled *owner, const expr **out, ts_error *err);
/* A condition on events. Plain words that name no action are an event's name, as in a funnel's step. */
ts_status compile_step(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                       const expr **out, ts_error *err);
/* A field of an event, or any expression on one. */
ts_status compile_event_value(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                              const expr **out, ts_error *err);
ts_status compile_measure(const definitions *d, const char *text, int64_t now_us, compiled *owner,
                          const measure **out, ts_error *err);
