/* Lets one process at a time read a source. Leases only spare work: the ledger's compare-and-set and the
 * marks of the partitions are what keep overlapping runs right. A lease passes on at once when its process
 * dies on this host, and otherwise when its renewals stop. */
#pragma once

#include "sync/store/keys.h"

typedef struct leases leases;

leases *leases_new(workspace *w);
void leases_free(leases *l); /* releases them; accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(leases, leases_free)

ts_status leases_try(leases *l, const char *name, bool *taken, ts_error *err);
/* Waits for as long as `patience_us`, which may be NEVER_US. To wait for several, go in order of name. */
ts_status leases_wait(leases *l, const char *name, int64_t patience_us, ts_error *err);
/* Whether a living process holds any lease. */
ts_status leases_any_held(workspace *w, int64_t now_us, bool *held, ts_error *err);
void leases_release(leases *l);
/* The caller frees the name with g_free. */
char *lease_of_source(const char *source);
