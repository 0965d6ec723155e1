#include "sync/audience/known.h"

#include "sync/store/erasures.h"

enum { USERS_A_TRIP = 4096 };

static ts_status ask(workspace *w, const str *users, size_t count, bool *is_known, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    g_auto(user_list) absent = {0};
    for (size_t i = 0; i < count; i++)
        partition_users_command(&q, "HEXISTS", w, partition_of(users[i]), "users", &users[i], 1);
    TRY(redis_run(w->redis, &q, err));
    for (size_t i = 0; i < count; i++) {
        is_known[i] = redis_reply(&q, i)->integer;
        if (!is_known[i])
            *VECTOR_PUSH(&absent) = users[i];
    }
    if (!absent.count)
        return TS_OK;
    g_autofree int64_t *erased_us = g_new(int64_t, absent.count);
    TRY(erasures_find(w, absent.items, absent.count, erased_us, err));
    for (size_t i = 0, next = 0; i < count; i++)
        if (!is_known[i])
            is_known[i] = erased_us[next++] != NOT_ERASED;
    return TS_OK;
}

ts_status users_are_known(workspace *w, const str *users, size_t count, bool *is_known, ts_error *err)
{
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        TRY(observer_check(w->observer, err));
        TRY(ask(w, users + first, MIN(count - first, USERS_A_TRIP), is_known + first, err));
    }
    return TS_OK;
}
