/* A partition's hash "erased" maps an erasure's id to its time. */
#include "sync/store/backend.h"

erasure_id erasure_id_of(const store *s, str user)
{
    g_autofree char *text = g_strdup_printf("%s:%.*s", s->name, STR_ARG(user));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    erasure_id id;
    g_snprintf(id.text, sizeof id.text, "%02x%.30s", partition_of(user), hash);
    return id;
}

ts_status erasures_find(store *s, const str *users, size_t count, int64_t *erased_us, ts_error *err)
{
    enum { USERS_A_TRIP = 4096 };
    g_auto(operations) ops = {0};
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        ops_clear(&ops);
        for (size_t i = first; i < end; i++)
            ops_join(&ops, OP_GET, hash_in(partition_of(users[i]), "erased"),
                     str_of(erasure_id_of(s, users[i]).text));
        TRY(store_run(s, &ops, err));
        for (const operation *op = ops.list.items; op < ops.list.items + ops.list.count; op++)
            for (size_t i = 0; i < op->count; i++)
                *erased_us++ = decimal_value(op->values[i], NOT_ERASED);
    }
    return TS_OK;
}

ts_status erasures_visit(store *s, erasure_visitor visit, void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        ops_add(&ops, OP_GET_ALL, hash_in(p, "erased"), NULL, 0);
    TRY(store_run(s, &ops, err));
    for (const operation *pairs = ops.list.items; pairs < ops.list.items + PARTITIONS; pairs++)
        for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
            visit(context, pairs->values[i], decimal_value(pairs->values[i + 1], 0));
    return TS_OK;
}

void erasures_add(void *changes, str id, int64_t erased_us)
{
    if (id.size != ERASURE_ID_BYTES)
        return;
    const unsigned partition =
        (unsigned)(g_ascii_xdigit_value(id.data[0]) * 16 + g_ascii_xdigit_value(id.data[1])) % PARTITIONS;
    ops_put(changes, hash_in(partition, "erased"), id, ops_number(changes, erased_us), PUT_IF_GREATER,
            STR(""), STR(""));
}

ts_status erasures_save(store *s, operations *changes, uint64_t *added, ts_error *err)
{
    TRY(store_run(s, changes, err));
    *added = 0;
    for (size_t i = 0; i < changes->list.count; i++) {
        const str time = changes->arguments.items[ops_reply(changes, i)->first + PUT_VALUE];
        *added += decimal_value(ops_value(changes, i), NOT_ERASED) < decimal_value(time, 0);
    }
    return TS_OK;
}
