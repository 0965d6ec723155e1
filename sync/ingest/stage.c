#include "sync/ingest/stage.h"

/* A batch that is dropped half applied has to be read again, so a stop lets one finish if that is quick. */
enum { STEP_MAX_ROWS = 150000, STOP_GRACE_US = 1500000 };

/* How much of the batch each partition has taken, which outlasts a reload of the catalog. */
typedef struct {
    struct {
        size_t slice, user;
    } next[PARTITIONS];
    int64_t began_us;
    const stage *stage;
} batch_position;

/* The users that this visit has already computed. */
typedef struct {
    bool is_needed;
    text_table users;
    arena names;
} visited;

static void visited_clear(visited *v)
{
    text_table_free(&v->users);
    arena_free(&v->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(visited, visited_clear)

static bool owes_sweep(const worker *w)
{
    return w->state.users && w->state.swept < w->stored->root.catalog->sweep;
}

static bool has_input(const worker *w)
{
    for (size_t i = 0; w->pass->batch && i < w->stored->config->definitions->source_count; i++)
        if (w->pass->shares[i].touches[w->partition])
            return true;
    return false;
}

static ts_status apply_slice(worker *w, batch_position *done, visited *seen, ts_error *err)
{
    g_auto(user_list) users = {0};
    for (size_t *first = &done->next[w->partition].user; *first < w->slice.count; *first += users.count) {
        const spill_group *groups = w->slice.groups + *first;
        const size_t most = MIN(state_page_size(&w->state), w->slice.count - *first);
        users.count = 0;
        for (size_t rows = 0; users.count < most && rows < STEP_MAX_ROWS;) {
            const spill_group *next = &groups[users.count];
            rows += next->count + next->more;
            *VECTOR_PUSH(&users) = next->user;
            if (seen->is_needed)
                text_table_add(&seen->users, arena_copy(&seen->names, next->user));
        }
        if (g_get_monotonic_time() - done->began_us > STOP_GRACE_US)
            TRY(observer_check(worker_observer(w), err));
        TRY(step_run(w, &(step){done->stage->kind, users.items, users.count, .arrivals = groups}, err));
    }
    return TS_OK;
}

static ts_status apply_input(worker *w, batch_position *done, visited *seen, ts_error *err)
{
    const spill *rows = done->stage->rows, *letters = done->stage->letters;
    for (size_t *slice = &done->next[w->partition].slice;
         *slice < spill_slice_count_both(rows, letters, w->partition); ++*slice) {
        TRY(spill_load_both(rows, letters, w->partition, *slice, USER_MAX_ROWS_A_RUN, &w->slice, err));
        TRY(apply_slice(w, done, seen, err));
        done->next[w->partition].user = 0;
    }
    return TS_OK;
}

static ts_status compute_unseen(worker *w, step s, user_list *users, visited *seen, ts_error *err)
{
    for (size_t i = 0; i < users->count; i++)
        if (text_table_find(&seen->users, users->items[i]) == TEXT_NONE)
            users->items[s.count++] = users->items[i];
    s.users = users->items;
    return step_run_all(w, &s, err);
}

static ts_status sweep(worker *w, visited *seen, ts_error *err)
{
    /* Shuts out processes with an older catalog, which could add a user after the list is taken. */
    if (w->state.revision < w->stored->root.catalog->revision)
        TRY(step_run(w, &(step){0}, err));
    g_auto(user_list) users = {0};
    TRY(store_list(w->store, w->partition, SET_USERS, &users, err));
    return compute_unseen(w, (step){.ends_sweep = true, .ends_due = true}, &users, seen, err);
}

static ts_status compute_due(worker *w, visited *seen, ts_error *err)
{
    g_auto(user_list) users = {0};
    TRY(store_list_due(w->store, w->partition, w->stored->root.clock_us, &users, err));
    return compute_unseen(w, (step){.ends_due = true}, &users, seen, err);
}

static ts_status compute_partition(worker *w, void *context, ts_error *err)
{
    batch_position *done = context;
    g_auto(visited)
        seen = {.is_needed = done->stage->computes_rest && (w->pass->is_dry_run || owes_sweep(w))};
    if (has_input(w) || spill_slice_count(done->stage->letters, w->partition))
        TRY(apply_input(w, done, &seen, err));
    if (!done->stage->computes_rest)
        return TS_OK;
    if (w->pass->batch && observer_check(worker_observer(w), &(ts_error){0}) != TS_OK)
        return TS_OK; /* the rest of the batch comes first */
    /* Another process may have got there since the pass began. */
    if (owes_sweep(w) && !w->pass->is_dry_run)
        TRY(state_load(w->store, w->partition, &w->state, err));
    if (owes_sweep(w))
        return sweep(w, &seen, err);
    return w->state.next_due_us <= w->stored->root.clock_us ? compute_due(w, &seen, err) : TS_OK;
}

ts_status stage_run(pass *p, const stage *s, ts_error *err)
{
    batch_position done = {.began_us = g_get_monotonic_time(), .stage = s};
    return pass_run(p, s->name, compute_partition, &done, err);
}
