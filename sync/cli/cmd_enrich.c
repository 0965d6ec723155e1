#include "mapping/model/alias.h"
#include "sync/cli/output.h"

static ts_status run(cli *c, ts_error *err)
{
    const int64_t started_us = g_get_monotonic_time();
    g_auto(cli_output) output = {0};
    g_auto(GStrv) columns = cli_switch(c, "columns") ? g_strsplit(cli_text(c, "columns"), ",", 0) : NULL;
    enrich_request request = {.path = c->arguments[0],
                              .on = cli_text(c, "on"),
                              .tags = cli_text(c, "tags"),
                              .encoding = cli_text(c, "encoding"),
                              .columns = (const char *const *)columns,
                              .format = OUTPUT_AUTOMATIC,
                              .alias = cli_text(c, "alias")};
    enrich_totals t;
    if (!request.on)
        return error_set(err, TS_ERR_CONFIG, "name the column that has the user ids, with --on COLUMN");
    if (request.alias)
        TRY(alias_check_kind(c->view->config->definitions, request.alias, err));
    TRY(cli_output_format(c, &request.format, err));
    TRY(cli_output_open(cli_text(c, "output"), &output, err));
    TRY(audience_enrich(c->view, &request, &output.sink, &t, err));
    if (c->json && output.stream != stdout)
        cli_print_json(json_pack("{sI sI sI}", "rows", (json_int_t)t.rows, "matched", (json_int_t)t.matched,
                                 "rejected", (json_int_t)t.rejected));
    else
        cli_print(stderr,
                  "wrote %" G_GUINT64_FORMAT " rows in %.1f s; %" G_GUINT64_FORMAT
                  " matched a user; %" G_GUINT64_FORMAT " rejected",
                  t.rows, (double)(g_get_monotonic_time() - started_us) / SECOND_US, t.matched, t.rejected);
    c->exit_code = t.rejected ? EXIT_REJECTED : 0;
    return TS_OK;
}

const command enrich_command = {
    .name = "enrich",
    .usage = "FILE --on COLUMN",
    .summary = "add each user's tags to the rows of a file",
    .example = "tagsync enrich orders.csv --on customer_id --tags 'value.*' -o tagged.csv",
    .details =
        "FILE is in any format that a source takes; - is stdin. Rows keep their order, and those of unknown "
        "users get empty cells. No row is left out for `suppress`. With -o, --json prints the summary.",
    .options =
        (const option[]){{"on", 0, "COLUMN", "the column, or dotted JSON path, that has the user ids"},
                         {"alias", 0, "KIND", "that column has an alias of this kind, such as email"},
                         {"tags", 0, "LIST", "columns to add, as for export; the default is every tag"},
                         {"output", 'o', "FILE", "write this file, whole or not at all"},
                         {"format", 0, "FORMAT", "csv or jsonl; the default follows the input"},
                         {"columns", 0, "LIST", "names for the columns of a file with no header"},
                         {"encoding", 0, "NAME", "the file's encoding, if it is not UTF-8"},
                         {0}},
    .min_arguments = 1,
    .max_arguments = 1,
    .needs = NEEDS_VIEW,
    .run = run,
};
