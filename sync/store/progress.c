/* One hash: the field "head", and the ledger's entries under their keys with "e" before them. */
#include "sync/store/progress.h"

#include "sync/store/erasures.h"

void progress_free(source_progress *p)
{
    checkpoint_free(p->checkpoint);
    buffer_free(&p->stored);
    *p = (source_progress){0};
}

void progress_start(source_progress *p)
{
    progress_free(p);
    p->checkpoint = checkpoint_new(0);
}

static void pack_head(const source_progress *p, buffer *out)
{
    buffer_add_varint(out, p->batch);
    buffer_add_varint(out, p->confirmed);
    for (size_t i = 0; i < PARTITIONS; i++)
        buffer_add_varint(out, p->marks[i]);
}

static void unpack_head(source_progress *p, str packed)
{
    cursor from = cursor_of(packed);
    p->batch = cursor_varint(&from);
    p->confirmed = cursor_varint(&from);
    for (size_t i = 0; i < PARTITIONS; i++)
        p->marks[i] = cursor_varint(&from);
    buffer_add_str(&p->stored, packed);
}

static void request_head(redis_commands *q, const workspace *w, uint64_t source_number)
{
    redis_command(q, "HGET", source_key(w, source_number).text);
    redis_arg_text(q, "head");
}

ts_status progress_any_unconfirmed(workspace *w, const catalog *c, bool *found, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    for (size_t i = 0; i < c->sources->len; i++)
        request_head(&q, w, catalog_source(c, i)->number);
    TRY(redis_run(w->redis, &q, err));
    *found = false;
    for (size_t i = 0; i < c->sources->len; i++) {
        g_auto(source_progress) p = {0};
        unpack_head(&p, reply_str(redis_reply(&q, i)));
        *found |= p.batch > p.confirmed;
    }
    return TS_OK;
}

ts_status progress_is_overtaken(workspace *w, const source_progress *p, bool *overtaken, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    request_head(&q, w, p->source_number);
    TRY(redis_run(w->redis, &q, err));
    *overtaken = !str_equal(reply_str(redis_reply(&q, 0)), buffer_str(&p->stored));
    return TS_OK;
}

static ts_status read_fields(source_progress *p, const redisReply *pairs, ts_error *err)
{
    for (size_t i = 0; i + 1 < pairs->elements; i += 2)
        if (str_equal(reply_str(pairs->element[i]), STR("head")))
            unpack_head(p, reply_str(pairs->element[i + 1]));
    p->checkpoint = checkpoint_new(p->batch); /* a batch takes its number after its holders */
    for (size_t i = 0; i + 1 < pairs->elements; i += 2) {
        const str field = reply_str(pairs->element[i]);
        if (field.size && field.data[0] == 'e')
            TRY(checkpoint_load(p->checkpoint, (str){field.data + 1, field.size - 1},
                                reply_str(pairs->element[i + 1]), err));
    }
    return TS_OK;
}

ts_status progress_load(workspace *w, uint64_t source_number, source_progress *p, ts_error *err)
{
    bool is_stale = !p->checkpoint || p->source_number != source_number || p->has_changed ||
                    checkpoint_has_changes(p->checkpoint);
    if (!is_stale)
        TRY(progress_is_overtaken(w, p, &is_stale, err));
    if (!is_stale)
        return TS_OK;
    g_auto(redis_commands) q = {0};
    redis_command(&q, "HGETALL", source_key(w, source_number).text);
    TRY(redis_run(w->redis, &q, err));
    progress_free(p);
    p->source_number = source_number;
    const ts_status status = read_fields(p, redis_reply(&q, 0), err);
    if (status != TS_OK)
        progress_free(p);
    return status;
}

void progress_check(source_progress *p, const store_states *states)
{
    uint64_t doubted_from = p->batch > p->confirmed ? p->batch : UINT64_MAX, latest = 0;
    for (size_t i = 0; i < PARTITIONS; i++) {
        const uint64_t found = state_mark(&states->of[i], p->source_number);
        if (found < p->marks[i])
            doubted_from = MIN(doubted_from, found >> MARK_STEP_BITS);
        latest = MAX(latest, found >> MARK_STEP_BITS);
        p->marks[i] = found;
    }
    if (doubted_from != UINT64_MAX)
        checkpoint_doubt(p->checkpoint, doubted_from);
    if (latest > p->batch) { /* the ledger has gone back, and must not use its lost numbers again */
        checkpoint_forbid_resuming(p->checkpoint);
        while (checkpoint_take_number(p->checkpoint) < latest)
            continue;
    }
    p->has_changed |= doubted_from != UINT64_MAX || latest > p->batch;
}

ts_status progress_forget_erased(workspace *w, source_progress *p, ts_error *err)
{
    g_auto(arena) names = {0};
    g_autoptr(GArray) users = checkpoint_tail_users(p->checkpoint, &names);
    g_autofree int64_t *erased_us = g_new(int64_t, users->len + 1);
    TRY(erasures_find(w, (const str *)(void *)users->data, users->len, erased_us, err));
    for (size_t i = 0; i < users->len; i++) {
        if (erased_us[i] == NOT_ERASED)
            continue;
        const str user = g_array_index(users, str, i);
        g_auto(redis_commands) q = {0};
        partition_users_command(&q, "HEXISTS", w, partition_of(user), "users", &user, 1);
        TRY(redis_run(w->redis, &q, err));
        if (!redis_reply(&q, 0)->integer)
            checkpoint_forget_user(p->checkpoint, user);
    }
    return TS_OK;
}

static void pack_change(void *context, str key, str entry)
{
    buffer_add_varint(context, key.size + 1);
    buffer_add_byte(context, 'e');
    buffer_add_str(context, key);
    buffer_add_sized(context, entry);
}

void progress_pack_changes(source_progress *p, buffer *changes)
{
    p->has_changed = true;
    changes->size = 0;
    checkpoint_save(p->checkpoint, p->batch, pack_change, changes);
}

void progress_begin_batch(source_progress *p, buffer *changes)
{
    p->batch = checkpoint_take_number(p->checkpoint);
    progress_pack_changes(p, changes);
}

void progress_write(const workspace *w, const source_progress *p, str changes, redis_commands *q)
{
    const store_key key = source_key(w, p->source_number);
    for (cursor from = cursor_of(changes); cursor_left(&from);) {
        const str field = cursor_sized(&from), entry = cursor_sized(&from);
        redis_command(q, entry.size ? "HSET" : "HDEL", key.text);
        redis_arg(q, field);
        if (entry.size)
            redis_arg(q, entry);
    }
    g_auto(buffer) head = {0};
    pack_head(p, &head);
    redis_command(q, "HSET", key.text);
    redis_arg_text(q, "head");
    redis_arg(q, buffer_str(&head));
}

void progress_written(source_progress *p)
{
    p->stored.size = 0;
    pack_head(p, &p->stored);
    p->has_changed = false;
}
