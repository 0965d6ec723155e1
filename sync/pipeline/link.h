/* Keeps the index following the store: finds or creates it, delivers the backlog, and notices when the two
 * have come apart, as when Redis went back in time, the index was deleted, or a late write revived a deleted
 * document. */
#pragma once

#include "sync/elastic/index.h"
#include "sync/pipeline/compare.h"

/* Zero it, set `pipeline`, and release it with link_clear. */
typedef struct {
    pipeline *pipeline;
    index_info index;
    ts_error failure;   /* why the engine is out of reach this time; its status is TS_OK while it is not */
    bool needs_rebuild; /* the index cannot hold the definitions */
    bool is_apart;      /* a reconciling is owed */
    uint64_t run_id;
    uint64_t written;
    GHashTable *inputs; /* names that the engine's journal has yet to get */
} engine_link;

void link_clear(engine_link *l);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(engine_link, link_clear)

/* Before the root is loaded. An engine that is down goes into `failure`; only a refusal fails the call. */
ts_status link_find(engine_link *l, ts_error *err);
/* Once the store has a catalog: makes the index ready, and gives the pipeline a courier if it can. With
 * `checks_past`, or after a restart of Redis, first learns from the engine what Redis may have lost. Fails
 * only for Redis. */
ts_status link_open(engine_link *l, bool checks_past, ts_error *err);
/* Fails with `failure`, if there is one. */
ts_status link_check(const engine_link *l, ts_error *err);
void link_note_input(engine_link *l, const char *name);

typedef struct {
    /* Older groups in the backlog are sent; a younger one may be another process's. */
    int64_t filed_before_us;
    bool audits; /* also retries parked documents, writes the journal, and checks the count */
    bool erases; /* a spare index goes even while an export reads it */
} delivery;

/* Returns when everything is searchable, or with `failure` if there was one. */
ts_status link_deliver(engine_link *l, delivery how, ts_error *err);
/* Compares the index with the store as `c` asks, and sends again what differs. */
ts_status link_reconcile(engine_link *l, comparison *c, ts_error *err);
/* Fills a new index, and moves the alias to it. Call link_open afterwards, and link_deliver to catch up. */
ts_status link_rebuild(engine_link *l, ts_error *err);
/* The index that a rebuild replaced, or left half filled, has profiles that no erasure would reach. */
ts_status link_drop_spare(engine_link *l, bool even_if_read, ts_error *err);
