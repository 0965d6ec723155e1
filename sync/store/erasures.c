#include "sync/store/erasures.h"

#include "mapping/model/user_id.h"
#include "sync/elastic/control.h"

erasure_id erasure_id_of(const workspace *w, str user)
{
    char salted[sizeof(store_key) + USER_ID_MAX_BYTES];
    g_snprintf(salted, sizeof salted, "%s:%.*s", w->config->name, STR_ARG(user));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, salted, -1);
    erasure_id id;
    g_snprintf(id.text, sizeof id.text, "%02x%.30s", partition_of(user), hash);
    return id;
}

size_t erasures_request(redis_commands *q, const workspace *w, unsigned partition, const str *users,
                        size_t count)
{
    const size_t index = partition_command(q, "HMGET", w, partition, "erased");
    for (size_t i = 0; i < count; i++)
        redis_arg_text(q, erasure_id_of(w, users[i]).text);
    return index;
}

ts_status erasures_find(workspace *w, const str *users, size_t count, int64_t *erased_us, ts_error *err)
{
    enum { USERS_A_TRIP = 4096 };
    g_auto(redis_commands) q = {0};
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        redis_commands_clear(&q);
        for (size_t i = first; i < end; i++)
            erasures_request(&q, w, partition_of(users[i]), &users[i], 1);
        TRY(redis_run(w->redis, &q, err));
        for (size_t i = first; i < end; i++)
            erased_us[i] = reply_number(redis_reply(&q, i - first)->element[0], NOT_ERASED);
    }
    return TS_OK;
}

size_t erasures_add(redis_commands *q, const workspace *w, str id, int64_t erased_us)
{
    static const char SCRIPT[] = "local old = redis.call('HGET', KEYS[1], ARGV[1])\n"
                                 "if old and tonumber(old) >= tonumber(ARGV[2]) then return 0 end\n"
                                 "redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])\n"
                                 "return 1\n";
    const unsigned partition =
        (unsigned)(g_ascii_xdigit_value(id.data[0]) * 16 + g_ascii_xdigit_value(id.data[1]));
    const size_t index = redis_script(q, SCRIPT, partition_key(w, partition % PARTITIONS, "erased").text);
    redis_arg(q, id);
    redis_arg_number(q, erased_us);
    return index;
}

ts_status erasures_copy_to_engine(workspace *w, ts_error *err)
{
    g_autoptr(bulk_group) all = bulk_group_new(0, 0);
    g_auto(redis_commands) q = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        partition_command(&q, "HGETALL", w, p, "erased");
    TRY(redis_run(w->redis, &q, err));
    for (unsigned p = 0; p < PARTITIONS; p++) {
        const redisReply *pairs = redis_reply(&q, p);
        for (size_t i = 0; i + 1 < pairs->elements; i += 2)
            control_add_erasure(all, reply_str(pairs->element[i]), reply_number(pairs->element[i + 1], 0));
    }
    return control_write(w->engine, g_steal_pointer(&all), err);
}

typedef struct {
    const workspace *workspace;
    redis_commands commands;
    size_t count;
} restoration;

static void restore_one(void *context, str id, int64_t erased_us)
{
    restoration *r = context;
    if (id.size == ERASURE_ID_BYTES)
        r->count = erasures_add(&r->commands, r->workspace, id, erased_us) + 1;
}

ts_status erasures_copy_from_engine(workspace *w, uint64_t *learned, ts_error *err)
{
    restoration r = {.workspace = w};
    ts_status status = control_read_erasures(w->engine, restore_one, &r, err);
    if (status == TS_OK && r.count)
        status = redis_run(w->redis, &r.commands, err);
    *learned = 0;
    for (size_t i = 0; status == TS_OK && i < r.count; i++)
        *learned += (uint64_t)redis_reply(&r.commands, i)->integer;
    redis_commands_free(&r.commands);
    return status;
}
