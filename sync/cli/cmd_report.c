#include "sync/cli/rows_output.h"
#include "sync/report/report.h"

static ts_status print_object(cli *c, const report_request *request, const report_users *only, json_t *about,
                              ts_error *err)
{
    const row_sink sink = row_collector_sink(&(row_collector){.object = about, .max_rows = REPORT_MAX_ROWS});
    TRY(report_run(c->view, request, only, &sink, about, err));
    cli_print_json(json_incref(about));
    return TS_OK;
}

static ts_status print_rows(cli *c, const report_request *request, const report_users *only, row_text *out,
                            json_t *about, ts_error *err)
{
    const row_sink sink = row_text_sink(out);
    TRY(row_text_end(out, report_run(c->view, request, only, &sink, about, err), err));
    const char *from = json_string_value(json_object_get(about, "from"));
    if (out->format == ROWS_AS_TABLE)
        cli_print(stdout, "\nevents %s%s%sto %s\n", from ? "from " : "", from ? from : "", from ? " " : "",
                  json_string_value(json_object_get(about, "to")));
    return TS_OK;
}

static ts_status run(cli *c, ts_error *err)
{
    report_request request = {.report = c->arguments[0], .subject = c->arguments[1]};
    for (const report_option *o = REPORT_OPTION_TABLE; o->name; o++)
        *report_option_text(&request, o) = cli_text(c, o->name);
    const bool lists = report_lists(&request);
    row_text out;
    TRY(rows_output_open(c, lists ? ROWS_AS_CSV : ROWS_AS_TABLE, &out, err));
    g_autoptr(id_set) ids = NULL;
    if (cli_text(c, "ids"))
        TRY(id_set_read(cli_text(c, "ids"), c->observer, &ids, err));
    const report_users *only = ids ? &(report_users){.set = ids} : NULL;

    json_auto_t *about = json_object();
    TRY(c->json && !lists ? print_object(c, &request, only, about, err)
                          : print_rows(c, &request, only, &out, about, err));
    if (json_object_get(about, "medians_sampled"))
        observer_note(c->observer, "so many users reached a step that its median is that of a sample");
    if (lists && c->view->config->suppress)
        observer_note(c->observer,
                      "suppressed users are in this list: pass it through `tagsync export --ids`");
    return TS_OK;
}

#define OPTION(member, name, placeholder, reports, help) {name, 0, placeholder, help},

const command report_command = {
    .name = "report",
    .usage = "trend MEASURE | funnel [NAME] | retention | paths",
    .summary = "analyse behaviour from the stored timelines",
    .example = "tagsync report funnel --steps detail,cart,pay --within 1d --from 30d",
    .details =
        "--json prints one object with `columns` and `rows`. A list of users or sessions is CSV, which "
        "`export --ids` takes, or JSON Lines with --json.",
    .options = (const option[]){{"ids", 0, "FILE", "only the users in this file; - is stdin"},
                                ROWS_FORMAT_OPTION,
                                REPORT_OPTIONS(OPTION){0}},
    .min_arguments = 1,
    .max_arguments = 2,
    .needs = NEEDS_VIEW,
    .run = run,
};
