#include <inttypes.h>

#include "sync/cli/commands.h"
#include "sync/cli/run_summary.h"
#include "sync/run/preview.h"

static ts_status write_lines(void *context, str lines, ts_error *err)
{
    (void)context;
    console_clear();
    return fwrite(lines.data, 1, lines.size, stdout) == lines.size
               ? TS_OK
               : error_system(err, "cannot write the output");
}

static ts_status run(cli *c, ts_error *err)
{
    const int64_t began_us = g_get_monotonic_time();
    sync_options options;
    sync_summary summary;
    TRY(run_options_parse(c, &options, err));
    TRY(preview_run(c->workspace, &options, write_lines, NULL, &summary, err));
    fflush(stdout);
    run_summary_print_rows(c, &summary);
    cli_print(stderr, "documents: %" PRIu64 " (%.1f s)", summary.documents_changed, seconds_since(began_us));
    c->exit_code = run_summary_has_rejects(&summary) ? EXIT_REJECTED : 0;
    return TS_OK;
}

const command preview_command = {
    .name = "preview",
    .usage = "[FILE...]",
    .summary = "print each user's document as a JSON line, with no server",
    .example = "tagsync preview --as-of 2026-10-01",
    .details =
        "It reads all the input and stores nothing. After a sync, the index holds exactly these documents, "
        "forgotten users aside.",
    .options = (const option[]){OPTION_AS_OF, OPTION_SOURCE, {0}},
    .max_arguments = ANY_NUMBER,
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
