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
    given_users users;
    TRY(request_users(r, "ids", &users, err));
    g_autoptr(id_set) only = NULL;
    if (users.ids)
        TRY(id_set_of(users.ids, users.count, &only, err));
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

typedef struct {
    arena *memory;
    buffer ids; /* of str */
} listed_users;

static ts_status begin_list(void *context G_GNUC_UNUSED, const row_column *columns G_GNUC_UNUSED,
                            size_t count G_GNUC_UNUSED, ts_error *err G_GNUC_UNUSED)
{
    return TS_OK;
}

static ts_status add_listed(void *context, const value *cells, ts_error *err G_GNUC_UNUSED)
{
    listed_users *list = context;
    const str user = arena_copy(list->memory, value_str(cells[0]));
    buffer_add(&list->ids, &user, sizeof user);
    return TS_OK;
}

static ts_status list_users(request *r, id_set **out, ts_error *err)
{
    report_request wanted;
    TRY(read_report(r, &wanted, err));
    wanted.limit = NULL; /* here it is the export's */
    if (!report_lists(&wanted))
        return error_set(err, TS_ERR_CONFIG, "say whom to export, with reached, dropped, cohort or period");

    g_auto(arena) memory = {0};
    json_auto_t *about = json_object();
    listed_users list = {.memory = &memory};
    ts_status status = run(r, &wanted, &(row_sink){begin_list, add_listed, &list}, about, err);
    if (status == TS_OK)
        status = id_set_of((const str *)(void *)list.ids.data, list.ids.size / sizeof(str), out, err);
    buffer_free(&list.ids);
    return status;
}

/* The export adds tags, an order and a control group to the report's list. */
static ts_status produce_listed(request *r, stream *out, ts_error *err)
{
    g_autoptr(id_set) users = NULL;
    TRY(list_users(r, &users, err));
    const audience_selection who = {.only = users,
                                    .include_suppressed = request_switch(r, "include-suppressed")};
    return export_members(r, &who, out, err);
}

ts_status handle_report_export(request *r, ts_error *err)
{
    return reply_export(r, produce_listed, err);
}
