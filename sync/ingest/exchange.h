/* Carries the letters between users and aliases (timeline/identity.h), in *rounds* of three stages:
 *
 *   1. users write what they will owe once they have their arrivals; nothing is stored yet;
 *   2. aliases take their arrivals and those letters, and answer;
 *   3. users take their arrivals and the answers, and whoever is owed a sweep or is due is computed.
 *
 * So one round stores each record once. Letters travel through temporary files. The step that writes one also
 * stores that it is owed, so a later round or run writes it again unless it has arrived. */
#pragma once

#include "sync/ingest/stage.h"

typedef struct exchange {
    pass *pass;
    leases *leases;
    bool takes_all; /* of the owed letters, rather than only its own */
    spill *answers; /* where the letters of the stage at hand go; NULL if they wait for the next round */
    struct exchange_partition {
        int64_t version; /* as the round has left it */
        bool
            is_disturbed; /* by another process since the round began, which may have brought newer letters */
        VECTOR(int64_t) filed, delivered; /* versions of groups of owed letters */
    } partitions[PARTITIONS];
} exchange;

/* Sets the pass's `exchange` until it is cleared. */
ts_status exchange_open(exchange *x, pass *p, ts_error *err);
void exchange_clear(exchange *x);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(exchange, exchange_clear)

/* One round with the pass's batch, if it has one, in which `run`, unless NULL, takes the last two stages. */
typedef ts_status (*stage_runner)(pass *p, const stage *s, void *context, ts_error *err);
ts_status exchange_batch(exchange *x, stage_runner run, void *context, ts_error *err);
/* Rounds until no letter is owed. */
ts_status exchange_finish(exchange *x, ts_error *err);
/* A round for users who are about to be erased, in which `erase` comes before the last stage. Appends the
 * names of their aliases. */
ts_status exchange_leaving(exchange *x, const str *users, size_t count, partition_task erase, void *context,
                           user_list *aliases, ts_error *err);

/* For steps. The first says whether the letters to the partition may be old. */
bool exchange_begin_step(worker *w, int64_t version);
void exchange_file(worker *w, int64_t version);
/* Once the step has been committed, as that version, or needs no committing, with 0. */
ts_status exchange_send(worker *w, int64_t version, ts_error *err);
