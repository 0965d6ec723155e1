#include "sync/ingest/progress.h"

#include "mapping/timeline/record.h"
#include "sync/store/store.h"

void progress_free(source_progress *p)
{
    checkpoint_free(p->checkpoint);

    *p = (source_progress){0};
}

void progress_start(source_progress *p)
{
    progress_free(p);
    p->checkpoint = checkpoint_new(0);
}

ts_status progress_is_overtaken(store *s, const source_progress *p, bool *overtaken, ts_error *err)
{
    source_head found;
    TRY(store_load_source(s, p->source_number, &found, NULL, NULL, err));
    *overtaken = memcmp(&found, &p->stored, sizeof found) != 0;
    return TS_OK;
}

static ts_status load_entry(void *context, str key, str entry, ts_error *err)
{
    source_progress *p = context;
    if (!p->checkpoint)
        p->checkpoint = checkpoint_new(p->head.batch); /* a batch takes its number after its holders */
    return checkpoint_load(p->checkpoint, key, entry, err);
}

ts_status progress_load(store *s, uint64_t source_number, source_progress *p, ts_error *err)
{
    bool is_stale = !p->checkpoint || p->source_number != source_number || p->has_changed ||
                    checkpoint_has_changes(p->checkpoint);
    if (!is_stale)
        TRY(progress_is_overtaken(s, p, &is_stale, err));
    if (!is_stale)
        return TS_OK;
    progress_free(p);
    p->source_number = source_number;
    const ts_status status = store_load_source(s, source_number, &p->head, load_entry, p, err);
    p->stored = p->head;
    if (status != TS_OK)
        progress_free(p);
    else if (!p->checkpoint)
        p->checkpoint = checkpoint_new(p->head.batch);
    return status;
}

void progress_check(source_progress *p, const store_states *states)
{
    uint64_t doubted_from = p->head.batch > p->head.confirmed ? p->head.batch : UINT64_MAX, latest = 0;
    p->has_lost_writes = false;
    for (size_t i = 0; i < PARTITIONS; i++) {
        const uint64_t found = state_mark(&states->of[i], p->source_number);
        p->has_lost_writes |= found < p->head.marks[i];
        if (found < p->head.marks[i])
            doubted_from = MIN(doubted_from, found >> MARK_STEP_BITS);
        latest = MAX(latest, found >> MARK_STEP_BITS);
        p->head.marks[i] = found;
    }
    if (doubted_from != UINT64_MAX)
        checkpoint_doubt(p->checkpoint, doubted_from);
    if (latest > p->head.batch) { /* the ledger has gone back, and must not use its lost numbers again */
        checkpoint_forbid_resuming(p->checkpoint);
        while (checkpoint_take_number(p->checkpoint) < latest)
            continue;
    }
    p->has_changed |= doubted_from != UINT64_MAX || latest > p->head.batch;
}

ts_status progress_forget_erased(store *s, const definitions *d, source_progress *p, ts_error *err)
{
    g_auto(arena) names = {0};
    g_autoptr(GArray) users = checkpoint_tail_users(p->checkpoint, &names);
    g_autofree bool *is_erased = g_new(bool, users->len + 1);
    TRY(erasures_touch(s, d->alias_kinds, (const str *)(void *)users->data, users->len, is_erased, err));
    for (size_t i = 0; i < users->len; i++) {
        if (!is_erased[i])
            continue;
        const str user = g_array_index(users, str, i);
        bool is_back = false;
        TRY(store_has_users(s, &user, 1, false, &is_back, err));
        if (!is_back)
            checkpoint_forget_user(p->checkpoint, user);
    }
    return TS_OK;
}

static void pack_change(void *context, str key, str entry)
{
    buffer_add_sized(context, key);
    buffer_add_sized(context, entry);
}

void progress_pack_changes(source_progress *p, buffer *changes)
{
    p->has_changed = true;
    changes->size = 0;
    checkpoint_save(p->checkpoint, p->head.batch, pack_change, changes);
}

void progress_begin_batch(source_progress *p, buffer *changes)
{
    p->head.batch = checkpoint_take_number(p->checkpoint);
    progress_pack_changes(p, changes);
}

void progress_write(const source_progress *p, str changes, operations *along)
{
    root_add_source(along, p->source_number, &p->head, changes);
}

void progress_written(source_progress *p)
{
    p->stored = p->head;
    p->has_changed = false;
}
