#include "sync/ingest/compute.h"

#include "sync/ingest/exchange.h"
#include "sync/store/store.h"
#include "sync/workspace/spelling_notes.h"

void compute_watch_names(loaded_store *ls)
{
    const definitions *d = ls->config->definitions;
    g_autoptr(suppress_rule) rule = suppress_rule_of_text(d, ls->root.catalog->suppress, ls->root.clock_us);
    spelling_free(ls->names);
    ls->names = spelling_of_root(&ls->root, d, rule);
}

static ts_status run_stages(pass *p, ts_error *err)
{
    if (!p->stored->config->definitions->alias_kinds)
        return stage_run(p,
                         &(stage){"computing", .rows = p->batch ? batch_rows(p->batch, ROWS_OF_USERS) : NULL,
                                  .computes_rest = true},
                         err);
    g_auto(exchange) x = {0};
    TRY(exchange_open(&x, p, err));
    TRY(exchange_batch(&x, NULL, NULL, err));
    return exchange_finish(&x, err);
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
    TRY(run_stages(p, err));
    const bool owes_engine = p->counts.has_changed_erasures && !p->is_dry_run;
    return owes_engine ? record_number(ls, ON_ERASURES_UNSAVED, root_now_us(&ls->root), err) : TS_OK;
}

ts_status compute_what_is_owed(pass *p, ts_error *err)
{
    loaded_store *ls = p->stored;
    TRY(observer_check(ls->workspace->observer, err));
    TRY(loaded_store_reload(ls, err));
    uint64_t letters = 0;
    if (ls->config->definitions->alias_kinds && !p->is_brief)
        TRY(store_count(ls->workspace->store, SET_OWED, NULL, &letters, err));
    return (letters || states_owe_work(&ls->states, &ls->root)) && !ls->root.catalog->is_settling
               ? compute_all(p, err)
               : TS_OK;
}
