#include "sync/cli/output.h"
#include "sync/query/report.h"

static ts_status run(cli *c, ts_error *err)
{
    const events_request request = {
        .from = cli_text(c, "from"), .to = cli_text(c, "to"), .limit = cli_text(c, "limit")};
    g_auto(arena) memory = {0};
    str user;
    TRY(cli_user(c, c->arguments[0], &memory, &user, err));
    rows_output out;
    TRY(rows_output_open(c, ROWS_AS_TABLE, &out, err));
    return rows_output_end(&out, report_events(c->view, user.data, &request, &out.sink, err), err);
}

const command events_command = {
    .name = "events",
    .usage = "USER",
    .summary = "show a user's timeline, oldest first",
    .example = "tagsync events 1001 --from 7d",
    .details = "Events later than the clock are shown too, although they count for nothing yet.",
    .options =
        (const option[]){{"from", 0, "TIME", "the first instant; or a duration before the clock, such as 7d"},
                         {"to", 0, "TIME", "where the period ends; this instant is left out"},
                         {"limit", 0, "N", "only the latest N events"},
                         ALIAS_OPTION,
                         ROWS_OUTPUT_OPTIONS,
                         {0}},
    .min_arguments = 1,
    .max_arguments = 1,
    .needs = NEEDS_VIEW,
    .run = run,
};
