#include "sync/store/view.h"

#include <pthread.h>
#include <sys/resource.h>

#include "mapping/timeline/record.h"
#include "sync/parallel.h"
#include "sync/store/backlog.h"
#include "sync/store/meta.h"
#include "sync/store/ownership.h"
#include "sync/store/progress.h"
#include "sync/store/records.h"

enum { USERS_A_TRIP = 1024, HEAVY_RECORD_BYTES = 64 << 10, OLD_CLOCK_HOURS = 26, INDEX_TRUSTED_US = 1000000 };

/* Holds one user's profile until it computes the next. */
typedef struct {
    record *record;
    profiler *profiler;
    const char *packed; /* what it holds, in the current replies; or NULL */
    timeline *timeline;
    profile profile;
} desk;

static void desk_clear(desk *d)
{
    record_free(d->record);
    profiler_free(d->profiler);
    *d = (desk){0};
}

struct store_view_state {
    meta meta;
    desk usual, heavy; /* a bot comes up again and again in business rows, and is worth computing once */
    text_table asked;  /* the distinct users of a round trip */
    redis_commands commands;
    bool is_index_whole;
    int64_t index_trusted_until_us; /* monotonic */
};

static void take_times(store_view *v)
{
    g_clear_pointer(&v->also_suppressed, g_ptr_array_unref);
    v->clock_us = v->state->meta.clock_us;
    v->trimmed_until_us = meta_number(&v->state->meta, NOTE_TRIMMED, INT64_MIN);
}

/* On failure the view stays as it was. */
static ts_status load(store_view *v, ts_error *err)
{
    g_auto(meta) loaded = {0};
    g_autoptr(config) stored = NULL;
    TRY(meta_load(v->workspace, &loaded, err));
    TRY(meta_require_catalog(v->workspace, &loaded, err));
    TRY(config_with_definitions(v->workspace->config, loaded.catalog->definitions, &stored, err));
    TRY(catalog_adopt(loaded.catalog, stored->definitions, err));

    struct store_view_state *state = v->state;
    desk_clear(&state->usual);
    desk_clear(&state->heavy);
    meta_free(&state->meta);
    config_free(v->config);
    state->meta = loaded;
    state->index_trusted_until_us = 0;
    loaded = (meta){0};
    v->config = g_steal_pointer(&stored);

    take_times(v);
    return TS_OK;
}

ts_status store_view_open(workspace *w, store_view **out, ts_error *err)
{
    g_autoptr(store_view) v = g_new0(store_view, 1);
    v->workspace = w;
    v->state = g_new0(struct store_view_state, 1);
    *out = NULL;
    TRY(load(v, err));
    *out = g_steal_pointer(&v);
    return TS_OK;
}

void store_view_free(store_view *v)
{
    if (!v)
        return;
    desk_clear(&v->state->usual);
    desk_clear(&v->state->heavy);
    g_clear_pointer(&v->also_suppressed, g_ptr_array_unref);
    text_table_free(&v->state->asked);
    redis_commands_free(&v->state->commands);
    meta_free(&v->state->meta);
    config_free(v->config);
    g_free(v->state);
    g_free(v);
}

/* Runs the view's commands with a look at the store's root after them, and catches up with it. */
static ts_status run_and_refresh(store_view *v, ts_error *err)
{
    const size_t peek = meta_peek(v->workspace, &v->state->commands);
    TRY(redis_run(v->workspace->redis, &v->state->commands, err));
    if (!meta_catch_up(&v->state->meta, redis_reply(&v->state->commands, peek)))
        return load(v, err);
    take_times(v);
    return TS_OK;
}

ts_status store_view_refresh(store_view *v, ts_error *err)
{
    redis_commands_clear(&v->state->commands);
    return run_and_refresh(v, err);
}

static desk *open_desk(store_view *v, desk *d)
{
    if (!d->record)
        *d = (desk){.record = record_new(v->state->meta.catalog),
                    .profiler = profiler_new(v->config->definitions)};
    return d;
}

const meta *store_view_meta(const store_view *v)
{
    return &v->state->meta;
}

profiler *store_view_profiler(store_view *v)
{
    return open_desk(v, &v->state->usual)->profiler;
}

static ts_status visit_profile(store_view *v, str user, str packed, size_t position, profile_visitor visit,
                               void *context, ts_error *err)
{
    const bool is_heavy = packed.size > HEAVY_RECORD_BYTES;
    desk *d = open_desk(v, is_heavy ? &v->state->heavy : &v->state->usual);
    if (!is_heavy || d->packed != packed.data) {
        TRY(record_load(d->record, user, packed, err));
        d->timeline = record_timeline(d->record);
        profile_compute(d->profiler, d->timeline, v->clock_us, &d->profile);
        d->packed = packed.data;
    }
    const bool exists = d->profile.exists;
    return visit(context, position, exists ? d->timeline : NULL, exists ? &d->profile : NULL, err);
}

ts_status store_view_get(store_view *v, const str *users, size_t count, profile_visitor visit, void *context,
                         ts_error *err)
{
    redis_commands *q = &v->state->commands;
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        redis_commands_clear(q);
        text_table *asked = &v->state->asked;
        text_table_clear(asked);
        for (size_t i = first; i < end; i++)
            text_table_add(asked, users[i]);
        for (const str *user = asked->texts; user < asked->texts + asked->count; user++)
            partition_users_command(q, "HGET", v->workspace, partition_of(*user), "users", user, 1);
        TRY(count == 1 ? run_and_refresh(v, err) : redis_run(v->workspace->redis, q, err));
        v->state->heavy.packed = NULL;
        for (size_t i = first; i < end; i++)
            TRY(visit_profile(v, users[i], reply_str(redis_reply(q, text_table_find(asked, users[i]))), i,
                              visit, context, err));
    }
    return TS_OK;
}

typedef struct scan scan;

typedef struct {
    const scan *shared;
    size_t thread;
    workspace *workspace;
    record *record;
} scanner;

struct scan {
    store_view *view;
    const bool *slots;
    timeline_visitor visit;
    void *context;
    pthread_t caller;
    store_states states;
    scanner scanners[PARALLEL_MAX_THREADS];
};

static ts_status visit_record(void *context, str user, str packed, const partition_state *state,
                              ts_error *err)
{
    (void)state;
    const scanner *s = context;
    if (!s->shared->visit || !packed.size)
        return TS_OK;
    TRY(record_load(s->record, user, packed, err));
    return s->shared->visit(s->shared->context, s->thread, record_timeline(s->record), err);
}

/* A scan waits whenever Redis does, so its extra threads give way to a Redis on this machine, and to
 * look-ups. On Linux this is the thread's own priority. */
static void give_way(const scan *shared)
{
    enum { NICENESS = 10 };
    if (!pthread_equal(pthread_self(), shared->caller))
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
}

static ts_status scan_partition(void *context, size_t thread, size_t partition, ts_error *err)
{
    scan *shared = context;
    const workspace *parent = shared->view->workspace;
    scanner *s = &shared->scanners[thread];
    if (!s->workspace) {
        give_way(shared);
        *s = (scanner){shared, thread, NULL, record_new(shared->view->state->meta.catalog)};
        s->record->wanted_slots = shared->slots;
        TRY(workspace_clone(parent, parent->observer, &s->workspace, err));
    }
    observer_progress(parent->observer, "reading timelines", partition, PARTITIONS);
    return records_scan(s->workspace, (unsigned)partition, &shared->states.of[partition], visit_record, s,
                        err);
}

ts_status store_view_scan(store_view *v, const bool *slots, timeline_visitor visit, void *context,
                          ts_error *err)
{
    scan shared = {.view = v, .slots = slots, .visit = visit, .context = context, .caller = pthread_self()};
    const size_t threads = 3 * parallel_thread_count(); /* so that Redis always has a request waiting */
    ts_status status = states_load(v->workspace, &shared.states, err);
    if (status == TS_OK)
        status = parallel_for(PARTITIONS, threads, scan_partition, &shared, err);
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++) {
        workspace_free(shared.scanners[i].workspace);
        record_free(shared.scanners[i].record);
    }
    states_free(&shared.states);
    return status;
}

void store_view_note_if_old(const store_view *v)
{
    if (meta_now_us(&v->state->meta) - v->clock_us > OLD_CLOCK_HOURS * HOUR_US)
        observer_note(v->workspace->observer,
                      "the tags are old: they are as of %s, the clock of the last sync",
                      time_text_of(v->clock_us, v->config->definitions->zone).text);
}

static ts_status is_behind(store_view *v, backlog *waiting, bool *behind, ts_error *err)
{
    const meta *m = &v->state->meta;
    g_auto(store_states) states = {0};
    TRY(states_load(v->workspace, &states, err));
    TRY(backlog_measure(v->workspace, waiting, err));
    TRY(progress_any_unconfirmed(v->workspace, m->catalog, behind, err));
    *behind |= waiting->pending || waiting->parked || states.total.swept < m->catalog->sweep ||
               states.total.next_due_us <= m->clock_us || m->catalog->is_settling;
    return TS_OK;
}

/* A server asks for every request, so an index that is in order stays trusted for a moment. */
static ts_status check_index(store_view *v, ts_error *err)
{
    index_info index;
    backlog waiting;
    bool behind = false;
    if (g_get_monotonic_time() < v->state->index_trusted_until_us)
        return TS_OK;
    TRY(is_behind(v, &waiting, &behind, err));
    TRY(index_find(v->workspace->engine, &index, err));
    TRY(ownership_check(v->workspace, &v->state->meta, &index, err));
    TRY(ownership_require_index(v->workspace, &index, err));

    v->state->is_index_whole =
        ownership_is_filled(&v->state->meta, &index) && ownership_has_definitions(&v->state->meta);
    behind |= !v->state->is_index_whole || !ownership_is_current(&v->state->meta, &index);
    if (!behind)
        v->state->index_trusted_until_us = g_get_monotonic_time() + INDEX_TRUSTED_US;
    else if (waiting.pending || waiting.parked)
        observer_note(v->workspace->observer,
                      "the index is behind the store: %" G_GUINT64_FORMAT
                      " documents are pending and %" G_GUINT64_FORMAT " parked; see tagsync status",
                      waiting.pending, waiting.parked);
    else
        observer_note(v->workspace->observer,
                      "the index is behind the store: a sync has not finished; run tagsync sync");
    return TS_OK;
}

ts_status store_view_check_index(store_view *v, ts_error *err)
{
    const meta *m = &v->state->meta;
    const observer *o = v->workspace->observer;
    TRY(check_index(v, err));
    if (*meta_note(m, NOTE_LAST_ERROR))
        observer_note(o, "the last sync failed: %s", meta_note(m, NOTE_LAST_ERROR));
    store_view_note_if_old(v);
    return TS_OK;
}

ts_status store_view_require_index(store_view *v, ts_error *err)
{
    TRY(store_view_check_index(v, err));
    if (v->state->is_index_whole)
        return TS_OK;
    error_describe(err, TS_ERR_UNAVAILABLE, "the index is too far behind the store to give a true list");
    error_cause(err, "it is being refilled, or does not have the latest definitions yet");
    error_hint(err, "wait for the sync to finish, or run tagsync sync");
    return TS_ERR_UNAVAILABLE;
}
