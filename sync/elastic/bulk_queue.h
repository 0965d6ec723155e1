/* Where each submitted item is: waiting, in a request, or settled. It is in exactly one of them, and its
 * group can be collected once all are settled. No I/O and no locking: the writer does both. Private to this
 * folder. */
#pragma once

#include "mapping/index/bulk_reply.h"
#include "sync/elastic/bulk_group.h"

/* A zeroed one is empty and ready. */
typedef struct {
    GQueue waiting; /* runs of items */
    size_t waiting_bytes;
    GQueue finished; /* groups */
    size_t open_groups;
} bulk_queue;

/* The items of one request. A zeroed one is empty and ready. */
typedef struct {
    GQueue runs;
    size_t item_count, byte_count;
} bulk_load;

void bulk_queue_add(bulk_queue *q, bulk_group *g);
/* Moves the oldest items into an empty load: as many as fit in `limit_bytes`, but at least one. */
void bulk_queue_take(bulk_queue *q, size_t limit_bytes, bulk_load *load);
/* Writes the request's body, and returns how many actions it has, which may be one more than the items. */
size_t bulk_load_write(const bulk_load *load, buffer *body);
/* Empties the load: an item is written unless `failures` has it, and waits again unless its failure is final.
 * Returns how many were settled. */
size_t bulk_queue_settle(bulk_queue *q, bulk_load *load, const bulk_failure *failures, size_t failure_count);
/* Empties the load: every item waits again. */
void bulk_queue_put_back(bulk_queue *q, bulk_load *load);
/* Settles every waiting item as unsent. */
void bulk_queue_abandon(bulk_queue *q);
