/* report funnel: users at each step of an ordered funnel, or sessions with each label of a last_visit one. */
#include "mapping/base/rank.h"
#include "mapping/compute/funnel/funnel_plan.h"
#include "mapping/compute/report/analysis.h"

/* Users arrive in the order of their hashes, so the first of them are a fair sample. */
enum { MAX_GAPS = 1 << 21 };

/* A group has one of these for each step, or for each label. */
typedef struct {
    user_count users;
    int64_t sessions;
    uint32_t *gaps; /* whole seconds since the step before, one for each user up to MAX_GAPS on a thread */
    size_t gap_count, gap_capacity;
} stage;

typedef struct {
    analysis base;
    const funnel_details *details;
    funnel_plan plan;
    filter *entries; /* the events that start an attempt; the first gives a user their group */
    size_t stage_count;
} funnel_report;

static void prepare(analysis *a)
{
    funnel_report *r = (funnel_report *)a;
    r->details = a->question->details;
    const funnel *f = r->details->funnel;
    funnel_prepare(&r->plan, &a->frame, f);
    r->plan.wants_levels_only = !report_lists(&a->question->request);
    r->entries = frame_filter(&a->frame, (filter){.where = r->plan.steps[0], .present = {r->plan.same}});
    a->adds_many = f->mode == FUNNEL_LAST_VISIT;
    r->stage_count = f->mode == FUNNEL_ORDERED ? f->step_count : LABEL_COUNT;
    a->groups =
        figure_table_new(a->question, r->stage_count * sizeof(stage), REPORT_MAX_ROWS / r->stage_count);
}

static void release(analysis *a)
{
    stage *stages = (stage *)(void *)a->groups.figures.data;
    for (size_t i = 0; i < a->groups.figures.size / sizeof *stages; i++)
        g_free(stages[i].gaps);
}

static ts_status find_stages(analysis *a, uint32_t position, stage **stages, ts_error *err)
{
    uint32_t number = 0;
    if (a->question->field_count || !a->groups.keys.count) {
        analysis_start_key(a, position);
        TRY(figure_table_find(&a->groups, buffer_str(&a->key), &number, err));
    }
    *stages = figure_table_figures(&a->groups, number);
    return TS_OK;
}

static ts_status add_gap(analysis *a, stage *s, int64_t gap_us, ts_error *err)
{
    if (s->gap_count == MAX_GAPS)
        return TS_OK;
    if (s->gap_count == s->gap_capacity) {
        const size_t more = MAX(s->gap_capacity, 4);
        TRY(figure_table_charge(&a->groups, more * sizeof *s->gaps, err));
        s->gap_capacity += more;
        s->gaps = g_renew(uint32_t, s->gaps, s->gap_capacity);
    }
    s->gaps[s->gap_count++] = (uint32_t)MIN(gap_us / SECOND_US, UINT32_MAX);
    return TS_OK;
}

static ts_status add_attempts(funnel_report *r, const funnel_events *events, ts_error *err)
{
    analysis *a = &r->base;
    ordered_result result;
    ordered_match(&r->plan, events, &result);
    if (result.level == 0)
        return TS_OK;
    const uint32_t entry =
        a->question->field_count ? analysis_first_event(a, filter_events(&a->frame, r->entries)) : 0;
    const report_request *request = &a->question->request;
    if (report_lists(request)) {
        const size_t depth = r->details->listed + 1;
        bool is_listed = request->dropped ? result.level == depth : result.level >= depth;
        if (is_listed && (request->expired || request->in_progress))
            is_listed =
                (attempt_deadline(&r->plan, &result.current) <= a->frame.clock_us) == !!request->expired;
        return is_listed && analysis_in_group(a, entry) ? analysis_list_user(a, err) : TS_OK;
    }
    stage *stages = NULL;
    TRY(find_stages(a, entry, &stages, err));
    for (size_t step = 0; step < result.level; step++) {
        stages[step].users.count++;
        if (step)
            TRY(add_gap(a, &stages[step], result.gap_us[step], err));
    }
    return TS_OK;
}

static bool has_label(const visit *v, size_t label)
{
    return label == LABEL_INTERVAL ? v->is_interval : v->is_ordered == (label == LABEL_ORDERED);
}

static ts_status list_visits(funnel_report *r, const visit *visits, size_t count, ts_error *err)
{
    analysis *a = &r->base;
    const question *q = a->question;
    for (const visit *v = visits; v < visits + count; v++) {
        if ((q->request.reached && !has_label(v, r->details->listed)) ||
            !analysis_in_group(a, analysis_first_event(a, v->step_events)))
            continue;
        if (!q->request.sessions)
            return analysis_list_user(a, err);
        time_text began;
        const value cells[] = {
            value_string(a->frame.timeline->user), column_value(&a->frame, r->plan.session, v->session),
            period_time_value(&q->now, event_subset_time(&a->frame, v->step_events, 0), &began),
            visit_labels(v)};
        TRY(q->sink.row(q->sink.context, cells, err));
    }
    return TS_OK;
}

static ts_status add_visits(funnel_report *r, const funnel_events *events, ts_error *err)
{
    analysis *a = &r->base;
    const visit *visits = NULL;
    const size_t count = last_visit_judge(&r->plan, events, &visits);
    if (report_lists(&a->question->request))
        return list_visits(r, visits, count, err);
    stage *stages = NULL;
    for (const visit *v = visits; v < visits + count; v++) {
        if (!stages || a->question->field_count)
            TRY(find_stages(a, analysis_first_event(a, v->step_events), &stages, err));
        for (size_t label = 0; label < LABEL_COUNT; label++) {
            if (has_label(v, label)) {
                stages[label].sessions++;
                user_count_add(&stages[label].users, &a->frame, v->step_events.at[0]);
            }
        }
    }
    return TS_OK;
}

static ts_status add(analysis *a, ts_error *err)
{
    funnel_report *r = (funnel_report *)a;
    int64_t due_us = NEVER_US;
    const funnel_events events = funnel_find_events(&r->plan, 0, &due_us);
    if (events.step_events.count == 0)
        return TS_OK;
    return r->plan.funnel->mode == FUNNEL_ORDERED ? add_attempts(r, &events, err)
                                                  : add_visits(r, &events, err);
}

static void merge_group(void *context, void *figures, void *other_figures)
{
    for (size_t i = 0; i < ((const funnel_report *)context)->stage_count; i++) {
        stage *s = (stage *)figures + i;
        const stage *other = (const stage *)other_figures + i;
        s->users.count += other->users.count;
        s->sessions += other->sessions;
        if (other->gap_count == 0)
            continue;
        s->gap_capacity = s->gap_count + other->gap_count;
        s->gaps = g_renew(uint32_t, s->gaps, s->gap_capacity);
        memcpy(s->gaps + s->gap_count, other->gaps, other->gap_count * sizeof *s->gaps);
        s->gap_count += other->gap_count;
    }
}

static value median_gap(const stage *s)
{
    if (s->gap_count == 0)
        return value_missing();
    g_autofree uint64_t *wide = g_new(uint64_t, s->gap_count);
    for (size_t i = 0; i < s->gap_count; i++)
        wide[i] = s->gaps[i];
    const uint64_t upper = number_at_rank(wide, s->gap_count, s->gap_count / 2);
    uint64_t next_below = 0;
    size_t below = 0;
    for (size_t i = 0; i < s->gap_count; i++) {
        below += s->gaps[i] < upper;
        next_below = MAX(next_below, s->gaps[i] < upper ? s->gaps[i] : 0);
    }
    return value_double(((double)(below > (s->gap_count - 1) / 2 ? next_below : upper) + (double)upper) / 2);
}

static ts_status send_steps(funnel_report *r, const sorted_group *group, json_t *about, ts_error *err)
{
    const stage *stages = figure_table_figures(&r->base.groups, group->number);
    for (size_t step = 0; step < r->stage_count; step++) {
        const int64_t users = stages[step].users.count;
        const value figures[] = {
            value_string(str_of(r->plan.funnel->steps[step].name)),
            value_integer(users),
            share_of(users, stages[0].users.count),
            share_of(users, step ? stages[step - 1].users.count : 0),
            step + 1 < r->stage_count ? value_integer(users - stages[step + 1].users.count) : value_missing(),
            median_gap(&stages[step]),
        };
        if (step && (int64_t)stages[step].gap_count < users)
            json_object_set_new(about, "medians_sampled", json_true());
        TRY(analysis_send_row(&r->base, group, figures, err));
    }
    return TS_OK;
}

static ts_status send_labels(funnel_report *r, const sorted_group *group, ts_error *err)
{
    const stage *stages = figure_table_figures(&r->base.groups, group->number);
    const int64_t sessions = stages[LABEL_ORDERED].sessions + stages[LABEL_OUT_OF_ORDER].sessions;
    for (size_t label = 0; label < LABEL_COUNT; label++) {
        const value figures[] = {value_string(str_of(FUNNEL_LABELS[FUNNEL_LAST_VISIT][label])),
                                 value_integer(stages[label].sessions),
                                 share_of(stages[label].sessions, sessions),
                                 value_integer(stages[label].users.count)};
        if (label != LABEL_INTERVAL || r->plan.funnel->has_interval)
            TRY(analysis_send_row(&r->base, group, figures, err));
    }
    return TS_OK;
}

static ts_status finish(analysis *a, json_t *about, ts_error *err)
{
    funnel_report *r = (funnel_report *)a;
    const bool has_steps = r->plan.funnel->mode == FUNNEL_ORDERED;
    json_object_set_new(about, "mode", json_string(FUNNEL_MODES[r->plan.funnel->mode]));
    TRY(analysis_ensure_total(a, err));
    const sorted_group *groups = analysis_sort_groups(a);
    TRY(analysis_begin_rows(a, a->groups.keys.count * r->stage_count, err));
    for (size_t i = 0; i < a->groups.keys.count; i++)
        TRY(has_steps ? send_steps(r, &groups[i], about, err) : send_labels(r, &groups[i], err));
    return TS_OK;
}

const analyser FUNNEL_ANALYSER = {
    sizeof(funnel_report), funnel_report_ask, prepare, add, merge_group, finish, NULL, release};
