/* `sync --watch`: sleeps until a file changes, a user is due, or a command's turn comes, and then runs a
 * round. */
#include "sync/base/retry.h"
#include "sync/run/review.h"
#include "sync/run/round.h"

enum {
    POLL_MS = 100,
    POLL_SHARE = 100,      /* looking at the files takes at most a hundredth of the time */
    ROUND_EVERY_MS = 5000, /* finds what other processes have left or changed */
    AUDIT_EVERY_MS = 30000,
    FIRST_RETRY_MS = 500,
    LAST_RETRY_MS = 30000,
    OUTAGE_RETRY_MS = 1000,
    OWN_BACKLOG_MS = 3000,
};

typedef struct {
    int64_t command_at_ms;               /* its next turn */
    int64_t retry_at_ms, retry_after_ms; /* after it has failed */
} source_timer;

typedef struct {
    runner runner;
    source_timer *timers; /* by source */
    bool *is_watched;
    int64_t round_at_ms, audit_at_ms, engine_at_ms;
    ts_error reported;
} watcher;

static bool has_news(const watcher *w, const ingest_source *s)
{
    const source_timer *timer = &w->timers[s->config->index];
    if (!w->is_watched[s->config->index] || monotonic_ms() < timer->retry_at_ms)
        return false;
    if (s->config->command)
        return monotonic_ms() >= timer->command_at_ms;
    return s->config->files && (!s->progress.checkpoint ||
                                source_has_news(w->runner.stored.config, s->config, s->progress.checkpoint));
}

static ts_status wait_for_work(watcher *w, ts_error *err)
{
    const loaded_store *ls = &w->runner.stored;
    for (int64_t pause_ms = POLL_MS;;) {
        TRY(observer_sleep(ls->workspace->observer, pause_ms, err));
        const int64_t began_ms = monotonic_ms();
        const bool is_due =
            !w->runner.options->has_clock && ls->states.total.next_due_us <= root_now_us(&ls->root);
        if (began_ms >= w->round_at_ms || is_due)
            return TS_OK;
        for (const ingest_source *s = w->runner.ingest->sources; s->config; s++)
            if (has_news(w, s))
                return TS_OK;
        pause_ms = CLAMP((monotonic_ms() - began_ms) * POLL_SHARE, POLL_MS, 10 * POLL_MS);
    }
}

static round_plan plan_round(watcher *w)
{
    for (ingest_source *s = w->runner.ingest->sources; s->config; s++) {
        const source_timer *timer = &w->timers[s->config->index];
        s->is_wanted = w->is_watched[s->config->index] && monotonic_ms() >= timer->retry_at_ms;
        s->skips_command = monotonic_ms() < timer->command_at_ms;
    }
    const bool is_first = !w->runner.has_defined;
    const int64_t others_us =
        is_first ? NEVER_US : root_now_us(&w->runner.stored.root) - OWN_BACKLOG_MS * INT64_C(1000);
    return (round_plan){
        .skips_engine = monotonic_ms() < w->engine_at_ms,
        .delivery = {.filed_before_us = others_us, .audits = monotonic_ms() >= w->audit_at_ms}};
}

static void set_timers(watcher *w, const round_plan *plan, ts_status status, int64_t command_every_us)
{
    const ingest *in = w->runner.ingest;
    for (const ingest_source *s = in->sources; s->config; s++) {
        source_timer *timer = &w->timers[s->config->index];
        if (!s->is_wanted)
            continue;
        if (!s->skips_command)
            timer->command_at_ms = monotonic_ms() + command_every_us / 1000;
        timer->retry_after_ms =
            s->has_failed ? CLAMP(2 * timer->retry_after_ms, FIRST_RETRY_MS, LAST_RETRY_MS) : 0;
        timer->retry_at_ms = monotonic_ms() + timer->retry_after_ms;
        if (s->has_failed)
            timer->command_at_ms = timer->retry_at_ms;
    }
    if (w->runner.delivery.failure.status != TS_OK && !plan->skips_engine)
        w->engine_at_ms = monotonic_ms() + OUTAGE_RETRY_MS;
    if (plan->delivery.audits && w->runner.delivery.failure.status == TS_OK)
        w->audit_at_ms = monotonic_ms() + AUDIT_EVERY_MS;
    w->round_at_ms = monotonic_ms() + (status == TS_OK ? ROUND_EVERY_MS : OUTAGE_RETRY_MS);
}

static bool is_backing_off(const watcher *w)
{
    for (size_t i = 0; i < w->runner.stored.config->definitions->source_count; i++)
        if (w->timers[i].retry_after_ms)
            return true;
    return false;
}

/* Says each trouble once, and when it is over. */
static void report(watcher *w, const ts_error *outcome)
{
    const observer *o = w->runner.stored.workspace->observer;
    if (g_str_equal(outcome->message, w->reported.message) || (outcome->status == TS_OK && is_backing_off(w)))
        return;
    if (outcome->status == TS_OK)
        observer_note(o, "syncing again");
    else
        observer_note_error(o, outcome);
    w->reported = *outcome;
}

static ts_status watch(watcher *w, void (*on_round)(void *, const sync_summary *), void *context,
                       ts_error *err)
{
    runner *r = &w->runner;
    for (;;) {
        const round_plan plan = plan_round(w);
        sync_summary summary = {.clock_us = NO_CLOCK};
        r->keeps_last_error = is_backing_off(w);
        const ts_status status = runner_round(r, plan, &summary, err);
        if (on_round && (summary.users_computed || summary.documents_written || summary.rows_rejected))
            on_round(context, &summary);
        /* Waiting cures neither, nor a refusal before anything has worked. */
        if (status == TS_ERR_STOPPED || r->stored.is_superseded ||
            (!r->has_defined && (status == TS_ERR_CONFIG || status == TS_ERR_REFUSED) &&
             r->ingest->failure.status == TS_OK))
            return status;
        if (status == TS_OK && plan.delivery.audits)
            (void)review_run(r, &(ts_error){0}); /* the next audit tries again */
        set_timers(w, &plan, status, r->options->command_every_us);
        report(w, status == TS_OK ? &(ts_error){0} : err);
        if (status != TS_OK && !summary.is_stored && r->ingest->failure.status == TS_OK)
            TRY(observer_sleep(r->stored.workspace->observer, OUTAGE_RETRY_MS, err));
        TRY(wait_for_work(w, err));
    }
}

ts_status sync_watch(workspace *ws, const sync_options *options,
                     void (*on_round)(void *context, const sync_summary *summary), void *context,
                     ts_error *err)
{
    if (options->paths || options->body || options->is_dry_run || options->accepts)
        return error_set(
            err, TS_ERR_CONFIG,
            "--watch follows the configured sources, so it takes no files, no --dry-run and no --accept");
    sync_options timed = *options;
    timed.command_every_us = options->command_every_us ? options->command_every_us : 60 * SECOND_US;
    g_autofree source_timer *timers = g_new0(source_timer, ws->config->definitions->source_count + 1);
    g_autofree bool *is_watched = g_new0(bool, ws->config->definitions->source_count + 1);
    watcher w = {.timers = timers, .is_watched = is_watched};
    ts_status status = runner_open(&w.runner, ws, &timed, err);
    if (status == TS_OK) {
        w.runner.ingest->is_following = true;
        for (const ingest_source *s = w.runner.ingest->sources; s->config; s++)
            is_watched[s->config->index] = s->is_wanted;
        status = watch(&w, on_round, context, err);
    }
    runner_clear(&w.runner);
    return status == TS_ERR_STOPPED ? TS_OK : status;
}
