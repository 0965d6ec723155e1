/* Fills the cache of timelines, and keeps it current, on a thread that gives way to all other work. */
#pragma once

#include "sync/server/pool.h"

typedef struct warmer warmer;

warmer *warmer_start(pool *p);
void warmer_stop(warmer *w); /* accepts NULL */
