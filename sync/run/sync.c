/* A whole run: one round, and another for sources that a second process was reading meanwhile. */
#include "sync/run/review.h"
#include "sync/run/round.h"

/* A process that died has long stopped waiting for its answers; one that lives has hardly been waiting this
 * long. */
#define OWN_BACKLOG_US (10 * SECOND_US)

/* Leaves wanted only the sources that another process was reading. */
static bool keep_unread_sources(runner *r)
{
    bool has_any = false;
    for (ingest_source *s = r->ingest->sources; s->config; s++)
        has_any |= s->is_wanted &= !s->is_held;
    return has_any;
}

ts_status sync_run(workspace *w, const sync_options *options, sync_summary *summary, ts_error *err)
{
    g_auto(runner) r = {0};
    *summary = (sync_summary){.clock_us = NO_CLOCK};
    TRY(runner_open(&r, w, options, err));
    round_plan plan = {.waits_for_sources = options->source || options->paths || options->body,
                       .delivery = {.filed_before_us = NEVER_US, .audits = true}};
    if (options->body) /* requests are many, and leave the housekeeping to whole runs */
        plan.delivery = (delivery_plan){.filed_before_us = root_now_us(&r.stored.root) - OWN_BACKLOG_US};
    ts_status status = runner_round(&r, plan, summary, err);
    plan.waits_for_sources = true;
    if (status == TS_OK && keep_unread_sources(&r))
        status = runner_round(&r, plan, summary, err);
    if (options->body || !r.stored.names || (status != TS_OK && status != TS_ERR_DATA))
        return status;
    ts_error failure;
    if (review_run(&r, &failure) != TS_OK && status == TS_OK)
        return (*err = failure).status;
    return status;
}
