/* Reports and histories from the stored timelines. They read Redis only, as of the last sync.
 *
 * Each sends its answer to a row_sink. For one JSON object, give it a row_collector:
 *
 *     json_t *answer = json_object();
 *     row_collector collector = {.object = answer, .max_rows = REPORT_MAX_ROWS};
 *     row_sink sink = row_collector_sink(&collector);
 *     report_run(view, &request, NULL, &sink, answer, err);
 */
#pragma once

#include "mapping/compute/report/history.h"
#include "mapping/compute/report/question.h"
#include "sync/query/ids.h"
#include "sync/query/view.h"

/* `only` is NULL for everyone. `about` gets what question_describe sets before the sink begins, and what a
 * report knows besides its rows. After a failure, the rows of a list are incomplete and must be thrown away.
 */
ts_status report_run(store_view *v, const report_request *request, const id_set *only, const row_sink *sink,
                     json_t *about, ts_error *err);

/* `user` is an id as typed. TS_ERR_NOT_FOUND if they have no document. */
ts_status report_history(store_view *v, const char *user, const history_request *request,
                         const row_sink *sink, ts_error *err);
ts_status report_events(store_view *v, const char *user, const events_request *request, const row_sink *sink,
                        ts_error *err);
