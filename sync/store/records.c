#include "sync/store/records.h"

enum { WHOLE_PARTITION_BYTES = 8 << 20 };

ts_status records_fetch(workspace *w, unsigned partition, const partition_state *known, const str *users,
                        size_t count, record_visitor visit, void *context, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    const size_t page = state_page_size(known);
    for (size_t first = 0; first < count; first += page) {
        const size_t size = MIN(page, count - first);
        TRY(observer_check(w->observer, err));
        redis_commands_clear(&q);
        partition_users_command(&q, "HMGET", w, partition, "users", users + first, size);
        state_request(&q, w, partition);
        TRY(redis_run(w->redis, &q, err));
        const partition_state state = state_unpack(reply_str(redis_reply(&q, 1)));
        for (size_t i = 0; i < size; i++)
            TRY(visit(context, users[first + i], reply_str(redis_reply(&q, 0)->element[i]), &state, err));
    }
    return TS_OK;
}

ts_status records_list_users(workspace *w, unsigned partition, const char *part, redis_commands *replies,
                             user_list *users, ts_error *err)
{
    redis_commands_clear(replies);
    partition_command(replies, "HKEYS", w, partition, part);
    TRY(redis_run(w->redis, replies, err));
    const redisReply *names = redis_reply(replies, 0);
    for (size_t i = 0; i < names->elements; i++)
        *VECTOR_PUSH(users) = reply_str(names->element[i]);
    return TS_OK;
}

ts_status records_scan(workspace *w, unsigned partition, const partition_state *known, record_visitor visit,
                       void *context, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    TRY(observer_check(w->observer, err));
    if (!known->users)
        return TS_OK;
    if (known->bytes > WHOLE_PARTITION_BYTES) {
        g_auto(user_list) users = {0};
        TRY(records_list_users(w, partition, "users", &q, &users, err));
        return records_fetch(w, partition, known, users.items, users.count, visit, context, err);
    }
    partition_command(&q, "HGETALL", w, partition, "users");
    state_request(&q, w, partition);
    TRY(redis_run(w->redis, &q, err));
    const redisReply *pairs = redis_reply(&q, 0);
    const partition_state state = state_unpack(reply_str(redis_reply(&q, 1)));
    for (size_t i = 0; i + 1 < pairs->elements; i += 2)
        TRY(visit(context, reply_str(pairs->element[i]), reply_str(pairs->element[i + 1]), &state, err));
    return TS_OK;
}
