#include "sync/admin/admin.h"
#include "sync/cli/cli.h"

static ts_status run(cli *c, ts_error *err)
{
    const char *source = cli_text(c, "source");
    const char *input = cli_text(c, "input");
    const char *name = input ? input : source ? source : c->workspace->config->name;
    const char *what = input    ? "the rows of input"
                       : source ? "what was read from source"
                                : "the timelines and the index of";
    if (!cli_switch(c, "yes")) {
        error_describe(err, TS_ERR_CONFIG, "reset drops %s \"%s\"", what, name);
        error_hint(err, "add --yes to go ahead");
        return TS_ERR_CONFIG;
    }
    uint64_t rows = 0;
    TRY(input    ? admin_reset_input(c->workspace, source, input, &rows, err)
        : source ? admin_reset_source(c->workspace, source, err)
                 : admin_reset(c->workspace, err));
    if (c->json)
        c->json_result =
            json_pack("{ss ss? ss* so*}", "reset", c->workspace->config->name, "source", source, "input",
                      input, "rows_replaced", input ? json_integer((json_int_t)rows) : NULL);
    else if (input)
        cli_print(stderr, "withdrew \"%s\", with %" G_GUINT64_FORMAT " events that no other input gave",
                  input, rows);
    else
        cli_print(stderr, "dropped %s \"%s\"", what, name);
    return TS_OK;
}

const command reset_command = {
    .name = "reset",
    .usage = "--yes",
    .summary = "drop everything stored under this name, or what one source or input gave",
    .example = "tagsync reset --yes --source crm",
    .details = "Forgotten users stay forgotten, and the lists of --changes stay. Suppressions that only the "
               "dropped input gave are lifted. The next sync reads whatever input is still there.",
    .options =
        (const option[]){{"yes", 0, NULL, "confirm"},
                         {"source", 0, "NAME", "withdraw only this source"},
                         {"input", 0, "NAME",
                          "withdraw only this input of a source of events, as tagsync inputs names it"},
                         {0}},
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
