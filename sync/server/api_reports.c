/* Reports, whose parameters are the command's options, passed on as text. */
#include "sync/query/report.h"
#include "sync/server/handlers.h"

static ts_status read_report(const request *r, report_request *out, ts_error *err)
{
    const char *measure_text = request_text(r, "measure");
    const char *funnel_name = request_text(r, "funnel");
    if (measure_text && funnel_name)
        return error_set(err, TS_ERR_CONFIG, "give \"measure\" or \"funnel\", not both");
    *out = (report_request){.report = r->name, .subject = measure_text ? measure_text : funnel_name};
    for (const report_option *o = REPORT_OPTION_TABLE; o->name; o++)
        *report_option_text(out, o) = request_switch(r, o->name) ? "" : request_text(r, o->name);
    return TS_OK;
}

static ts_status run(request *r, const report_request *wanted, const row_sink *sink, json_t *about,
                     ts_error *err)
{
    g_autoptr(id_set) only = NULL;
    TRY(request_id_set(r, "ids", &only, err));
    return report_run(r->worker->view, wanted, only, sink, about, err);
}

ts_status handle_report(request *r, ts_error *err)
{
    report_request wanted;
    json_auto_t *answer = json_object();
    row_collector rows = {.object = answer, .max_rows = REPORT_MAX_ROWS};
    const row_sink sink = row_collector_sink(&rows);
    TRY(read_report(r, &wanted, err));
    TRY(run(r, &wanted, &sink, answer, err));
    return reply_json(r, json_incref(answer));
}

static ts_status begin_list(void *context G_GNUC_UNUSED, const row_column *columns G_GNUC_UNUSED,
                            size_t count G_GNUC_UNUSED, ts_error *err G_GNUC_UNUSED)
{
    return TS_OK;
}

static ts_status add_listed(void *users, const value *cells, ts_error *err G_GNUC_UNUSED)
{
    user_list_add(users, value_str(cells[0]));
    return TS_OK;
}

/* The export adds tags, an order and a control group to the report's list. */
ts_status choose_from_report(request *r, audience_selection *who, ts_error *err)
{
    report_request wanted;
    TRY(read_report(r, &wanted, err));
    wanted.limit = NULL; /* here it is the export's */
    if (!report_lists(&wanted))
        return error_set(err, TS_ERR_CONFIG, "say whom to export, with reached, dropped, cohort or period");

    g_auto(user_list) users = {0};
    json_auto_t *about = json_object();
    TRY(run(r, &wanted, &(row_sink){begin_list, add_listed, &users}, about, err));
    who->include_suppressed = request_switch(r, "include-suppressed");
    return id_set_of(users.items, users.count, &who->only, err);
}
