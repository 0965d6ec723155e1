#include "sync/cli/output.h"
#include "sync/cli/selection.h"
#include "sync/query/report.h"

/* A table ends with its period, since `over` and `keep` can set one that was not asked for. */
static void describe_period(const json_t *about, buffer *out)
{
    const char *from = json_text_at(about, "from");
    g_autofree char *line = g_strdup_printf("\nevents %s%s%sto %s\n", from ? "from " : "", from ? from : "",
                                            from ? " " : "", json_text_at(about, "to"));
    buffer_add_text(out, line);
}

static ts_status print_report(cli *c, const report_request *request, const id_set *only, rows_output *out,
                              ts_error *err)
{
    json_auto_t *about = json_object();
    const bool is_one_object = c->json && !report_lists(request);
    const row_sink collecting =
        row_collector_sink(&(row_collector){.object = about, .max_rows = REPORT_MAX_ROWS});
    TRY(report_run(c->view, request, only, is_one_object ? &collecting : &out->sink, about, err));
    if (is_one_object) {
        g_autofree char *object = json_dumps(about, JSON_COMPACT | JSON_REAL_PRECISION(15));
        buffer_add_text(&out->rows.closing, object);
        buffer_add_byte(&out->rows.closing, '\n');
    } else if (out->rows.format == ROWS_AS_TABLE) {
        describe_period(about, &out->rows.closing);
    }
    if (json_object_get(about, "medians_sampled"))
        observer_note(c->observer, "so many users reached a step that its median is that of a sample");
    if (report_lists(request) && cli_suppresses(c))
        observer_note(c->observer, "the list leaves out suppressed users, whom the report's figures count");
    return TS_OK;
}

static ts_status run(cli *c, ts_error *err)
{
    report_request request = {.report = c->arguments[0], .subject = c->arguments[1]};
    for (const report_option *o = REPORT_OPTION_TABLE; o->name; o++)
        *report_option_text(&request, o) = cli_text(c, o->name);
    g_autoptr(id_set) ids = NULL;
    TRY(cli_id_list(c, "ids", &ids, err));
    rows_output out;
    TRY(rows_output_open(c, report_lists(&request) ? ROWS_AS_CSV : ROWS_AS_TABLE, &out, err));
    return rows_output_end(&out, print_report(c, &request, ids, &out, err), err);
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
                                ROWS_OUTPUT_OPTIONS,
                                REPORT_OPTIONS(OPTION){0}},
    .min_arguments = 1,
    .max_arguments = 2,
    .needs = NEEDS_VIEW,
    .run = run,
};
