/* report retention: a user's cohort is the calendar period of their first start event, and they count in each
 * later period in which they return. */
#include "mapping/compute/report/analysis.h"
#include "mapping/compute/tags/filter.h"

enum { DEFAULT_PERIODS = 30, MAX_PERIODS = 1000, RECENT_COHORTS = 1024 };

typedef enum { EVERY_DAY, EVERY_WEEK, EVERY_MONTH } period_unit;
static const char *const UNIT_NAMES[] = {"day", "week", "month"};

typedef struct {
    const expr *start, *comeback; /* NULL for any event */
    period_unit unit;
    size_t periods;
    int64_t listed_cohort;
    size_t listed_period;
} retention_details;

/* A group's key is its fields and its cohort. Its figures are its size, then the users of each period. */
typedef struct {
    analysis base;
    const retention_details *details;
    filter *starts, *comebacks;
    uint32_t recent[RECENT_COHORTS];        /* with no fields, by the cohort's remainder: a group plus one, */
    int64_t recent_cohorts[RECENT_COHORTS]; /* and its cohort */
} retention;

/* Periods are numbered from the one that holds 1970-01-01, a Thursday. Weeks start on Monday. */
static int64_t period_of(const retention_details *details, const time_zone *zone, int64_t time_us)
{
    const int64_t day = day_of(zone_to_local(zone, floor_divide(time_us, SECOND_US)));
    if (details->unit != EVERY_MONTH)
        return details->unit == EVERY_DAY ? day : floor_divide(day + 3, 7);
    const civil_date date = date_from_days(day);
    return (date.year - 1970) * 12 + date.month - 1;
}

static int64_t first_day_of(const retention_details *details, int64_t period)
{
    if (details->unit != EVERY_MONTH)
        return details->unit == EVERY_DAY ? period : period * 7 - 3;
    const int64_t years = floor_divide(period, 12);
    return date_to_days((civil_date){(int)(1970 + years), (int)(period - years * 12) + 1, 1});
}

static ts_status read_unit(const char *text, period_unit *unit, ts_error *err)
{
    for (*unit = EVERY_DAY; *unit <= EVERY_MONTH; (*unit)++)
        if (!text || g_str_equal(text, UNIT_NAMES[*unit]))
            return TS_OK;
    return error_set(err, TS_ERR_CONFIG, "--every is day, week or month, not \"%s\"", text);
}

static ts_status ask(question *q, ts_error *err)
{
    const report_request *request = &q->request;
    retention_details *details = ARENA_NEW(&q->owner.memory, retention_details, 1);
    *details = (retention_details){.periods = DEFAULT_PERIODS};
    q->details = details;
    TRY(question_condition(q, "start", request->start, &details->start, err));
    TRY(question_condition(q, "return", request->comeback, &details->comeback, err));
    TRY(read_unit(request->every, &details->unit, err));
    TRY(period_read_count("periods", request->periods, 1, MAX_PERIODS, &details->periods, err));
    TRY(period_read_count("period", request->period, 0, MAX_PERIODS, &details->listed_period, err));
    int64_t cohort_us = 0;
    TRY(period_read_time(&q->now, "cohort", request->cohort, &cohort_us, err));
    details->listed_cohort = period_of(details, q->now.definitions->zone, cohort_us);
    details->periods = MAX(details->periods, details->listed_period);
    static const row_column FIGURES[] = {{"cohort", ROLE_PLAIN},
                                         {"period", ROLE_PLAIN},
                                         {"cohort_users", ROLE_PLAIN},
                                         {"users", ROLE_PLAIN},
                                         {"rate", ROLE_SHARE},
                                         {"unfinished", ROLE_UNFINISHED},
                                         {0}};
    question_set_figures(q, report_lists(request) ? USER_LIST : FIGURES);
    return TS_OK;
}

static void prepare(analysis *a)
{
    retention *r = (retention *)a;
    r->details = a->question->details;
    frame_need(&a->frame, r->details->start, 0);
    frame_need(&a->frame, r->details->comeback, 0);
    r->starts = frame_filter(&a->frame, (filter){.where = frame_condition(&a->frame, r->details->start)});
    r->comebacks =
        frame_filter(&a->frame, (filter){.where = frame_condition(&a->frame, r->details->comeback)});
    a->groups = figure_table_new(a->question, (r->details->periods + 2) * sizeof(int64_t), REPORT_MAX_ROWS);
}

/* Adds 1 to counts[n] for each period n in which the user counts. */
static void count_returns(retention *r, int64_t start_us, int64_t cohort, int64_t *counts)
{
    frame *f = &r->base.frame;
    const event_subset comebacks = filter_events(f, r->comebacks);
    const int64_t last_period = (int64_t)r->details->periods;
    const bool or_after = r->base.question->request.or_after != NULL;
    int64_t counted = -1;
    for (size_t i = or_after && comebacks.count ? comebacks.count - 1 : 0; i < comebacks.count; i++) {
        const int64_t time_us = event_subset_time(f, comebacks, i);
        if (time_us < start_us)
            continue;
        const int64_t period = period_of(r->details, f->definitions->zone, time_us) - cohort;
        while (or_after && counted < MIN(period, last_period))
            counts[++counted]++;
        if (period > last_period)
            break;
        if (period > counted)
            counts[counted = period]++;
    }
}

static ts_status list_user(retention *r, uint32_t entry, int64_t cohort, ts_error *err)
{
    analysis *a = &r->base;
    const report_request *request = &a->question->request;
    if ((request->cohort && cohort != r->details->listed_cohort) || !analysis_in_group(a, entry))
        return TS_OK;
    int64_t *counts = ARENA_NEW0(&a->frame.work, int64_t, r->details->periods + 1);
    count_returns(r, a->frame.times_us[entry], cohort, counts);
    return !request->period || counts[r->details->listed_period] ? analysis_list_user(a, err) : TS_OK;
}

static ts_status find_group(retention *r, uint32_t entry, int64_t cohort, uint32_t *number, ts_error *err)
{
    analysis *a = &r->base;
    const size_t place = (uint64_t)cohort % RECENT_COHORTS;
    if (r->recent[place] && r->recent_cohorts[place] == cohort) {
        *number = r->recent[place] - 1;
        return TS_OK;
    }
    analysis_start_key(a, entry);
    buffer_add_fixed(&a->key, GUINT64_SWAP_LE_BE((uint64_t)cohort ^ CELL_MISSING), sizeof cohort); /* sorts */
    TRY(figure_table_find(&a->groups, buffer_str(&a->key), number, err));
    r->recent[place] = a->question->field_count ? 0 : *number + 1;
    r->recent_cohorts[place] = cohort;
    return TS_OK;
}

static ts_status add(analysis *a, ts_error *err)
{
    retention *r = (retention *)a;
    const event_subset starts = filter_events(&a->frame, r->starts);
    if (starts.count == 0)
        return TS_OK;
    const uint32_t entry = a->question->field_count ? analysis_first_event(a, starts) : starts.at[0];
    const int64_t start_us = a->frame.times_us[entry];
    const int64_t cohort = period_of(r->details, a->frame.definitions->zone, start_us);
    if (report_lists(&a->question->request))
        return list_user(r, entry, cohort, err);

    uint32_t number = 0;
    TRY(find_group(r, entry, cohort, &number, err));
    int64_t *figures = figure_table_figures(&a->groups, number);
    figures[0]++;
    count_returns(r, start_us, cohort, figures + 1);
    return TS_OK;
}

static void merge_group(void *context, void *figures, void *other_figures)
{
    for (size_t i = 0; i < ((const retention *)context)->details->periods + 2; i++)
        ((int64_t *)figures)[i] += ((const int64_t *)other_figures)[i];
}

static int64_t cohort_of(sorted_group group)
{
    const uint64_t sortable = cursor_fixed(&group.rest, sizeof(int64_t));
    return (int64_t)(GUINT64_SWAP_LE_BE(sortable) ^ CELL_MISSING);
}

/* The periods of a cohort that have begun by the end of the report. */
static size_t count_begun(const retention *r, int64_t cohort)
{
    const question *q = r->base.question;
    const int64_t later = period_of(r->details, q->now.definitions->zone, q->to_us - 1) - cohort;
    return (size_t)CLAMP(later, 0, (int64_t)r->details->periods) + 1;
}

static ts_status send_cohort(retention *r, const sorted_group *group, ts_error *err)
{
    analysis *a = &r->base;
    const int64_t cohort = cohort_of(*group);
    const int64_t open_period = period_of(r->details, a->frame.definitions->zone, a->question->to_us);
    const int64_t *counts = figure_table_figures(&a->groups, group->number);
    const value name = date_value(first_day_of(r->details, cohort), EXPR_DATE, &a->frame.results);
    for (int64_t period = 0, begun = (int64_t)count_begun(r, cohort); period < begun; period++) {
        const value figures[] = {name,
                                 value_integer(period),
                                 value_integer(counts[0]),
                                 value_integer(counts[period + 1]),
                                 share_of(counts[period + 1], counts[0]),
                                 value_boolean(cohort + period >= open_period)};
        TRY(analysis_send_row(a, group, figures, err));
    }
    return TS_OK;
}

static ts_status finish(analysis *a, json_t *about, ts_error *err)
{
    retention *r = (retention *)a;
    json_object_set_new(about, "every", json_string(UNIT_NAMES[r->details->unit]));
    const sorted_group *groups = analysis_sort_groups(a);
    size_t row_count = 0;
    for (size_t i = 0; i < a->groups.keys.count; i++)
        row_count += count_begun(r, cohort_of(groups[i]));
    TRY(analysis_begin_rows(a, row_count, err));
    for (size_t i = 0; i < a->groups.keys.count; i++)
        TRY(send_cohort(r, &groups[i], err));
    return TS_OK;
}

const analyser RETENTION_ANALYSER = {sizeof(retention), ask, prepare, add, merge_group, finish, NULL, NULL};
