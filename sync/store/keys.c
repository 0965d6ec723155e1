#include "sync/store/keys.h"

#include "sync/redis/resp.h"

store_key partition_key(const workspace *w, unsigned partition, const char *part)
{
    store_key key;
    char digits[DECIMAL_MAX_BYTES]; /* printf would show in a pass over every partition */
    char *at = str_put(stpcpy(stpcpy(key.text, w->config->name), ":{"), resp_decimal(digits, partition));
    stpcpy(stpcpy(at, "}:"), part);
    return key;
}

store_key meta_key(const workspace *w, const char *part)
{
    store_key key;
    g_snprintf(key.text, sizeof key.text, "%s:{meta}:%s", w->config->name, part);
    return key;
}

store_key source_key(const workspace *w, uint64_t source_number)
{
    char part[32];
    g_snprintf(part, sizeof part, "source:%" G_GUINT64_FORMAT, source_number);
    return meta_key(w, part);
}

size_t partition_command(redis_commands *q, const char *name, const workspace *w, unsigned partition,
                         const char *part)
{
    return redis_command(q, name, partition_key(w, partition, part).text);
}

size_t partition_users_command(redis_commands *q, const char *name, const workspace *w, unsigned partition,
                               const char *part, const str *users, size_t count)
{
    const size_t index = partition_command(q, name, w, partition, part);
    for (size_t i = 0; i < count; i++)
        redis_arg(q, users[i]);
    return index;
}

ts_status partition_lengths(workspace *w, const char *part, uint64_t *each, uint64_t *total, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        partition_command(&q, "HLEN", w, p, part);
    TRY(redis_run(w->redis, &q, err));
    *total = 0;
    for (unsigned p = 0; p < PARTITIONS; p++) {
        *total += (uint64_t)redis_reply(&q, p)->integer;
        if (each)
            each[p] = (uint64_t)redis_reply(&q, p)->integer;
    }
    return TS_OK;
}

int64_t reply_number(const redisReply *reply, int64_t absent)
{
    char digits[24] = "";
    if (!reply->len || reply->len >= sizeof digits)
        return absent;
    memcpy(digits, reply->str, reply->len);
    return g_ascii_strtoll(digits, NULL, 10);
}

void user_list_unpack(user_list *users, str packed)
{
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const str user = cursor_sized(&from);
        *VECTOR_PUSH(users) = user;
    }
}

void user_list_free(user_list *users)
{
    g_free(users->items);
    *users = (user_list){0};
}
