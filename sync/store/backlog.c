#include "sync/store/backlog.h"

static void count_groups(const redisReply *groups, backlog *total)
{
    g_auto(text_table) distinct = {0};
    for (size_t i = 0; i + 1 < groups->elements; i += 2) {
        const int64_t version = reply_number(groups->element[i], NEVER_US);
        total->oldest_us = MIN(total->oldest_us, version);
        for (cursor from = cursor_of(reply_str(groups->element[i + 1])); cursor_left(&from);)
            text_table_add(&distinct, cursor_sized(&from));
    }
    total->pending += distinct.count;
}

ts_status backlog_measure(workspace *w, backlog *out, ts_error *err)
{
    uint64_t groups[PARTITIONS], total = 0;
    *out = (backlog){.oldest_us = NEVER_US};
    TRY(partition_lengths(w, "parked", NULL, &out->parked, err));
    TRY(partition_lengths(w, "pending", groups, &total, err));
    g_auto(redis_commands) q = {0};
    for (unsigned p = 0; p < PARTITIONS; p++) {
        if (!groups[p])
            continue;
        redis_commands_clear(&q);
        partition_command(&q, "HGETALL", w, p, "pending");
        TRY(redis_run(w->redis, &q, err));
        count_groups(redis_reply(&q, 0), out);
    }
    return TS_OK;
}

void backlog_acknowledge(redis_commands *q, const workspace *w, unsigned partition, int64_t version)
{
    partition_command(q, "HDEL", w, partition, "pending");
    redis_arg_number(q, version);
}

void backlog_park(redis_commands *q, const workspace *w, str user, const char *reason)
{
    redis_script(q, "return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])",
                 partition_key(w, partition_of(user), "parked").text);
    redis_arg(q, user);
    redis_arg_text(q, reason);
}

ts_status backlog_list_parked(workspace *w, size_t most, json_t **out, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    for (unsigned p = 0; p < PARTITIONS; p++) {
        partition_command(&q, "HRANDFIELD", w, p, "parked");
        redis_arg_number(&q, (int64_t)most);
        redis_arg_text(&q, "WITHVALUES");
    }
    TRY(redis_run(w->redis, &q, err));
    *out = json_array();
    for (unsigned p = 0; p < PARTITIONS; p++) {
        const redisReply *pairs = redis_reply(&q, p);
        for (size_t i = 0; i + 1 < pairs->elements && json_array_size(*out) < most; i += 2) {
            const str user = reply_str(pairs->element[i]), reason = reply_str(pairs->element[i + 1]);
            g_autofree char *valid = g_utf8_make_valid(reason.size ? reason.data : "", (gssize)reason.size);
            json_array_append_new(*out,
                                  json_pack("{ss% ss}", "user_id", user.data, user.size, "reason", valid));
        }
    }
    return TS_OK;
}
