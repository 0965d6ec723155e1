/* The names of Redis keys; docs/architecture.md says what each holds. The keys of a partition share a hash
 * tag, and so do the rest, so that every atomic step stays on one node of a cluster. */
#pragma once

#include "mapping/base/vector.h"
#include "mapping/timeline/partition.h"
#include "sync/workspace.h"

typedef struct {
    char text[400];
} store_key;

typedef VECTOR(str) user_list;

/* NAME:{7}:users and so on. */
store_key partition_key(const workspace *w, unsigned partition, const char *part);
/* NAME:{meta}:store and so on. */
store_key meta_key(const workspace *w, const char *part);
store_key source_key(const workspace *w, uint64_t source_number);

/* Starts a command on a key of a partition. */
size_t partition_command(redis_commands *q, const char *name, const workspace *w, unsigned partition,
                         const char *part);
/* Adds one command that names a hash, then these users as its fields. */
size_t partition_users_command(redis_commands *q, const char *name, const workspace *w, unsigned partition,
                               const char *part, const str *users, size_t count);
/* The length of that hash in each partition, and their sum. `each` may be NULL. */
ts_status partition_lengths(workspace *w, const char *part, uint64_t *each, uint64_t *total, ts_error *err);

/* A decimal field or argument; `absent` for nil. */
int64_t reply_number(const redisReply *reply, int64_t absent);
/* Appends the users of a list that buffer_add_sized packed, borrowing them. */
void user_list_unpack(user_list *users, str packed);
void user_list_free(user_list *users);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(user_list, user_list_free)
