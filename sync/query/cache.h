/* The timelines that a server keeps in memory as blocks, a partition at a time. Threads share one. */
#pragma once

#include "sync/query/view.h"

typedef struct timeline_cache timeline_cache;

timeline_cache *timeline_cache_new(uint64_t max_bytes);
void timeline_cache_free(timeline_cache *c); /* accepts NULL */

typedef struct {
    uint64_t bytes, events;
    size_t partitions;
} cache_size;
cache_size timeline_cache_size(timeline_cache *c);

/* One partition at one version. It never changes, and is counted by reference. */
typedef struct cached_partition cached_partition;
void cached_partition_unref(cached_partition *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cached_partition, cached_partition_unref)

/* One thread's means of reading the store. */
typedef struct {
    const store_view *view;
    store *store;
    record *record;
} cache_reader;

/* The partition, no older than `known`; or NULL if that would take reading it all, unless it `builds`. */
ts_status timeline_cache_get(const cache_reader *reader, unsigned partition, const partition_state *known,
                             bool builds, cached_partition **out, ts_error *err);
/* Hides the users who have one of these flags, and those whom a later block replaces. */
ts_status cached_partition_visit(const cached_partition *p, uint8_t hiding, block_visitor visit,
                                 void *context, size_t thread, ts_error *err);

/* Brings every partition that fits up to date. Sets *has_worked if any was not. */
ts_status timeline_cache_warm(const store_view *v, bool *has_worked, ts_error *err);
