#include "sync/pipeline/compute.h"

#include "sync/pipeline/step.h"
#include "sync/store/records.h"

/* A batch that is dropped half applied has to be read again, so a stop lets one finish if that is quick. */
enum { STEP_MAX_ROWS = 150000, STOP_GRACE_US = 1500000 };

/* How much of the batch each partition has taken, which outlasts a reload of the catalog. */
typedef struct {
    struct {
        size_t slice, user;
    } next[PARTITIONS];
    int64_t began_us;
} progress;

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
    return w->state.users && w->state.swept < w->pipeline->meta.catalog->sweep;
}

static bool has_input(const worker *w)
{
    const pipeline *p = w->pipeline;
    for (size_t i = 0; p->batch && i < p->config->definitions->source_count; i++)
        if (p->shares[i].touches[w->partition])
            return true;
    return false;
}

static ts_status apply_slice(worker *w, progress *done, visited *seen, ts_error *err)
{
    g_auto(user_list) users = {0};
    for (size_t *first = &done->next[w->partition].user; *first < w->slice.count; *first += users.count) {
        const spill_group *groups = w->slice.groups + *first;
        const size_t most = MIN(state_page_size(&w->state), w->slice.count - *first);
        users.count = 0;
        for (size_t rows = 0; users.count < most && rows < STEP_MAX_ROWS;) {
            const spill_group *next = &groups[users.count];
            rows += next->count;
            *VECTOR_PUSH(&users) = next->user;
            if (seen->is_needed)
                text_table_add(&seen->users, arena_copy(&seen->names, next->user));
        }
        if (g_get_monotonic_time() - done->began_us > STOP_GRACE_US)
            TRY(observer_check(w->workspace->observer, err));
        TRY(step_run(w, &(step){.users = users.items, .count = users.count, .arrivals = groups}, err));
    }
    return TS_OK;
}

static ts_status apply_input(worker *w, progress *done, visited *seen, ts_error *err)
{
    const spill *rows = batch_rows(w->pipeline->batch);
    for (size_t *slice = &done->next[w->partition].slice; *slice < spill_slice_count(rows, w->partition);
         ++*slice) {
        TRY(spill_load(rows, w->partition, *slice, USER_MAX_ROWS_A_RUN, &w->slice, err));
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
    if (w->state.revision < w->pipeline->meta.catalog->revision)
        TRY(step_run(w, &(step){0}, err));
    g_auto(redis_commands) replies = {0};
    g_auto(user_list) users = {0};
    TRY(records_list_users(w->workspace, w->partition, "users", &replies, &users, err));
    return compute_unseen(w, (step){.ends_sweep = true, .ends_due = true}, &users, seen, err);
}

static ts_status compute_due(worker *w, visited *seen, ts_error *err)
{
    g_auto(redis_commands) replies = {0};
    g_auto(user_list) users = {0};
    TRY(due_list(w->workspace, w->partition, w->pipeline->meta.clock_us, &replies, &users, err));
    return compute_unseen(w, (step){.ends_due = true}, &users, seen, err);
}

static ts_status compute_partition(worker *w, void *context, ts_error *err)
{
    g_auto(visited) seen = {.is_needed = w->pipeline->is_dry_run || owes_sweep(w)};
    progress *done = context;
    if (has_input(w))
        TRY(apply_input(w, done, &seen, err));
    if (w->pipeline->batch && observer_check(w->workspace->observer, &(ts_error){0}) != TS_OK)
        return TS_OK; /* the rest of the batch comes first */
    /* Another process may have got there since the tour began. */
    if (owes_sweep(w) && !w->pipeline->is_dry_run)
        TRY(state_load(w->workspace, w->partition, &w->state, err));
    if (owes_sweep(w))
        return sweep(w, &seen, err);
    return w->state.next_due_us <= w->pipeline->meta.clock_us ? compute_due(w, &seen, err) : TS_OK;
}

ts_status compute_all(pipeline *p, ts_error *err)
{
    progress done = {.began_us = g_get_monotonic_time()};
    return pipeline_each_partition(p, "computing", compute_partition, &done, err);
}

ts_status compute_what_is_owed(pipeline *p, ts_error *err)
{
    TRY(observer_check(p->workspace->observer, err));
    TRY(pipeline_reload(p, err));
    const partition_state *all = &p->states.total;
    const bool is_owed = all->swept < p->meta.catalog->sweep || all->next_due_us <= p->meta.clock_us;
    if (!is_owed || p->meta.catalog->is_settling)
        return TS_OK;
    pipeline_plan_trimming(p);
    TRY(meta_raise(p->workspace, &p->meta, NOTE_TRIMMED, p->trim_until_us, err));
    return compute_all(p, err);
}
