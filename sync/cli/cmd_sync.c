#include <inttypes.h>

#include "sync/cli/run_summary.h"
#include "sync/source/rejects.h"

static void print_summary(const cli *c, const sync_summary *s, double seconds)
{
    run_summary_print_rows(c, s);
    if (cli_switch(c, "dry-run")) {
        cli_print(stderr, "dry run: %" PRIu64 " users computed, %" PRIu64 " documents would change (%.1f s)",
                  s->users_computed, s->documents_changed, seconds);
        return;
    }
    cli_print(stderr,
              "users: %" PRIu64 " computed; documents: %" PRIu64 " written, %" PRIu64
              " pending in Redis (%.1f s)",
              s->users_computed, s->documents_written, s->documents_pending, seconds);
    g_autofree char *rejects_file = rejects_path(c->workspace->config);
    if ((s->rows_rejected || s->cells_rejected) && g_file_test(rejects_file, G_FILE_TEST_EXISTS))
        cli_print(stderr, "the rejected rows are in %s", rejects_file);
    if (s->documents_parked)
        cli_print(stderr,
                  "%" PRIu64 " documents are parked because the engine refused them; see tagsync status",
                  s->documents_parked);
}

static void print_round(void *context, const sync_summary *s)
{
    const cli *c = context;
    const time_zone *zone = c->workspace->config->definitions->zone;
    if (c->json)
        cli_print_json(sync_summary_json(s, zone));
    else
        cli_print(stderr,
                  "%s  %" PRIu64 " new rows, %" PRIu64 " rejected; %" PRIu64 " documents written, %" PRIu64
                  " pending",
                  time_text_of(g_get_real_time() / SECOND_US * SECOND_US, zone).text, s->rows_new,
                  s->rows_rejected, s->documents_written, s->documents_pending);
    if (!c->json)
        run_summary_print_decisions(s);
    fflush(stdout);
}

static ts_status run(cli *c, ts_error *err)
{
    const int64_t began_us = g_get_monotonic_time();
    sync_options options;
    TRY(run_options_parse(c, &options, err));
    TRY(cli_duration(c, "every", &options.command_every_us, err));
    options.accepts = cli_switch(c, "accept");
    options.is_dry_run = cli_switch(c, "dry-run");
    if (cli_switch(c, "watch"))
        return sync_watch(c->workspace, &options, print_round, c, err);

    sync_summary summary;
    const ts_status status = sync_run(c->workspace, &options, &summary, err);
    if (c->json)
        c->json_result = sync_summary_json(&summary, c->workspace->config->definitions->zone);
    else if (status == TS_OK || summary.users_computed || summary.documents_pending || summary.is_stored)
        print_summary(c, &summary, seconds_since(began_us));
    c->exit_code = run_summary_has_rejects(&summary) ? EXIT_REJECTED : 0;
    return status;
}

const command sync_command = {
    .name = "sync",
    .usage = "[FILE...]",
    .summary = "read new input, compute the tags that it or the clock changes, and write them to the index",
    .example = "tagsync sync --source app export.csv",
    .details = "FILEs (- is stdin) stand in for the input of --source, or of the only source. If the engine "
               "is down, the "
               "documents wait in Redis and the next run delivers them. A run that is killed is finished by "
               "the next.",
    .options =
        (const option[]){OPTION_AS_OF,
                         OPTION_SOURCE,
                         {"dry-run", 0, NULL, "write nothing, and say how many documents would change"},
                         {"accept", 0, NULL,
                          "let sudden losses through, and give up the input that lists are waiting for"},
                         {"watch", 0, NULL, "keep following the sources and the clock, until SIGTERM"},
                         {"every", 0, "DURATION", "with --watch, how often commands run; the default is 1m"},
                         {0}},
    .max_arguments = ANY_NUMBER,
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
