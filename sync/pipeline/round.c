#include "sync/pipeline/round.h"

#include "sync/pipeline/compute.h"
#include "sync/pipeline/past.h"
#include "sync/pipeline/summary.h"
#include "sync/store/backlog.h"
#include "sync/store/ownership.h"

static ts_status choose_sources(runner *r, ts_error *err)
{
    const sync_options *options = r->options;
    const source_config *only = NULL;
    if (options->source || options->paths || options->body)
        TRY(definitions_find_source(r->pipeline->config->definitions, options->source, &only, err));
    for (ingest_source *s = r->ingest->sources; s->config; s++)
        s->is_wanted = !only || s->config == only;
    return TS_OK;
}

ts_status runner_open(runner *r, workspace *w, const sync_options *options, ts_error *err)
{
    pipeline *p = pipeline_new(w);
    *r = (runner){.pipeline = p, .link.pipeline = p, .options = options};
    p->is_dry_run = options->is_dry_run;
    /* A request comes to a server that may have been running for long, and must not bring old definitions
     * back. */
    if (options->body)
        TRY(meta_load(w, &p->meta, err));
    TRY(pipeline_define(p, p->meta.catalog ? p->meta.catalog->definitions : w->config->definitions->text,
                        err));
    r->has_defined = p->meta.catalog != NULL;
    r->ingest = ingest_new(p, options);
    return choose_sources(r, err);
}

void runner_clear(runner *r)
{
    if (!r->pipeline)
        return;
    link_clear(&r->link);
    ingest_free(r->ingest);
    pipeline_free(r->pipeline);
}

static ts_status check_servers(runner *r, round_plan plan, ts_error *err)
{
    pipeline *p = r->pipeline;
    redis_health health;
    TRY(redis_check_safe(p->workspace->redis, &health, err));
    if (!p->is_dry_run && !plan.skips_engine)
        TRY(link_find(&r->link, err));
    TRY(meta_load(p->workspace, &p->meta, err));
    TRY(ownership_check(p->workspace, &p->meta, &r->link.index, err));
    const catalog *c = p->meta.catalog;
    if (r->has_defined && (!c || !g_str_equal(c->definitions, p->config->definitions->text)))
        return pipeline_refuse_superseded(p, err);
    return TS_OK;
}

static void note_inputs(runner *r)
{
    for (const ingest_source *s = r->ingest->sources; s->config; s++) {
        if (!r->pipeline->shares[s->config->index].batch_number)
            continue;
        g_autoptr(GPtrArray) names = checkpoint_just_read(s->progress.checkpoint);
        for (size_t i = 0; i < names->len; i++)
            link_note_input(&r->link, g_ptr_array_index(names, i));
    }
}

/* The note of what `keep` has dropped is raised first, in case the run dies, and made exact afterwards. */
static ts_status apply(runner *r, round_plan plan, ts_error *err)
{
    pipeline *p = r->pipeline;
    TRY(ingest_note_gaps(r->ingest, false, err));
    if (!p->is_dry_run) {
        TRY(link_open(&r->link, plan.delivery.audits, err));
        TRY(meta_raise(p->workspace, &p->meta, NOTE_TRIMMED, p->trim_until_us, err));
    }
    TRY(compute_all(p, err));
    TRY(ingest_confirm(r->ingest, err));
    note_inputs(r);
    return ingest_note_gaps(r->ingest, true, err);
}

static ts_status settle_trimming(runner *r, int64_t trimmed_us, ts_error *err)
{
    pipeline *p = r->pipeline;
    bool is_alone = !p->is_dry_run && p->trim_until_us != INT64_MIN;
    for (const ingest_source *s = r->ingest->sources; s->config; s++)
        is_alone &= s->is_held;
    trimmed_us = MAX(trimmed_us, r->ingest->trimmed_before_us);
    if (!is_alone || meta_number(&p->meta, NOTE_TRIMMED, INT64_MIN) != p->trim_until_us)
        return TS_OK;
    return meta_set_number(p->workspace, &p->meta, NOTE_TRIMMED, trimmed_us, err);
}

static ts_status store(runner *r, round_plan plan, sync_summary *summary, bool *is_recorded, ts_error *err)
{
    pipeline *p = r->pipeline;
    ts_status status = ingest_read(r->ingest, plan.waits_for_sources, err);
    /* A first run that could read nothing leaves no trace, so that its mistake is as easy to mend as it
     * looks. */
    if (status == TS_OK && !p->meta.catalog && r->ingest->failure.status != TS_OK &&
        !r->ingest->totals.rows_added)
        status = (*err = r->ingest->failure).status;
    if (status == TS_OK)
        status = ingest_record(r->ingest, err);
    *is_recorded = status == TS_OK;
    r->has_defined |= *is_recorded;
    if (status == TS_OK)
        status = apply(r, plan, err);
    else if (p->meta.catalog) /* the first failure matters more than this one would */
        (void)ingest_note_failures(r->ingest, &(ts_error){0});
    summary->is_stored = status == TS_OK && r->ingest->failure.status == TS_OK;
    ingest_end(r->ingest);
    /* A snapshot is now complete, or another process moved the clock. */
    if (status == TS_OK && !p->is_dry_run)
        status = compute_what_is_owed(p, err);
    const tally counted = pipeline_take_tally(p);
    summary_add(summary, &r->ingest->totals, &counted, p);
    summary->clock_us = p->meta.clock_us;
    return status == TS_OK ? settle_trimming(r, counted.trimmed_us, err) : status;
}

/* A failure to store, as when Redis is full, must not keep what is already pending from the engine. */
static ts_status deliver(runner *r, round_plan plan, bool is_linked, sync_summary *summary, ts_error *err)
{
    pipeline *p = r->pipeline;
    ts_status status = is_linked ? TS_OK : pipeline_reload(p, err);
    if (status == TS_OK && !is_linked)
        status = link_open(&r->link, true, err);
    if (status == TS_OK)
        status = link_deliver(&r->link, plan.delivery, err);
    summary->documents_written += r->link.written;
    r->link.written = 0;
    return status;
}

static void keep_first(ts_error *first, const ts_error *later, const observer *o)
{
    if (first->status == TS_OK)
        *first = *later;
    else if (later->status != TS_OK && later->status != TS_ERR_STOPPED &&
             !g_str_equal(first->message, later->message))
        observer_note_error(o, later);
}

/* Best effort: the run's own outcome matters more than a failure to write it down. */
static void record_outcome(runner *r, const ts_error *outcome, sync_summary *summary)
{
    pipeline *p = r->pipeline;
    ts_error ignored;
    backlog waiting;
    if (backlog_measure(p->workspace, &waiting, &ignored) != TS_OK)
        return;
    if (r->link.inputs && !p->is_dry_run) {
        (void)past_postpone(p, r->link.inputs, &ignored);
        g_clear_pointer(&r->link.inputs, g_hash_table_unref);
    }
    summary->documents_pending = waiting.pending;
    summary->documents_parked = waiting.parked;
    if (p->is_dry_run || r->options->body || p->is_superseded || outcome->status == TS_ERR_STOPPED)
        return;
    if (outcome->status == TS_OK && r->keeps_last_error)
        return;
    if (!g_str_equal(meta_note(&p->meta, NOTE_LAST_ERROR), outcome->message))
        (void)meta_set(p->workspace, &p->meta, NOTE_LAST_ERROR, outcome->message, &ignored);
    if (outcome->status == TS_OK)
        (void)meta_set_number(p->workspace, &p->meta, NOTE_LAST_SUCCESS, meta_now_us(&p->meta), &ignored);
}

ts_status runner_round(runner *r, round_plan plan, sync_summary *summary, ts_error *err)
{
    pipeline *p = r->pipeline;
    const observer *o = p->workspace->observer;
    ts_error outcome = {0}, failure = {0};
    bool is_recorded = false;
    TRY(check_servers(r, plan, err));
    const ts_status stored = store(r, plan, summary, &is_recorded, &failure);
    if (stored != TS_OK)
        outcome = failure;
    const catalog *c = p->meta.catalog;
    const bool has_our_definitions = is_recorded || (r->has_defined || (c && !r->ingest->needs_all));
    if (!p->is_dry_run && has_our_definitions && !p->is_superseded && stored != TS_ERR_STOPPED) {
        plan.delivery.audits &= stored == TS_OK;
        if (deliver(r, plan, is_recorded && stored == TS_OK, summary, &failure) != TS_OK)
            keep_first(&outcome, &failure, o);
    }
    keep_first(&outcome, &r->ingest->failure, o);
    record_outcome(r, &outcome, summary);
    *err = outcome;
    return outcome.status;
}
