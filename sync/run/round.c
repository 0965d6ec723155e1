#include "sync/run/round.h"

#include "sync/deliver/journal.h"
#include "sync/ingest/compute.h"
#include "sync/ingest/words.h"
#include "sync/run/summary.h"
#include "sync/store/store.h"
#include "sync/workspace/index_state.h"

ts_status runner_open(runner *r, workspace *w, const sync_options *options, ts_error *err)
{
    *r = (runner){.stored.workspace = w, .delivery.stored = &r->stored, .options = options};
    loaded_store *ls = &r->stored;
    /* A request comes to a server that may have been running for long, and must not bring old definitions
     * back. */
    if (options->body)
        TRY(root_load(w->store, &ls->root, err));
    TRY(loaded_store_define(
        ls, ls->root.catalog ? ls->root.catalog->definitions : w->config->definitions->text, err));
    r->has_defined = ls->root.catalog != NULL;
    r->ingest = ingest_new(ls, options);
    return ingest_choose_sources(r->ingest, err);
}

void runner_clear(runner *r)
{

    delivery_clear(&r->delivery);
    g_free(r->last_review);
    ingest_free(r->ingest);
    loaded_store_clear(&r->stored);
}

static ts_status check_servers(runner *r, round_plan plan, ts_error *err)
{
    loaded_store *ls = &r->stored;

    TRY(store_check_safe(ls->workspace->store, err));
    if (!r->options->is_dry_run && !plan.skips_engine)
        TRY(delivery_find(&r->delivery, err));
    TRY(root_load(ls->workspace->store, &ls->root, err));
    TRY(index_check_owner(ls->workspace, &ls->root, &r->delivery.index, err));
    const catalog *c = ls->root.catalog;
    if (r->has_defined && (!c || !g_str_equal(c->definitions, ls->config->definitions->text)))
        return loaded_store_refuse_superseded(ls, err);
    return TS_OK;
}

static void note_inputs(runner *r)
{
    for (const ingest_source *s = r->ingest->sources; s->config; s++) {
        if (!r->ingest->shares[s->config->index].batch_number)
            continue;
        g_autoptr(GPtrArray) names = checkpoint_just_read(s->progress.checkpoint);
        for (size_t i = 0; i < names->len; i++)
            delivery_note_input(&r->delivery, s->config->name, g_ptr_array_index(names, i));
        r->delivery.is_journal_urgent |= names->len && ingest_feeds_suppress(r->ingest, s);
    }
}

static bool holds_all_sources(const runner *r)
{
    bool holds_all = true;
    for (const ingest_source *s = r->ingest->sources; s->config; s++)
        holds_all &= s->is_held;
    return holds_all;
}

static ts_status apply(runner *r, round_plan plan, pass *p, ts_error *err)
{
    TRY(ingest_note_outcomes(r->ingest, false, err));
    if (!p->is_dry_run)
        TRY(delivery_open(&r->delivery, plan.delivery.audits, err));
    p->sink = index_writer_sink(r->delivery.writer);
    p->batch = r->ingest->batch;
    p->shares = r->ingest->shares;
    TRY(compute_all(p, err));
    TRY(ingest_confirm(r->ingest, err));
    note_inputs(r);
    TRY(ingest_note_outcomes(r->ingest, true, err));
    return p->is_dry_run || !holds_all_sources(r) ? TS_OK : words_drop_unused(&r->stored, err);
}

/* Makes the note of what `keep` may have dropped exact, unless another process may be trimming too. */
static ts_status settle_trimming(runner *r, const pass *p, ts_error *err)
{
    loaded_store *ls = &r->stored;
    const bool is_alone = !p->is_dry_run && p->trims && holds_all_sources(r);
    const int64_t trimmed_us =
        MAX(p->counts.has_trimmed ? p->counts.trimmed_us : INT64_MIN, r->ingest->trimmed_before_us);
    if (!is_alone || note_number(&ls->root, NOTE_TRIMMED, INT64_MIN) != p->trim_until_us)
        return TS_OK;
    return record_number(ls, ON_TRIM_FINISHED, trimmed_us, err);
}

static ts_status take_input(runner *r, round_plan plan, sync_summary *summary, bool *is_recorded,
                            ts_error *err)
{
    loaded_store *ls = &r->stored;
    pass p = {.stored = ls, .is_dry_run = r->options->is_dry_run, .is_brief = r->options->body != NULL};
    ts_status status = ingest_read(r->ingest, plan.waits_for_sources, err);
    /* A first run that could read nothing leaves no trace, so that its mistake is as easy to mend as it
     * looks. */
    if (status == TS_OK && !ls->root.catalog && r->ingest->failure.status != TS_OK &&
        !r->ingest->totals.rows_added)
        status = (*err = r->ingest->failure).status;
    if (status == TS_OK)
        status = ingest_record(r->ingest, err);
    *is_recorded = status == TS_OK;
    r->has_defined |= *is_recorded;
    r->has_new_names |= *is_recorded && r->ingest->needs_all;
    if (status == TS_OK)
        status = apply(r, plan, &p, err);
    if (status != TS_OK) /* the first failure matters more than this one would */
        (void)ingest_note_unstored(r->ingest, err, &(ts_error){0});
    summary->is_stored = status == TS_OK && r->ingest->failure.status == TS_OK;
    ingest_end(r->ingest);
    p.batch = NULL;
    /* A snapshot is now complete, or another process moved the clock. */
    if (status == TS_OK && !r->options->is_dry_run)
        status = compute_what_is_owed(&p, err);

    summary_add(summary, r->ingest, &p.counts);
    summary->clock_us = ls->root.clock_us;
    return status == TS_OK ? settle_trimming(r, &p, err) : status;
}

/* A failure to store, as when Redis is full, must not keep what is already pending from the engine. */
static ts_status deliver(runner *r, round_plan plan, bool is_open, sync_summary *summary, ts_error *err)
{
    loaded_store *ls = &r->stored;
    ts_status status = is_open ? TS_OK : loaded_store_reload(ls, err);
    if (status == TS_OK && !is_open)
        status = delivery_open(&r->delivery, true, err);
    if (status == TS_OK)
        status = delivery_finish(&r->delivery, plan.delivery, err);
    summary->documents_written += r->delivery.written;
    r->delivery.written = 0;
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
    loaded_store *ls = &r->stored;
    ts_error ignored;
    backlog waiting;
    if (backlog_measure(ls->workspace->store, &waiting, &ignored) != TS_OK)
        return;
    if (r->delivery.inputs && !r->options->is_dry_run) {
        (void)journal_postpone(ls, r->delivery.inputs, &ignored);
        g_clear_pointer(&r->delivery.inputs, g_hash_table_unref);
    }
    summary->documents_pending = waiting.pending;
    summary->documents_parked = waiting.parked;
    if (r->options->body && outcome->status == TS_OK)
        (void)record_number(ls, ON_POST_SUCCEEDED, root_now_us(&ls->root), &ignored);
    if (r->options->is_dry_run || r->options->body || ls->is_superseded || outcome->status == TS_ERR_STOPPED)
        return;
    if (outcome->status == TS_OK && r->keeps_last_error)
        return;
    if (!g_str_equal(note_text(&ls->root, NOTE_LAST_ERROR), outcome->message))
        (void)record_note(ls, ON_RUN_ENDED, outcome->message, &ignored);
    if (outcome->status == TS_OK)
        (void)record_number(ls, ON_RUN_SUCCEEDED, root_now_us(&ls->root), &ignored);
}

ts_status runner_round(runner *r, round_plan plan, sync_summary *summary, ts_error *err)
{
    loaded_store *ls = &r->stored;
    const observer *o = ls->workspace->observer;
    ts_error outcome = {0}, failure = {0};
    bool is_recorded = false;
    if (check_servers(r, plan, err) != TS_OK) {
        if (err->status != TS_ERR_UNAVAILABLE) /* else Redis is down, and can take no note */
            (void)ingest_note_unstored(r->ingest, err, &failure);
        return err->status;
    }
    const ts_status stored = take_input(r, plan, summary, &is_recorded, &failure);
    if (stored != TS_OK)
        outcome = failure;
    const catalog *c = ls->root.catalog;
    const bool has_our_definitions = is_recorded || (r->has_defined || (c && !r->ingest->needs_all));
    if (!r->options->is_dry_run && has_our_definitions && !ls->is_superseded && stored != TS_ERR_STOPPED) {
        plan.delivery.audits &= stored == TS_OK;
        if (deliver(r, plan, is_recorded && stored == TS_OK, summary, &failure) != TS_OK)
            keep_first(&outcome, &failure, o);
    }
    keep_first(&outcome, &r->ingest->failure, o);
    record_outcome(r, &outcome, summary);
    *err = outcome;
    return outcome.status;
}
