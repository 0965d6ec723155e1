/* Reads packed records, and the sets of users beside them. */
#include "sync/store/backend.h"

enum { WHOLE_PARTITION_BYTES = 8 << 20, USERS_A_TRIP = 4096 };

static const char *const SET_NAMES[] = {
    [SET_USERS] = "users",     [SET_PARKED] = "parked", [SET_KEPT] = "unreadable",
    [SET_PENDING] = "pending", [SET_ERASED] = "erased", [SET_OWED] = "owed"};

ts_status store_count(store *s, stored_set set, uint64_t *each, uint64_t *total, ts_error *err)
{
    g_auto(operations) ops = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        ops_add(&ops, OP_COUNT, hash_in(p, SET_NAMES[set]), NULL, 0);
    TRY(store_run(s, &ops, err));
    *total = 0;
    for (unsigned p = 0; p < PARTITIONS; p++) {
        *total += (uint64_t)ops_reply(&ops, p)->number;
        if (each)
            each[p] = (uint64_t)ops_reply(&ops, p)->number;
    }
    return TS_OK;
}

ts_status store_list(store *s, unsigned partition, stored_set set, user_list *users, ts_error *err)
{
    g_auto(operations) ops = {0};
    TRY(store_ask(s, &ops, OP_FIELDS, hash_in(partition, SET_NAMES[set]), NULL, err));
    for (size_t i = 0; i < ops_reply(&ops, 0)->value_count; i++)
        user_list_add(users, ops_reply(&ops, 0)->values[i]);
    return TS_OK;
}

ts_status store_get(store *s, const str *users, size_t count, operations *reads, const str **records,
                    const store_root *root, bool *is_root_old, ts_error *err)
{
    ops_clear(reads);
    for (size_t i = 0; i < count; i++)
        ops_get(reads, hash_in(partition_of(users[i]), "users"), users[i]);
    const size_t token = ops_get(reads, hash_in(ROOT, "store"), STR("token"));
    TRY(store_run(s, reads, err));
    str *found = ARENA_NEW(&reads->memory, str, count);
    for (size_t i = 0; i < count; i++)
        found[i] = ops_value(reads, i);
    *records = found;
    if (root)
        *is_root_old = !str_equal(ops_value(reads, token), str_of(root_note(root, "token")));
    return TS_OK;
}

ts_status store_has_users(store *s, const str *users, size_t count, bool counts_erasures, bool *has,
                          ts_error *err)
{
    g_auto(operations) ops = {0};
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        TRY(observer_check(s->observer, err));
        ops_clear(&ops);
        for (size_t i = first; i < end; i++)
            ops_add(&ops, OP_HAS, hash_in(partition_of(users[i]), "users"), &users[i], 1);
        TRY(store_run(s, &ops, err));

        g_auto(user_list) absent = {0};
        for (size_t i = first; i < end; i++) {
            has[i] = ops_reply(&ops, i - first)->number;
            if (!has[i] && counts_erasures)
                *VECTOR_PUSH(&absent) = users[i];
        }
        erasure *erased = ARENA_NEW(&ops.memory, erasure, absent.count);
        TRY(erasures_find(s, absent.items, absent.count, erased, err));
        for (size_t i = first; absent.count && i < end; i++)
            has[i] = has[i] || erased++->time_us != NOT_ERASED;
    }
    return TS_OK;
}

ts_status store_fetch(store *s, unsigned partition, const partition_state *known, const str *users,
                      size_t count, record_visitor visit, void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    const size_t page = state_page_size(known);
    for (size_t first = 0; first < count; first += page) {
        const size_t size = MIN(page, count - first);
        TRY(observer_check(s->observer, err));
        ops_clear(&ops);
        ops_add(&ops, OP_GET, hash_in(partition, "users"), users + first, size);
        state_request(&ops, partition);
        TRY(store_run(s, &ops, err));

        const partition_state state = state_unpack(ops_value(&ops, 1));
        for (size_t i = 0; i < size; i++)
            TRY(visit(context, users[first + i], ops_reply(&ops, 0)->values[i], &state, err));
    }
    return TS_OK;
}

ts_status store_scan(store *s, unsigned partition, const partition_state *known, record_visitor visit,
                     void *context, ts_error *err)
{
    TRY(observer_check(s->observer, err));
    if (!known->users)
        return TS_OK;
    if (known->bytes > WHOLE_PARTITION_BYTES) {
        g_auto(user_list) users = {0};
        TRY(store_list(s, partition, SET_USERS, &users, err));
        return store_fetch(s, partition, known, users.items, users.count, visit, context, err);
    }

    g_auto(operations) ops = {0};
    ops_add(&ops, OP_GET_ALL, hash_in(partition, "users"), NULL, 0);
    state_request(&ops, partition);
    TRY(store_run(s, &ops, err));
    const operation *pairs = ops_reply(&ops, 0);
    const partition_state state = state_unpack(ops_value(&ops, 1));
    for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
        TRY(visit(context, pairs->values[i], pairs->values[i + 1], &state, err));
    return TS_OK;
}
