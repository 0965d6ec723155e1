#include "sync/pipeline/pipeline.h"

pipeline *pipeline_new(workspace *w)
{
    pipeline *p = g_new0(pipeline, 1);
    p->workspace = w;
    p->trim_until_us = INT64_MIN;
    pipeline_take_tally(p);
    return p;
}

void pipeline_free(pipeline *p)
{
    if (!p)
        return;
    for (worker *w = p->workers; w < p->workers + PARALLEL_MAX_THREADS; w++) {
        workspace_free(w->workspace);
        spill_slice_free(&w->slice);
        redis_commands_free(&w->reads);
        redis_commands_free(&w->erasure_reads);
        redis_commands_free(&w->writes);
        due_edit_free(&w->due);
        buffer_free(&w->document);
        buffer_free(&w->packed);
        buffer_free(&w->filed);
    }
    states_free(&p->states);
    meta_free(&p->meta);
    config_free(p->config);
    g_free(p);
}

ts_status pipeline_define(pipeline *p, const char *text, ts_error *err)
{
    g_clear_pointer(&p->config, config_free);
    return config_with_definitions(p->workspace->config, text, &p->config, err);
}

/* In this order, a state is never ahead of the catalog unless the root has gone back in time. */
ts_status pipeline_load(pipeline *p, ts_error *err)
{
    TRY(states_load(p->workspace, &p->states, err));
    return meta_load(p->workspace, &p->meta, err);
}

ts_status pipeline_refuse_superseded(pipeline *p, ts_error *err)
{
    p->is_superseded = true;
    error_describe(err, TS_ERR_REFUSED,
                   "another tagsync has changed the definitions of \"%s\" or reset it, so this one stops",
                   p->config->name);
    error_hint(err, "start it again with the current tagsync.yaml");
    return TS_ERR_REFUSED;
}

static ts_status bind_catalog(pipeline *p, ts_error *err)
{
    catalog *c = p->meta.catalog;
    if (!c || !g_str_equal(c->definitions, p->config->definitions->text))
        return pipeline_refuse_superseded(p, err);
    TRY(catalog_adopt(c, p->config->definitions, err));
    for (size_t i = 0; p->batch && i < c->sources->len; i++)
        if (p->shares[i].batch_number)
            catalog_source(c, i)->first_new_dump = p->shares[i].first_new_dump;
    return TS_OK;
}

ts_status pipeline_reload(pipeline *p, ts_error *err)
{
    TRY(pipeline_load(p, err));
    return bind_catalog(p, err);
}

void pipeline_plan_trimming(pipeline *p)
{
    const int64_t keep_us = p->config->definitions->keep_us;
    p->trim_until_us = keep_us ? MIN(p->meta.clock_us, meta_now_us(&p->meta)) - keep_us : INT64_MIN;
}

ts_status pipeline_open_stored(pipeline *p, ts_error *err)
{
    TRY(pipeline_load(p, err));
    TRY(meta_require_catalog(p->workspace, &p->meta, err));
    TRY(pipeline_define(p, p->meta.catalog->definitions, err));
    return bind_catalog(p, err);
}

ts_status pipeline_edit_catalog(pipeline *p,
                                ts_status (*edit)(void *context, redis_commands *along, ts_error *err),
                                void *context, ts_error *err)
{
    for (bool committed = false; !committed;) {
        g_auto(redis_commands) along = {0};
        TRY(pipeline_reload(p, err));
        TRY(edit(context, &along, err));
        TRY(meta_commit(p->workspace, &p->meta, &along, false, &committed, err));
    }
    return TS_OK;
}

typedef struct {
    pipeline *pipeline;
    const char *stage;
    partition_task task;
    void *context;
    unsigned first; /* processes that start at different partitions share them out */
    bool is_done[PARTITIONS];
} tour;

static ts_status visit(void *context, size_t thread, size_t item, ts_error *err)
{
    tour *t = context;
    pipeline *p = t->pipeline;
    worker *w = &p->workers[thread];
    w->partition = (unsigned)(t->first + item) % PARTITIONS;
    if (t->is_done[w->partition])
        return TS_OK;
    if (!w->workspace)
        TRY(workspace_clone(p->workspace, p->workspace->observer, &w->workspace, err));
    if (!w->record) {
        w->pipeline = p;
        w->record = record_new(p->meta.catalog);
        w->profiler = profiler_new(p->config->definitions);
    }
    w->state = p->states.of[w->partition];
    observer_progress(p->workspace->observer, t->stage, item, PARTITIONS);
    TRY(t->task(w, t->context, err));
    t->is_done[w->partition] = true;
    return TS_OK;
}

ts_status pipeline_each_partition(pipeline *p, const char *stage, partition_task task, void *context,
                                  ts_error *err)
{
    tour t = {p, stage, task, context, p->is_dry_run ? 0 : g_random_int() % PARTITIONS, {0}};
    for (;;) {
        const uint64_t revision = p->meta.catalog->revision;
        const ts_status status = parallel_for(PARTITIONS, parallel_thread_count(), visit, &t, err);
        for (worker *w = p->workers; w < p->workers + PARALLEL_MAX_THREADS; w++) {
            g_clear_pointer(&w->record, record_free);
            g_clear_pointer(&w->profiler, profiler_free);
        }
        if (!atomic_exchange(&p->is_stale, false))
            return status;
        TRY(pipeline_reload(p, err));
        if (p->meta.catalog->revision <= revision || p->meta.catalog->is_settling)
            return error_set(err, TS_ERR_UNAVAILABLE,
                             "the store changed under this run; the next sync carries on");
    }
}

void tally_add(tally *sum, const tally *more)
{
    sum->rows.new_rows += more->rows.new_rows;
    sum->rows.repeated_rows += more->rows.repeated_rows;
    sum->rows.erased_rows += more->rows.erased_rows;
    sum->rows.excess_rows += more->rows.excess_rows;
    sum->users_computed += more->users_computed;
    sum->documents_changed += more->documents_changed;
    sum->users_rejected += more->users_rejected;
    sum->keys_dropped += more->keys_dropped;
    sum->trimmed_us = MAX(sum->trimmed_us, more->trimmed_us);
}

tally pipeline_take_tally(pipeline *p)
{
    tally sum = {.trimmed_us = INT64_MIN};
    for (worker *w = p->workers; w < p->workers + PARALLEL_MAX_THREADS; w++) {
        tally_add(&sum, &w->tally);
        w->tally = (tally){.trimmed_us = INT64_MIN};
    }
    return sum;
}
