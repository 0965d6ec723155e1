/* Looking after a deployment. */
#pragma once

#include "mapping/compute/report/rows.h"
#include "sync/workspace/workspace.h"

/* Erases the users, given by canonical id, from the store, the index and the rejects file. If the engine is
 * down the store has still forgotten them, and the next sync finishes the work. `was_known` tells for each
 * whether there was such a user. The others' erasures are recorded too, as their rows may yet come. */
ts_status admin_forget(workspace *w, const str *names, size_t count, bool *was_known, ts_error *err);

/* The caller owns `*out`, which is the Status of sync/server/web/schemas.json. An engine that is down is a
 * problem, not a failure. So is a last success or a clock that is older than `max_age_us`. */
ts_status admin_status(workspace *w, int64_t max_age_us, json_t **out, ts_error *err);
#define ADMIN_MAX_AGE_US (26 * HOUR_US) /* suits a daily run */

/* Compares the index with the store by content. The caller owns `*out`: an object with the counts equal,
 * missing, different and extra, the first few `examples`, and whether they were `repaired`. */
ts_status admin_verify(workspace *w, bool repairs, json_t **out, ts_error *err);
/* Fills a new index and swaps the alias, also when another store wrote the old one. */
ts_status admin_rebuild(workspace *w, ts_error *err);

/* Drops all that is stored under the configuration's name, except the erasures. */
ts_status admin_reset(workspace *w, ts_error *err);
/* Withdraws what one source has given, and updates the index. */
ts_status admin_reset_source(workspace *w, const char *source, ts_error *err);

/* The same for one input of a source of events, which may be NULL if there is just one. Counts the events
 * that go. */
ts_status admin_reset_input(workspace *w, const char *source, const char *input, uint64_t *rows,
                            ts_error *err);
/* A row for each input of the source, or with NULL of all. */
ts_status admin_list_inputs(workspace *w, const char *source, const row_sink *sink, ts_error *err);

/* Appends a ts_error for each problem in the configuration file, the starts of the inputs and the servers. */
void admin_check(const char *path, const observer *o, GArray *problems);
