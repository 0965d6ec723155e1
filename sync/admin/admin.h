/* Looking after a deployment. */
#pragma once

#include "sync/workspace.h"

/* Erases the users, given by canonical id, from the store, the index and the rejects file. */
ts_status admin_forget(workspace *w, const str *users, size_t count, ts_error *err);

/* The caller owns `*out`: an object with healthy (boolean), problems (strings), users, documents_pending,
 * oldest_pending_seconds, documents_parked, parked (the first few, each with user_id and reason), clock and
 * last_success (ISO 8601 or null), last_success_age_seconds, last_error, redis_bytes, index, index_documents.
 * An engine that is down is a problem, not a failure. */
ts_status admin_status(workspace *w, json_t **out, ts_error *err);
