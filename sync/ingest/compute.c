#include "sync/ingest/compute.h"

#include "sync/ingest/step.h"
#include "sync/store/store.h"
#include "sync/workspace/spelling_notes.h"

/* A batch that is dropped half applied has to be read again, so a stop lets one finish if that is quick. */
enum { STEP_MAX_ROWS = 150000, STOP_GRACE_US = 1500000 };

/* How much of the batch each partition has taken, which outlasts a reload of the catalog. */
typedef struct {
    struct {
        size_t slice, user;
    } next[PARTITIONS];
    int64_t began_us;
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
            rows += next->count;
            *VECTOR_PUSH(&users) = next->user;
            if (seen->is_needed)
                text_table_add(&seen->users, arena_copy(&seen->names, next->user));
        }
        if (g_get_monotonic_time() - done->began_us > STOP_GRACE_US)
            TRY(observer_check(worker_observer(w), err));
        TRY(step_run(w, &(step){.users = users.items, .count = users.count, .arrivals = groups}, err));
    }
    return TS_OK;
}

static ts_status apply_input(worker *w, batch_position *done, visited *seen, ts_error *err)
{
    const spill *rows = batch_rows(w->pass->batch);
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
    g_auto(visited) seen = {.is_needed = w->pass->is_dry_run || owes_sweep(w)};
    batch_position *done = context;
    if (has_input(w))
        TRY(apply_input(w, done, &seen, err));
    if (w->pass->batch && observer_check(worker_observer(w), &(ts_error){0}) != TS_OK)
        return TS_OK; /* the rest of the batch comes first */
    /* Another process may have got there since the pass began. */
    if (owes_sweep(w) && !w->pass->is_dry_run)
        TRY(state_load(w->store, w->partition, &w->state, err));
    if (owes_sweep(w))
        return sweep(w, &seen, err);
    return w->state.next_due_us <= w->stored->root.clock_us ? compute_due(w, &seen, err) : TS_OK;
}

void compute_watch_names(loaded_store *ls)
{
    const definitions *d = ls->config->definitions;
    g_autoptr(suppress_rule) rule = suppress_rule_of_text(d, ls->root.catalog->suppress, ls->root.clock_us);
    spelling_free(ls->names);
    ls->names = spelling_of_root(&ls->root, d, rule);
}

ts_status compute_all(pass *p, ts_error *err)
{
    loaded_store *ls = p->stored;
    /* Trimming never runs ahead of the wall clock, so a clock in the future destroys nothing. */
    p->trims = ls->config->definitions->keep_us > 0;
    p->trim_until_us = MIN(ls->root.clock_us, root_now_us(&ls->root)) - ls->config->definitions->keep_us;
    if (p->trims && !p->is_dry_run)
        TRY(record_number(ls, ON_TRIM_PLANNED, p->trim_until_us, err));
    compute_watch_names(ls);
    batch_position done = {.began_us = g_get_monotonic_time()};
    TRY(pass_run(p, "computing", compute_partition, &done, err));
    const bool owes_engine = p->counts.has_changed_erasures && !p->is_dry_run;
    return owes_engine ? record_number(ls, ON_ERASURES_UNSAVED, root_now_us(&ls->root), err) : TS_OK;
}

ts_status compute_what_is_owed(pass *p, ts_error *err)
{
    loaded_store *ls = p->stored;
    TRY(observer_check(ls->workspace->observer, err));
    TRY(loaded_store_reload(ls, err));
    return states_owe_work(&ls->states, &ls->root) && !ls->root.catalog->is_settling ? compute_all(p, err)
                                                                                     : TS_OK;
}
