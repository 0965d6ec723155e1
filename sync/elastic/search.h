/* Exact counts and complete walks. A partial answer is always a failure. */
#pragma once

#include "sync/elastic/engine.h"

/* `query` is borrowed; NULL matches everything. */
ts_status search_count(engine *e, const char *index, const json_t *query, uint64_t *count, ts_error *err);

typedef struct {
    str key;         /* the _id */
    int64_t version; /* if asked for */
    str source;      /* the document's JSON, if asked for */
} search_hit;

typedef struct {
    const char *index;
    const json_t *query;
    bool with_version, with_source;
    /* Gets every hit exactly once, in no order, from one thread at a time. */
    ts_status (*visit)(void *context, const search_hit *hit, ts_error *err);
    void *context;
} search_walk;

/* Walks one point in time, in parallel slices, and fails unless the hits number that snapshot's exact total. */
ts_status search_walk_all(engine *e, const search_walk *walk, ts_error *err);
