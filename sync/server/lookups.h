/* Single look-ups that arrive together share their trips to Redis, which cost more than all the rest of one.
 * Nothing is cached, and nobody waits for company: a look-up on its own goes at once. Threads share it. */
#pragma once

#include "sync/server/pool.h"

typedef struct {
    pool *pool;
    pthread_mutex_t lock;
    GQueue waiting;
    size_t free_places;
} lookups;

/* Borrows the pool. There is nothing to free. */
void lookups_init(lookups *l, pool *p);

/* The document of a canonical id, with a line end, in `memory`. Empty if the user has none. */
ts_status lookups_get(lookups *l, str user, arena *memory, str *document, ts_error *err);
