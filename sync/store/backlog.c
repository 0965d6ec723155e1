/* A partition's hash "pending" maps a version to a packed group of users; "parked" maps a user to a reason.
 * "owed" is as "pending". */
#include "sync/store/backend.h"

static ts_status visit_groups(store *s, hash_id hash, group_visitor visit, void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    TRY(store_ask(s, &ops, OP_GET_ALL, hash, NULL, err));
    const operation *groups = ops_reply(&ops, 0);
    for (size_t i = 0; i + 1 < groups->value_count; i += 2) {
        g_auto(user_list) users = {0};
        user_list_unpack(&users, groups->values[i + 1]);
        TRY(visit(context, decimal_value(groups->values[i], 0), &users, err));
    }
    return TS_OK;
}

ts_status backlog_visit(store *s, unsigned partition, group_visitor visit, void *context, ts_error *err)
{
    return visit_groups(s, hash_in(partition, "pending"), visit, context, err);
}

ts_status owed_visit(store *s, unsigned partition, group_visitor visit, void *context, ts_error *err)
{
    return visit_groups(s, hash_in(partition, "owed"), visit, context, err);
}

void owed_acknowledge(operations *changes, unsigned partition, int64_t version)
{
    ops_delete(changes, hash_in(partition, "owed"), ops_number(changes, version));
}

void owed_drop(operations *changes)
{
    for (unsigned p = 0; p < PARTITIONS; p++)
        ops_add(changes, OP_DROP, hash_in(p, "owed"), NULL, 0);
}

static ts_status measure_partition(store *s, unsigned partition, backlog *total, ts_error *err)
{
    g_auto(operations) ops = {0};
    g_auto(text_table) distinct = {0};
    TRY(store_ask(s, &ops, OP_GET_ALL, hash_in(partition, "pending"), NULL, err));
    const operation *groups = ops_reply(&ops, 0);
    for (size_t i = 0; i + 1 < groups->value_count; i += 2) {
        total->oldest_us = MIN(total->oldest_us, decimal_value(groups->values[i], 0));
        for (cursor from = cursor_of(groups->values[i + 1]); cursor_left(&from);)
            text_table_add(&distinct, cursor_sized(&from));
    }
    total->pending += distinct.count;
    return TS_OK;
}

ts_status backlog_measure(store *s, backlog *out, ts_error *err)
{
    uint64_t groups[PARTITIONS], total = 0;
    *out = (backlog){.oldest_us = NEVER_US};
    TRY(store_count(s, SET_PARKED, NULL, &out->parked, err));
    TRY(store_count(s, SET_PENDING, groups, &total, err));
    for (unsigned p = 0; p < PARTITIONS; p++)
        if (groups[p])
            TRY(measure_partition(s, p, out, err));
    return TS_OK;
}

void backlog_acknowledge(operations *changes, unsigned partition, int64_t version)
{
    ops_delete(changes, hash_in(partition, "pending"), ops_number(changes, version));
}

void backlog_park(operations *changes, str user, const char *reason)
{
    ops_put(changes, hash_in(partition_of(user), "parked"), user,
            str_of(*reason ? reason : "no reason given"), PUT_ALWAYS, STR(""), STR(""));
}

ts_status backlog_list_parked(store *s, size_t most, json_t **out, ts_error *err)
{
    g_auto(operations) ops = {0};
    json_auto_t *list = json_array();
    uint64_t parked[PARTITIONS], total = 0;
    TRY(store_count(s, SET_PARKED, parked, &total, err));
    for (unsigned p = 0; p < PARTITIONS && json_array_size(list) < most; p++) {
        if (!parked[p])
            continue;
        TRY(store_ask(s, &ops, OP_GET_ALL, hash_in(p, "parked"), NULL, err));
        const operation *pairs = ops_reply(&ops, 0);
        for (size_t i = 0; i + 1 < pairs->value_count && json_array_size(list) < most; i += 2) {
            const str user = pairs->values[i], reason = pairs->values[i + 1];
            g_autofree char *valid = g_utf8_make_valid(reason.size ? reason.data : "", (gssize)reason.size);
            json_array_append_new(list,
                                  json_pack("{ss% ss}", "user_id", user.data, user.size, "reason", valid));
        }
    }
    *out = g_steal_pointer(&list);
    return TS_OK;
}
