#include "sync/cli/run_summary.h"

#include <inttypes.h>

ts_status run_options_parse(const cli *c, sync_options *out, ts_error *err)
{
    *out = (sync_options){.has_clock = cli_switch(c, "as-of"),
                          .source = cli_text(c, "source"),
                          .paths = c->argument_count ? c->arguments : NULL};
    return cli_time(c, "as-of", &out->clock_us, err);
}

void run_summary_print_decisions(const sync_summary *s)
{
    const size_t told = MIN(s->decisions.count, G_N_ELEMENTS(s->decisions.first));
    for (size_t i = 0; i < told; i++)
        cli_print(stderr, "decided: %s", s->decisions.first[i]);
    if (told < s->decisions.count)
        cli_print(stderr, "decided: %zu more of these", s->decisions.count - told);
}

void run_summary_print_rows(const cli *c, const sync_summary *s)
{
    const time_zone *zone = c->workspace->config->definitions->zone;
    cli_print(stderr,
              "rows: %" PRIu64 " new, %" PRIu64 " repeated, %" PRIu64 " skipped, %" PRIu64 " rejected",
              s->rows_new, s->rows_repeated, s->rows_skipped, s->rows_rejected);
    run_summary_print_decisions(s);
    if (s->rows_replaced)
        cli_print(stderr, "earlier rows: %" PRIu64 " replaced or withdrawn", s->rows_replaced);
    if (s->cells_rejected)
        cli_print(stderr, "cells: %" PRIu64 " rejected", s->cells_rejected);
    if (s->users_rejected)
        cli_print(stderr, "users: %" PRIu64 " rejected", s->users_rejected);
    if (s->has_times)
        cli_print(stderr, "times: %s to %s", time_text_of(s->first_us, zone).text,
                  time_text_of(s->last_us, zone).text);
}

bool run_summary_has_rejects(const sync_summary *s)
{
    return s->rows_rejected || s->cells_rejected || s->users_rejected || s->documents_parked;
}

double seconds_since(int64_t monotonic_us)
{
    return (double)(g_get_monotonic_time() - monotonic_us) / SECOND_US;
}
