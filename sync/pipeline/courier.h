/* Carries documents to the engine. A group leaves the backlog only once the engine has answered for each of
 * its documents: written, or refused and then parked with the reason. A version conflict is never taken on
 * trust. */
#pragma once

#include "sync/elastic/bulk.h"
#include "sync/pipeline/pipeline.h"

typedef struct courier courier;

/* Without `keeps_backlog` it only sends, as for an index that is being filled. */
ts_status courier_new(workspace *w, const char *alias, bool keeps_backlog, courier **out, ts_error *err);
void courier_free(courier *c); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(courier, courier_free)

/* Takes the group, and settles those that the engine has answered meanwhile. Any thread may, with its own
 * workspace. */
ts_status courier_send(courier *c, workspace *w, bulk_group *documents, ts_error *err);
/* Sends the stored documents of these users, but not those whose version is later than `up_to_version`, under
 * which the group is filed. Writes nothing to Redis but acknowledgements. */
ts_status courier_send_stored(courier *c, worker *w, const str *users, size_t count, int64_t up_to_version,
                              ts_error *err);
/* Waits for every answer, and sends again above the index's version where that was ahead of the store. */
ts_status courier_finish(courier *c, pipeline *p, ts_error *err);
/* Sends the groups in the backlog that were filed before that time, and finishes. */
ts_status courier_clear_backlog(courier *c, pipeline *p, int64_t filed_before_us, ts_error *err);
/* How many documents the engine has taken since the last call. */
uint64_t courier_take_count(courier *c);
/* Whether the engine has refused any document that this courier carried. */
bool courier_has_parked(const courier *c);
