/* The connection to Elasticsearch or OpenSearch. Use one from one thread at a time. */
#pragma once

#include <jansson.h>

#include "mapping/base/buffer.h"
#include "mapping/config/connections.h"
#include "sync/base/observer.h"

typedef struct engine engine;

/* Borrows both. Reads the settings, with TAGSYNC_ES_URL and the secrets, but connects on first use, and only
 * then fails for want of a secret. */
ts_status engine_new(const engine_config *c, const observer *o, engine **out, ts_error *err);
void engine_free(engine *e); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine, engine_free)
/* For messages: no secret is in it. */
const char *engine_address(const engine *e);

/* Learns the kind of engine. Asks once, then remembers. */
ts_status engine_identify(engine *e, ts_error *err);

typedef struct {
    const char *method, *path; /* the path is empty or starts with "/", and may have a query */
    const json_t *body;        /* or NULL; a list is sent a member to a line, as _bulk wants */
    int tolerated;             /* an HTTP status, such as 404, that is an answer rather than a failure */
    const char *index;         /* the index, alias or pattern that comes before the path; or NULL */

} engine_request;

/* Every request must be repeatable: busy answers, lost connections and replies that do not parse are tried
 * again for some seconds, on each URL in turn, then TS_ERR_UNAVAILABLE. An engine that refuses the connection
 * fails within a second. Other statuses are TS_ERR_REFUSED with the engine's reason. `reply` may be NULL; the
 * caller owns `*reply`. */
ts_status engine_call(engine *e, const engine_request *request, json_t **reply, ts_error *err);
/* engine_call for a request to an index's shards, whose reply `check` judges. One that meets an index as it
 * is being deleted is sent once more, since the alias has by then moved to its successor. */
ts_status engine_call_shards(engine *e, const engine_request *request,
                             ts_status (*check)(const char *index, const json_t *reply, ts_error *err),
                             json_t **reply, ts_error *err);
/* engine_call for large replies: `parse` gets the body of a 2xx or of the tolerated status, and returns false
 * to ask again. */
ts_status engine_call_raw(engine *e, const engine_request *request, bool (*parse)(void *context, str body),
                          void *context, ts_error *err);
