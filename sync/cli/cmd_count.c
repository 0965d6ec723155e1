#include "sync/cli/output.h"
#include "sync/cli/selection.h"

static void add_member(table *t, const json_t *object, const char *name)
{
    table_add_value(t, cli_value_of(json_object_get(object, name)));
}

static void note_suppressed(const cli *c, json_int_t suppressed)
{
    if (cli_suppresses(c))
        cli_print(stderr, "%lld suppressed, and not counted", suppressed);
}

static ts_status print_size(const cli *c, const audience_selection *who, ts_error *err)
{
    audience_size size;
    TRY(audience_count(c->view, who, &size, err));
    if (c->json) {
        cli_print_json(json_pack("{sI sI}", "count", (json_int_t)size.members, "suppressed",
                                 (json_int_t)size.suppressed));
        return TS_OK;
    }
    cli_print(stdout, "%" G_GUINT64_FORMAT, size.members);
    fflush(stdout);
    note_suppressed(c, (json_int_t)size.suppressed);
    return TS_OK;
}

/* With the fewest digits that leave every bound as it is. */
static ts_status print_query(const cli *c, const audience_selection *who, ts_error *err)
{
    json_auto_t *body = NULL;
    TRY(audience_explain(c->view, who, &body, err));
    if (json_object_get(body, "reason"))
        cli_print(stderr, "the store answers this, since %s", json_text_at(body, "reason"));
    else
        cli_print(stderr, "the engine answers this");
    const size_t layout = c->json ? JSON_COMPACT : JSON_INDENT(2);
    g_autofree char *text = json_dumps(body, layout | JSON_REAL_PRECISION(15));
    json_auto_t *read_back = json_loads(text, 0, NULL);
    json_dumpf(body, stdout,
               layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(json_equal(body, read_back) ? 15 : 17));
    putchar('\n');
    return TS_OK;
}

static ts_status print_audiences(cli *c, ts_error *err)
{
    json_auto_t *list = NULL;
    g_autoptr(table) t = table_new();
    TRY(audience_list(c->view, cli_switch(c, "include-suppressed"), &list, err));
    table_add_headings(t, (const char *[]){"audience", "users", "suppressed", "condition", NULL});
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *fault = json_text_at(entry, "error");
        add_member(t, entry, "name");
        add_member(t, entry, "count");
        add_member(t, entry, "suppressed");
        table_add_prose(t, json_text_at(entry, "condition"));
        table_end_row(t);
        if (fault) {
            cli_print(stderr, "error: %s", fault);
            c->exit_code = EXIT_USAGE;
        }
    }
    if (c->json)
        cli_print_json(json_pack("{sO}", "audiences", list));
    else if (json_array_size(list))
        cli_print_table(t);
    else
        cli_print(
            stderr,
            "the configuration names no audiences; to count everyone: tagsync count 'user_id is not null'");
    return TS_OK;
}

static void add_share(table *t, json_int_t count, json_int_t members)
{
    table_add_number(t, "%lld", count);
    table_add_number(t, "%.1f%%", members ? 100.0 * (double)count / (double)members : 0.0);
    table_add_bar(t, (double)count);
    table_end_row(t);
}

/* `bound` names the second column of a bucket that is a range, and is NULL for values. */
static void print_buckets(const json_t *result, const char *bound)
{
    static const char *const REMAINDERS[] = {"other", "missing"};
    const json_t *buckets = json_object_get(result, "buckets");
    const json_int_t members = json_integer_at(result, "count");
    g_autoptr(table) t = table_new();
    table_add_headings(t, bound ? (const char *[]){"from", bound, "users", "share", NULL}
                                : (const char *[]){"value", "users", "share", NULL});
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        const json_t *bucket = json_array_get(buckets, i);
        add_member(t, bucket, bound ? "from" : "value");
        if (bound)
            add_member(t, bucket, bound);
        add_share(t, json_integer_at(bucket, "count"), members);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(REMAINDERS); i++) {
        const json_int_t count = json_integer_at(result, REMAINDERS[i]);
        if (!count)
            continue;
        table_add_number(t, "(%s)", REMAINDERS[i]);
        if (bound)
            table_add_text(t, STR(""));
        add_share(t, count, members);
    }
    cli_print_table(t);
}

static ts_status print_breakdown(const cli *c, const audience_selection *who, ts_error *err)
{
    int64_t buckets = 0;
    breakdown_request by = {.tag = cli_text(c, "by")};
    if (cli_text(c, "quantiles") && cli_text(c, "buckets"))
        return error_set(err, TS_ERR_CONFIG, "give --buckets or --quantiles, not both");
    TRY(cli_number(c, "buckets", 1, BREAKDOWN_MAX_BUCKETS, &buckets, err));
    TRY(cli_number(c, "quantiles", 2, BREAKDOWN_MAX_BUCKETS, &buckets, err));
    by.kind = cli_text(c, "quantiles") ? BREAKDOWN_QUANTILES : BREAKDOWN_AUTOMATIC;
    by.buckets = (size_t)buckets;
    json_auto_t *result = NULL;
    TRY(audience_breakdown(c->view, who, &by, &result, err));
    if (c->json) {
        cli_print_json(json_incref(result));
        return TS_OK;
    }
    const json_t *cuts = json_object_get(result, "cuts");
    print_buckets(result, cuts ? "to" : json_object_get(result, "other") ? NULL : "below");
    if (json_array_size(cuts)) {
        g_autofree char *text = json_dumps(cuts, JSON_EMBED | JSON_REAL_PRECISION(15));
        cli_print(stdout, "cut points: %s", text);
    }
    fflush(stdout);
    note_suppressed(c, json_integer_at(result, "suppressed"));
    return TS_OK;
}

static ts_status run(cli *c, ts_error *err)
{
    g_auto(audience_selection) who = {0};
    if (!cli_text(c, "by") && (cli_text(c, "quantiles") || cli_text(c, "buckets")))
        return error_set(err, TS_ERR_CONFIG, "name the tag to break the audience down by, with --by TAG");
    TRY(cli_selection(c, &who, err));
    const bool has_lists = who.only || who.excluded;
    if (cli_switch(c, "explain") && (has_lists || cli_text(c, "by")))
        return error_set(err, TS_ERR_CONFIG,
                         "--explain shows a condition's query, with no --by or list of ids");
    if (cli_switch(c, "explain"))
        return print_query(c, &who, err);
    if (cli_text(c, "by"))
        return print_breakdown(c, &who, err);
    return who.condition || has_lists ? print_size(c, &who, err) : print_audiences(c, err);
}

const command count_command = {
    .name = "count",
    .usage = "[AUDIENCE]",
    .summary = "print the exact size of an audience, or break it down by a tag",
    .example = "tagsync count \"abandoners and usage.spend_d > 100\"",
    .details = "AUDIENCE is a name or a condition. With neither it nor --by, every named audience is listed.",
    .options =
        (const option[]){
            {"by", 0, "TAG", "top values of a text, or a histogram of a number; or of an expression"},
            {"buckets", 0, "N", "with --by: at most this many rows (default 20)"},
            {"quantiles", 0, "N", "with --by: exact cut points for N tiers of equal size"},
            SELECTION_OPTIONS,
            {"explain", 0, NULL, "say whether the engine or the store answers, and print the engine's query"},
            {0}},
    .max_arguments = 1,
    .needs = NEEDS_VIEW,
    .run = run,
};
