#include "sync/ingest/pass.h"

typedef struct {
    pass *pass;
    const char *stage;
    partition_task task;
    void *context;
    unsigned first; /* processes that start at different partitions share them out */
    bool is_done[PARTITIONS];
    worker workers[PARALLEL_MAX_THREADS];
} running_pass;

/* A local store has no documents to keep current, so its readers compute what they need. */
static profiler *make_profiler(const pass *p)
{
    const definitions *d = p->stored->config->definitions;
    g_autofree bool *no_tags = g_new0(bool, d->tag_count + 1);
    return profiler_new_for(d, !p->stored->workspace->is_local ? NULL : p->rule ? p->rule->wanted : no_tags);
}

static ts_status visit(void *context, size_t thread, size_t item, ts_error *err)
{
    running_pass *r = context;
    loaded_store *ls = r->pass->stored;
    worker *w = &r->workers[thread];
    const unsigned partition = (unsigned)(r->first + item) % PARTITIONS;
    if (r->is_done[partition])
        return TS_OK;
    if (!ls->connections[thread])
        TRY(store_clone(ls->workspace->store, ls->workspace->observer, &ls->connections[thread], err));
    if (!w->record)
        *w = (worker){r->pass,
                      ls,
                      ls->connections[thread],
                      record_new(ls->root.catalog),
                      .profiler = make_profiler(r->pass),
                      .judge = r->pass->rule ? judge_new(r->pass->rule) : NULL};
    if (ls->config->definitions->alias_kinds && !w->tagless) {
        g_autofree bool *no_tags = g_new0(bool, ls->config->definitions->tag_count + 1);
        w->tagless = profiler_new_for(ls->config->definitions, no_tags);
        w->heard = w->judge ? heard_finder_new(r->pass->rule, w->judge) : NULL;
    }
    w->thread = thread;
    w->partition = partition;
    w->state = ls->states.of[partition];
    observer_progress(ls->workspace->observer, r->stage, item, PARTITIONS);
    TRY(r->task(w, r->context, err));
    r->is_done[partition] = true;
    return TS_OK;
}

static void end_worker(pass *p, worker *w)
{
    pass_counts_add(&p->counts, &w->counts);
    record_free(w->record);
    profiler_free(w->profiler);
    profiler_free(w->tagless);
    heard_finder_free(w->heard);
    judge_free(w->judge);
    spelling_memory_free(&w->met);
    spill_slice_free(&w->slice);
    store_step_free(&w->step);
    buffer_free(&w->document);
    buffer_free(&w->packed);
    g_free(w->changes.items);
    buffer_free(&w->mail);
    links_free(&w->links);
    division_free(&w->division);
    *w = (worker){0};
}

ts_status pass_run(pass *p, const char *stage, partition_task task, void *context, ts_error *err)
{
    running_pass r = {p, stage, task, context, .first = p->is_dry_run ? 0 : g_random_int() % PARTITIONS};
    for (const store_root *root = &p->stored->root;;) {
        const uint64_t revision = root->catalog->revision;
        for (size_t i = 0; p->batch && i < root->catalog->sources->len; i++)
            if (p->shares[i].batch_number)
                catalog_source(root->catalog, i)->first_new_dump = p->shares[i].first_new_dump;
        p->rule = suppress_rule_of_text(p->stored->config->definitions,
                                        p->suppress_text ? p->suppress_text : root->catalog->suppress,
                                        root->clock_us);
        const ts_status status = parallel_for(PARTITIONS, parallel_thread_count(), visit, &r, err);
        for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
            end_worker(p, &r.workers[i]);
        g_clear_pointer(&p->rule, suppress_rule_free);
        if (!atomic_exchange(&p->is_stale, false))
            return status;
        TRY(loaded_store_reload(p->stored, err));
        if (root->catalog->revision <= revision || root->catalog->is_settling)
            return error_set(err, TS_ERR_UNAVAILABLE,
                             "the store changed under this run; the next sync carries on");
    }
}

void pass_counts_add(pass_counts *sum, const pass_counts *more)
{
    sum->rows.new_rows += more->rows.new_rows;
    sum->rows.repeated_rows += more->rows.repeated_rows;
    sum->rows.replaced_rows += more->rows.replaced_rows;
    sum->rows.erased_rows += more->rows.erased_rows;
    sum->rows.excess_rows += more->rows.excess_rows;
    sum->users_computed += more->users_computed;
    sum->documents_changed += more->documents_changed;
    sum->users_rejected += more->users_rejected;
    sum->keys_dropped += more->keys_dropped;
    if (more->has_trimmed && (!sum->has_trimmed || more->trimmed_us > sum->trimmed_us))
        sum->trimmed_us = more->trimmed_us;
    sum->has_trimmed |= more->has_trimmed;
    sum->has_changed_erasures |= more->has_changed_erasures;
}
