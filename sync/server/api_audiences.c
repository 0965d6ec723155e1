/* Audiences and the catalogue of tags, which the engine answers. */
#include "sync/query/export.h"
#include "sync/server/handlers.h"

enum { DEFAULT_PAGE_MEMBERS = 100 };

static audience_selection selection_of(const request *r)
{
    return (audience_selection){.condition = request_text(r, "audience"),
                                .include_suppressed = request_switch(r, "include-suppressed")};
}

static ts_status choose_with_ids(request *r, audience_selection *who, ts_error *err)
{
    *who = selection_of(r);
    who->trusts_ids = request_switch(r, "trust-ids");
    TRY(request_id_set(r, "ids", &who->only, err));
    return request_id_set(r, "exclude-ids", &who->excluded, err);
}

ts_status handle_count(request *r, ts_error *err)
{
    g_auto(audience_selection) who = {0};
    audience_size size;
    TRY(choose_with_ids(r, &who, err));
    TRY(audience_count(r->worker->view, &who, &size, err));
    return reply_json(r, json_pack("{sI sI}", "count", (json_int_t)size.members, "suppressed",
                                   (json_int_t)size.suppressed));
}

static ts_status read_breakdown_kind(const char *name, breakdown_kind *out, ts_error *err)
{
    static const char *const NAMES[] = {
        [BREAKDOWN_AUTOMATIC] = "automatic",
        [BREAKDOWN_VALUES] = "values",
        [BREAKDOWN_HISTOGRAM] = "histogram",
        [BREAKDOWN_QUANTILES] = "quantiles",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        if (!name || g_str_equal(name, NAMES[i])) {
            *out = (breakdown_kind)i;
            return TS_OK;
        }
    return error_set(err, TS_ERR_CONFIG, "\"kind\" must be values, histogram, quantiles or automatic");
}

ts_status handle_breakdown(request *r, ts_error *err)
{
    const audience_selection who = selection_of(r);
    breakdown_request by = {.tag = request_text(r, "by")};
    int64_t buckets = 0;
    json_t *result = NULL;
    TRY(read_breakdown_kind(request_text(r, "kind"), &by.kind, err));
    TRY(request_number(r, "buckets", 1, BREAKDOWN_MAX_BUCKETS, &buckets, err));
    by.buckets = (size_t)buckets;
    TRY(audience_breakdown(r->worker->view, &who, &by, &result, err));
    return reply_json(r, result);
}

ts_status handle_members(request *r, ts_error *err)
{
    const audience_selection who = selection_of(r);
    int64_t size = DEFAULT_PAGE_MEMBERS;
    json_t *result = NULL;
    TRY(request_number(r, "limit", 1, PAGE_MAX_MEMBERS, &size, err));
    const page_request page = {request_text(r, "tags"), request_text(r, "after"), (size_t)size};
    TRY(audience_page(r->worker->view, &who, &page, &result, err));
    return reply_json(r, result);
}

static ts_status read_format(const request *r, output_format *out, ts_error *err)
{
    const char *name = request_text(r, "format");
    return output_format_parse(name ? name : "csv", out, err);
}

/* There is no `changes` here: it may advance only once the file is safe, which a server cannot know. */
static ts_status produce_export(request *r, stream *out, ts_error *err)
{
    g_auto(audience_selection) who = {0};
    TRY(r->name ? choose_from_report(r, &who, err) : choose_with_ids(r, &who, err));
    export_request wanted = {
        .who = who,
        .tags = request_text(r, "tags"),
        .order_by = request_text(r, "order-by"),
        .limit = request_text(r, "limit"),
        .holdout = request_text(r, "holdout"),
        .campaign = request_text(r, "campaign"),
    };
    const output_sink sink = {.write = stream_write, .context = out};
    export_totals totals;
    TRY(read_format(r, &wanted.format, err));
    return audience_export(r->worker->view, &wanted, &sink, &totals, err);
}

/* Of an audience, or of the list of the report that the path names. */
ts_status handle_export(request *r, ts_error *err)
{
    output_format format = OUTPUT_CSV;
    TRY(read_format(r, &format, err));
    TRY(reply_stream(r, format == OUTPUT_CSV ? TYPE_CSV : TYPE_JSON_LINES, produce_export, err));
    reply_as_file(r, format == OUTPUT_CSV ? "audience.csv" : "audience.jsonl");
    return TS_OK;
}

ts_status handle_audiences(request *r, ts_error *err)
{
    json_t *list = NULL;
    TRY(audience_list(r->worker->view, request_switch(r, "include-suppressed"), &list, err));
    return reply_json(r, json_pack("{so}", "audiences", list));
}

ts_status handle_tags(request *r, ts_error *err)
{
    json_t *catalogue = NULL;
    TRY(audience_catalogue(r->worker->view, request_text(r, "tags"), &catalogue, err));
    return reply_json(r, catalogue);
}
