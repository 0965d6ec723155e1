/* Keeps the index following the store: finds or creates it, delivers the backlog, and notices when the two
 * have come apart, as when Redis went back in time, the index was deleted, or a late write revived a deleted
 * document. */
#pragma once

#include "sync/deliver/compare.h"
#include "sync/deliver/index_writer.h"
#include "sync/elastic/index.h"

/* Zero it, set `stored`, and release it with delivery_clear. */
typedef struct {
    loaded_store *stored;
    index_writer *writer; /* NULL while the index cannot be written */
    index_info index;
    ts_error failure;   /* why the engine is out of reach this time; its status is TS_OK while it is not */
    bool needs_rebuild; /* the index cannot hold the definitions */
    bool is_apart;      /* a reconciling is owed */
    int64_t run_id;
    uint64_t dials; /* of the store, when run_id was read */
    uint64_t written;
    GHashTable *inputs;     /* entries that the engine's journal has yet to get */
    bool is_journal_urgent; /* one of them may have unsubscriptions, so it does not wait for an audit */
} index_delivery;

void delivery_clear(index_delivery *d);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(index_delivery, delivery_clear)

/* Before the root is loaded. An engine that is down goes into `failure`; only a refusal fails the call. */
ts_status delivery_find(index_delivery *d, ts_error *err);
/* Once the store has a catalog: makes the index ready, and opens a writer if it can. With
 * `checks_journal`, or after a restart of Redis, first learns from the engine what Redis may have lost. Fails
 * only for Redis. */
ts_status delivery_open(index_delivery *d, bool checks_journal, ts_error *err);
/* A pass whose documents go to the index, if it is open. */
pass delivery_pass(const index_delivery *d);
/* Fails with `failure`, if there is one. */
ts_status delivery_check(const index_delivery *d, ts_error *err);
void delivery_note_input(index_delivery *d, const char *source, const char *mark);

typedef struct {
    /* Older groups in the backlog are sent; a younger one may be another process's. */
    int64_t filed_before_us;
    bool audits; /* also retries parked documents, writes the journal, and checks the count */
    bool erases; /* a spare index goes even while an export reads it */
} delivery_plan;

/* Returns when everything is searchable, or with `failure` if there was one. */
ts_status delivery_finish(index_delivery *d, delivery_plan how, ts_error *err);
/* Compares the index with the store as `c` asks, and sends again what differs. */
ts_status delivery_reconcile(index_delivery *d, comparison *c, ts_error *err);
/* Fills a new index, and moves the alias to it. Call delivery_open afterwards, and delivery_finish to catch
 * up. */
ts_status delivery_rebuild(index_delivery *d, ts_error *err);
/* The index that a rebuild replaced, or left half filled, has profiles that no erasure would reach. */
ts_status delivery_drop_spare(index_delivery *d, bool even_if_read, ts_error *err);
