/* Who has been forgotten, and when. An erasure names its user only by a salted hash. Redis has them for every
 * merge to consult, and the engine has a copy that outlives a restore or a loss of Redis. */
#pragma once

#include "mapping/timeline/record.h"
#include "sync/store/keys.h"

enum { ERASURE_ID_BYTES = 32 };

/* In hex: the partition, then the hash. */
typedef struct {
    char text[ERASURE_ID_BYTES + 1];
} erasure_id;

erasure_id erasure_id_of(const workspace *w, str user);
/* Adds the command whose reply has, for each of a partition's users, the time of their erasure or nil. */
size_t erasures_request(redis_commands *q, const workspace *w, unsigned partition, const str *users,
                        size_t count);
/* For users of any partitions: each one's time, or NOT_ERASED. */
ts_status erasures_find(workspace *w, const str *users, size_t count, int64_t *erased_us, ts_error *err);
/* Records an erasure in Redis unless it has a later one; the reply is 1 if it did. */
size_t erasures_add(redis_commands *q, const workspace *w, str id, int64_t erased_us);

ts_status erasures_copy_to_engine(workspace *w, ts_error *err);
/* `*learned` is how many Redis did not have. */
ts_status erasures_copy_from_engine(workspace *w, uint64_t *learned, ts_error *err);
