/* Documents that the engine has yet to acknowledge. A step files the users that it changed as one group under
 * its version, and the group is removed when the engine has answered for all of them. */
#pragma once

#include "sync/store/keys.h"

typedef struct {
    uint64_t pending;  /* distinct users */
    int64_t oldest_us; /* when the oldest group was filed; NEVER_US if there is none */
    uint64_t parked;   /* documents that the engine refused */
} backlog;

ts_status backlog_measure(workspace *w, backlog *out, ts_error *err);
/* Adds the command that drops a group. It works when Redis is full. */
void backlog_acknowledge(redis_commands *q, const workspace *w, unsigned partition, int64_t version);
/* Adds the command that parks a user's document. It works when Redis is full. */
void backlog_park(redis_commands *q, const workspace *w, str user, const char *reason);
/* The caller owns the array, of objects with user_id and reason. */
ts_status backlog_list_parked(workspace *w, size_t most, json_t **out, ts_error *err);
