/* Exact counts and complete walks. A partial answer is always a failure. A `query` is borrowed, and NULL
 * matches everything. */
#pragma once

#include "mapping/index/reply.h"
#include "sync/elastic/engine.h"

#define SEARCH_PATH "/_search?allow_partial_search_results=false"

ts_status search_count(engine *e, const char *index, const json_t *query, uint64_t *count, ts_error *err);

/* A new body that counts the matches exactly and fetches none, for the caller to add to. */
json_t *search_body(const json_t *query);
/* Sends such a body. The caller owns `*reply`. */
ts_status search_once(engine *e, const char *index, const json_t *body, json_t **reply, ts_error *err);
/* How many documents matched, in a reply of search_once. */
uint64_t search_total(const json_t *reply);

typedef struct {
    const char *index;
    const json_t *query;
    bool with_version, with_source;
    bool wants_users; /* `user` in place of `key`, which is much faster */

    /* Gets every hit exactly once, in no order, from one thread at a time. */
    ts_status (*visit)(void *context, const search_hit *hit, ts_error *err);
    /* Forgets the hits so far, before the walk starts over. NULL if a second visit does no harm. */
    void (*restart)(void *context);
    void *context;
} search_walk;

/* Walks one point in time, in parallel slices, and fails unless the hits number its exact total. Starts over,
 * once, if the engine loses the point in time. */
ts_status search_walk_all(engine *e, const search_walk *walk, ts_error *err);
