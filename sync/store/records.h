/* Reads a partition's packed records. */
#pragma once

#include "sync/store/state.h"

/* `packed` is empty for a user with no record. `state` is no older than it. All are valid during the call. */
typedef ts_status (*record_visitor)(void *context, str user, str packed, const partition_state *state,
                                    ts_error *err);

/* `known` is a recent state of the partition, which sets the size of each fetch. */
ts_status records_fetch(workspace *w, unsigned partition, const partition_state *known, const str *users,
                        size_t count, record_visitor visit, void *context, ts_error *err);
/* Visits each user of the partition once. */
ts_status records_scan(workspace *w, unsigned partition, const partition_state *known, record_visitor visit,
                       void *context, ts_error *err);
/* Appends the users of a hash, which borrow from `replies`. */
ts_status records_list_users(workspace *w, unsigned partition, const char *part, redis_commands *replies,
                             user_list *users, ts_error *err);
