#include "sync/cli/output.h"
#include "sync/cli/selection.h"

static void print_summary(const cli *c, const export_request *r, const export_totals *t, double seconds)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "exported %" G_GUINT64_FORMAT, t->rows);
    if (r->limit || r->changes)
        g_string_append_printf(text, " rows for an audience of %" G_GUINT64_FORMAT, t->size.members);
    g_string_append_printf(text, " %s in %.1f s", t->size.members == 1 ? "user" : "users", seconds);
    if (r->changes)
        g_string_append_printf(text, "; %" G_GUINT64_FORMAT " entered, %" G_GUINT64_FORMAT " left",
                               t->entered, t->left);
    if (r->holdout)
        g_string_append_printf(text, "; %" G_GUINT64_FORMAT " in the control group", t->control);
    if (r->who.excluded)
        g_string_append_printf(text, "; %" G_GUINT64_FORMAT " excluded by the list", t->size.excluded);
    if (cli_suppresses(c))
        g_string_append_printf(text, "; %" G_GUINT64_FORMAT " suppressed", t->size.suppressed);
    cli_print(stderr, "%s", text->str);
}

static ts_status run(cli *c, ts_error *err)
{
    const int64_t started_us = g_get_monotonic_time();
    g_auto(audience_selection) who = {0};
    g_auto(cli_output) output = {0};
    TRY(cli_selection(c, &who, err));
    export_request request = {.who = who,
                              .tags = cli_text(c, "tags"),
                              .order_by = cli_text(c, "order-by"),
                              .limit = cli_text(c, "limit"),
                              .holdout = cli_text(c, "holdout"),
                              .campaign = cli_text(c, "campaign"),
                              .changes = cli_text(c, "changes")};
    export_totals totals;
    TRY(cli_output_format(c, &request.format, err));
    TRY(cli_output_open(cli_text(c, "output"), &output, err));
    TRY(audience_export(c->view, &request, &output.sink, &totals, err));
    if (c->json && output.stream != stdout)
        cli_print_json(export_totals_json(&totals));
    else
        print_summary(c, &request, &totals, (double)(g_get_monotonic_time() - started_us) / SECOND_US);
    return TS_OK;
}

const command export_command = {
    .name = "export",
    .usage = "[AUDIENCE]",
    .summary = "write every member of an audience, as CSV or JSON Lines",
    .example = "tagsync export abandoners --tags 'funnel.checkout.*' -o abandoners.csv",
    .details =
        "AUDIENCE is a name or a condition; without one, everyone is exported. Rows come in no set order "
        "unless --order-by, --limit or --changes is given. With -o, --json prints the summary.",
    .options =
        (const option[]){
            {"tags", 0, "LIST", "columns to add: tags, TAG['KEY'] and patterns with *, separated by commas"},
            {"output", 'o', "FILE", "write this file, whole or not at all"},
            {"format", 0, "FORMAT", "csv (the default) or jsonl"},
            {"order-by", 0, "ORDER", "as in 'usage.spend_d desc'; ties go by user id"},
            {"limit", 0, "N", "only the first N members, or a share such as 20%"},
            SELECTION_OPTIONS,
            {"holdout", 0, "SHARE", "mark this share, such as 10%, as control and the rest as treatment"},
            {"campaign", 0, "NAME", "with --holdout: a user keeps their group within one campaign"},
            {"changes", 0, "NAME", "only who entered or left since the last export under this name"},
            {0}},
    .max_arguments = 1,
    .needs = NEEDS_VIEW,
    .run = run,
};
