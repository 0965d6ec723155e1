/* Sends documents to the engine. A group leaves the backlog only once the engine has answered for each of
 * its documents: written, or refused and then parked with the reason. A version conflict is never taken on
 * trust. */
#pragma once

#include "sync/elastic/bulk.h"
#include "sync/ingest/pass.h"

typedef struct index_writer index_writer;

/* Without `keeps_backlog` it only sends, as for an index that is being filled. */
ts_status index_writer_new(const workspace *w, const char *alias, bool keeps_backlog, index_writer **out,
                           ts_error *err);
void index_writer_free(index_writer *iw); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(index_writer, index_writer_free)

/* For a pass. It also settles the groups that the engine has answered meanwhile. `iw` may be NULL. */
document_sink index_writer_sink(index_writer *iw);
/* Sends the stored documents of these users, but not those whose version is later than `up_to_version`, under
 * which the group is filed. Writes nothing to Redis but acknowledgements. */
ts_status index_writer_send_stored(index_writer *iw, worker *w, const str *users, size_t count,
                                   int64_t up_to_version, ts_error *err);
/* Waits for every answer, and sends again above the index's version where that was ahead of the store. */
ts_status index_writer_finish(index_writer *iw, loaded_store *ls, ts_error *err);
/* Sends the groups in the backlog that were filed before that time, and finishes. */
ts_status index_writer_clear_backlog(index_writer *iw, loaded_store *ls, int64_t filed_before_us,
                                     ts_error *err);
/* How many documents the engine has taken since the last call. */
uint64_t index_writer_take_count(index_writer *iw);
/* Whether the engine has refused any document that it sent. */
bool index_writer_has_parked(const index_writer *iw);
