#include "sync/admin/admin.h"
#include "sync/cli/output.h"

static ts_status run(cli *c, ts_error *err)
{
    rows_output out;
    TRY(rows_output_open(c, ROWS_AS_TABLE, &out, err));
    return rows_output_end(&out, admin_list_inputs(c->workspace, cli_text(c, "source"), &out.sink, err), err);
}

const command inputs_command = {
    .name = "inputs",
    .usage = "",
    .summary = "list the files and other input that have been read, oldest first",
    .example = "tagsync inputs --source app",
    .details =
        "Of an input's rows, `new` added an event, `repeated` were there already, and `replaced` no longer "
        "count. `tagsync reset --input` takes these names.",
    .options = (const option[]){{"source", 0, "NAME", "only this source"}, ROWS_OUTPUT_OPTIONS, {0}},
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
