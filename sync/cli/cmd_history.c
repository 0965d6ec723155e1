#include "sync/cli/output.h"
#include "sync/query/report.h"

static ts_status run(cli *c, ts_error *err)
{
    const history_request request = {c->arguments[1], cli_text(c, "from"), cli_text(c, "to"),
                                     cli_text(c, "every")};
    g_auto(arena) memory = {0};
    str user;
    TRY(cli_user(c, c->arguments[0], &memory, &user, err));
    rows_output out;
    TRY(rows_output_open(c, ROWS_AS_TABLE, &out, err));
    return rows_output_end(&out, report_history(c->view, user.data, &request, &out.sink, err), err);
}

const command history_command = {
    .name = "history",
    .usage = "USER TAG",
    .summary = "show when a user's tag changed, and to what",
    .example = "tagsync history 1001 usage.orders_i --from 2026-09-01 --to 2026-10-01",
    .details =
        "The first line is the value at --from. The tag is computed from the user's timeline by its present "
        "definition, so dates before it was defined work too.",
    .options =
        (const option[]){{"from", 0, "TIME", "the first instant; or a duration before the clock, such as 7d"},
                         {"to", 0, "TIME", "the last instant; the clock by default"},
                         {"every", 0, "DURATION", "sample the tag this often, rather than list its changes"},
                         ALIAS_OPTION,
                         ROWS_OUTPUT_OPTIONS,
                         {0}},
    .min_arguments = 2,
    .max_arguments = 2,
    .needs = NEEDS_VIEW,
    .run = run,
};
