#include "mapping/compute/report/analysis.h"

#include "mapping/base/suggest.h"
#include "mapping/lang/lexer.h"
#include "mapping/model/names/asked.h"
#include "mapping/model/tag_list.h"

#define OPTION(member, name, placeholder, reports, help)                                                     \
    {name, placeholder, reports, help, offsetof(report_request, member)},
const report_option REPORT_OPTION_TABLE[] = {REPORT_OPTIONS(OPTION){0}};

static const struct report_kind {
    const char *name;
    bool takes_subject;
    const analyser *analyser;
} REPORT_KINDS[REPORT_COUNT] = {
    [REPORT_TREND] = {"trend", true, &TREND_ANALYSER},
    [REPORT_FUNNEL] = {"funnel", true, &FUNNEL_ANALYSER},
    [REPORT_RETENTION] = {"retention", false, &RETENTION_ANALYSER},
    [REPORT_PATHS] = {"paths", false, &PATHS_ANALYSER},
};

const row_column USER_LIST[] = {{"user_id", ROLE_PLAIN}, {0}};

static ts_status find_kind(question *q, ts_error *err)
{
    suggestion nearest = suggestion_for(str_of(q->request.report));
    for (size_t i = 0; i < REPORT_COUNT; i++) {
        if (g_str_equal(REPORT_KINDS[i].name, q->request.report)) {
            q->kind = &REPORT_KINDS[i];
            q->analyser = q->kind->analyser;
            return TS_OK;
        }
        suggestion_offer(&nearest, REPORT_KINDS[i].name);
    }
    error_describe(err, TS_ERR_CONFIG, "unknown report \"%s\"", q->request.report);
    return suggestion_or_list(&nearest, "reports", err);
}

static ts_status check_options(question *q, ts_error *err)
{
    if (q->request.subject && !q->kind->takes_subject)
        return error_set(err, TS_ERR_CONFIG, "report %s takes options only, not \"%s\"", q->kind->name,
                         q->request.subject);
    for (const report_option *o = REPORT_OPTION_TABLE; o->name; o++)
        if (*report_option_text(&q->request, o) && !(o->reports >> (q->kind - REPORT_KINDS) & 1))
            return error_set(err, TS_ERR_CONFIG, "report %s does not take --%s", q->kind->name, o->name);
    return TS_OK;
}

ts_status question_condition(question *q, const char *name, const char *text, const expr **out, ts_error *err)
{
    if (!text)
        return TS_OK;
    return period_blame(name, compile_step(q->now.definitions, text, q->now.clock_us, &q->owner, out, err),
                        err);
}

ts_status question_value(question *q, const char *name, const char *text, const expr **out, ts_error *err)
{
    if (!text)
        return TS_OK;
    return period_blame(
        name, compile_event_value(q->now.definitions, text, q->now.clock_us, &q->owner, out, err), err);
}

ts_status question_add_field(question *q, const char *name, const expr *field, ts_error *err)
{
    if (q->field_count == REPORT_MAX_FIELDS)
        return error_set(err, TS_ERR_CONFIG, "--by takes at most %d fields", REPORT_MAX_FIELDS);
    for (size_t i = 0; i < q->field_count; i++)
        if (expr_same(q->fields[i], field))
            return error_set(err, TS_ERR_CONFIG, "the report is grouped by %s twice", name);
    q->fields[q->field_count] = field;
    q->field_names[q->field_count++] = name;
    return TS_OK;
}

/* Something of the event, or else of its user. Of two mistakes, the one that is further on is the real one.
 */
static ts_status compile_field(question *q, const char *text, const expr **out, ts_error *err)
{
    const store_moment *now = &q->now;
    ts_error as_tag = {0};
    if (compile_event_value(now->definitions, text, now->clock_us, &q->owner, out, err) == TS_OK)
        return TS_OK;
    if (compile_user_value(now->definitions, now->audiences, text, now->clock_us, &q->owner, out, &as_tag) !=
        TS_OK) {
        const bool is_tag = strchr(text, '.') && suffix_type(str_of(text)) != VALUE_MISSING;
        if (is_tag || as_tag.position > err->position || as_tag.status != TS_ERR_CONFIG)
            *err = as_tag;
        return err->status;
    }
    const tag *t = (*out)->index == now->definitions->tag_count
                       ? NULL
                       : &asked_definitions(now->definitions, &q->owner)->tags[(*out)->index];
    q->reads_tags = true;
    if (t && (t->shape == SHAPE_LIST || (t->measure && t->measure->is_list)))
        return error_set(err, TS_ERR_CONFIG, "%s is a list, so it cannot put a user in one group", text);
    return TS_OK;
}

static ts_status read_fields(question *q, ts_error *err)
{
    size_t count = 0;
    char **names = split_at_commas(q->request.by, &q->owner.memory, &count);
    for (size_t i = 0; i < count; i++) {
        const expr *field = NULL;
        TRY(period_blame("by", compile_field(q, names[i], &field, err), err));
        TRY(question_add_field(q, names[i], field, err));
    }
    return TS_OK;
}

/* A list that quietly took in every group would name more people than the figure that was asked about. */
static ts_status read_group(question *q, ts_error *err)
{
    const bool is_needed = report_lists(&q->request) && q->field_count;
    if (!is_needed && !q->request.group)
        return TS_OK;
    size_t count = 0;
    if (q->request.group && q->field_count == 1) {
        q->group = &q->request.group;
        count = 1;
    } else if (q->request.group) {
        q->group = (const char **)split_at_commas(q->request.group, &q->owner.memory, &count);
    }
    if (is_needed && count == q->field_count)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG,
                   "--group goes with a list and --by, and gives one value for each field");
    error_hint(err, "as in --by channel --group web --reached pay");
    return TS_ERR_CONFIG;
}

void question_look_back(question *q, int64_t over_us)
{
    if (over_us && !q->request.from)
        q->from_us = q->to_us - over_us;
}

static ts_status check_period(question *q, ts_error *err)
{
    const definitions *d = q->now.definitions;
    const int64_t gone_until_us =
        MAX(q->now.trimmed_until_us, d->keep_us ? q->now.clock_us - d->keep_us : INT64_MIN);
    if (gone_until_us == INT64_MIN)
        return TS_OK;
    int64_t last_us = q->to_us - 1;
    TRY(period_start_when_known(&q->now, gone_until_us + 1, &q->from_us, err));
    return period_start_when_known(&q->now, gone_until_us + 1, &last_us, err);
}

ts_status question_ask(question *q, const report_request *request, const store_moment *now, ts_error *err)
{
    *q = (question){.request = *request, .now = *now, .from_us = INT64_MIN, .to_us = NEVER_US};
    TRY(find_kind(q, err));
    TRY(check_options(q, err));
    TRY(period_read(now, request->from, request->to, &q->from_us, &q->to_us, err));
    q->to_us = MIN(q->to_us, now->clock_us + 1);
    if (request->audience)
        TRY(period_blame("audience",
                         compile_audience(now->definitions, now->audiences, request->audience, now->clock_us,
                                          &q->owner, &q->audience, err),
                         err));
    TRY(read_fields(q, err));
    TRY(q->analyser->ask(q, err));
    q->reads_tags |= q->audience != NULL;
    q->now.definitions = asked_definitions(now->definitions, &q->owner);
    TRY(read_group(q, err));
    return check_period(q, err);
}

void question_free(question *q)
{
    compiled_free(&q->owner);
}

void question_describe(const question *q, json_t *about)
{
    const time_zone *zone = q->now.definitions->zone;
    json_object_set_new(about, "report", json_string(q->kind->name));
    json_object_set_new(about, "as_of", json_string(time_text_of(q->now.clock_us, zone).text));
    json_object_set_new(about, "from",
                        q->from_us == INT64_MIN ? json_null()
                                                : json_string(time_text_of(q->from_us, zone).text));
    json_object_set_new(about, "to", json_string(time_text_of(MIN(q->to_us, q->now.clock_us), zone).text));
}

void question_set_figures(question *q, const row_column *figures)
{
    for (size_t i = 0; i < q->field_count && !report_lists(&q->request); i++) {
        const char *name = q->field_names[i];
        for (const row_column *figure = figures; figure->name; figure++) {
            if (g_str_equal(figure->name, q->field_names[i])) {
                g_autofree char *distinct = g_strconcat("by_", name, NULL);
                name = arena_copy(&q->owner.memory, str_of(distinct)).data;
            }
        }
        q->columns[q->column_count++] = (row_column){name, ROLE_PLAIN};
    }
    while (figures->name)
        q->columns[q->column_count++] = *figures++;
}
