/* Each partition has a hash "keys" for each source with `key`. */
#include "sync/store/backend.h"

ts_status keys_get(store *s, uint64_t source_number, unsigned partition, const str *buckets, size_t count,
                   operations *reads, const str **contents, ts_error *err)
{
    ops_clear(reads);
    ops_add(reads, OP_GET, (hash_id){partition, "keys", source_number}, buckets, count);
    TRY(store_run(s, reads, err));
    *contents = ops_reply(reads, 0)->values;
    return TS_OK;
}

void keys_put(operations *changes, uint64_t source_number, unsigned partition, str bucket, str content)
{
    ops_set(changes, (hash_id){partition, "keys", source_number}, bucket, content);
}

void keys_drop(operations *changes, uint64_t source_number)
{
    for (unsigned p = 0; p < PARTITIONS; p++)
        ops_add(changes, OP_DROP, (hash_id){p, "keys", source_number}, NULL, 0);
}
