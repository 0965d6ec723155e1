/* report trend: one measure over everyone's events, in groups. */
#include <stdlib.h>

#include "mapping/compute/report/group_finder.h"
#include "mapping/compute/tags/measure_plan.h"
#include "mapping/lang/expr_write.h"

typedef struct {
    measure measure; /* without its `by` and `over` */
    size_t limit;    /* 0 for all rows */
} trend_details;

typedef struct {
    summary seen;
    user_count users;
    buffer best_text; /* what seen.best points into */
} trend_group;

typedef struct {
    analysis base;
    measure_plan plan;
    group_finder finder;
    bool takes_single_events; /* otherwise all of a group's events at once */
    bool pools_values;
    figure_table values; /* if it does: a group's key, then a value, to the value's weight */
} trend;

static void write_slot_name(buffer *out, const expr *leaf, const void *configuration)
{
    buffer_add_text(out, ((const definitions *)configuration)->slots[leaf->index].name);
}

static ts_status ask(question *q, ts_error *err)
{
    if (!q->request.subject) {
        error_describe(err, TS_ERR_CONFIG, "report trend needs a measure");
        error_hint(err, "as in: tagsync report trend 'count()' --by date");
        return TS_ERR_CONFIG;
    }
    const measure *m = NULL;
    TRY(compile_measure(q->now.definitions, q->request.subject, q->now.clock_us, &q->owner, &m, err));
    trend_details *details = ARENA_NEW0(&q->owner.memory, trend_details, 1);
    q->details = details;
    details->measure = *m;
    details->measure.by = NULL;
    details->measure.over_us = 0;
    TRY(period_read_count("limit", q->request.limit, 1, REPORT_MAX_ROWS, &details->limit, err));
    if (m->over_us)
        q->from_us = MAX(q->from_us, q->to_us - m->over_us);
    if (m->by) {
        g_auto(buffer) name = {0};
        expr_write(&name, m->by, write_slot_name, q->now.definitions);
        TRY(question_add_field(q, arena_copy(&q->owner.memory, buffer_str(&name)).data, m->by, err));
    }
    question_set_figures(q, (const row_column[]){{"value", ROLE_AMOUNT}, {"users", ROLE_PLAIN}, {0}});
    return TS_OK;
}

static void prepare(analysis *a)
{
    trend *t = (trend *)a;
    const measure *m = &((const trend_details *)a->question->details)->measure;
    measure_prepare(&t->plan, &a->frame, m);
    a->adds_many = true;
    const bool ranks = m->function->operation == OPERATION_RANK;
    /* Sessions belong to a user, so two users never share one, whatever its id. */
    t->pools_values =
        ranks || (m->function->operation == OPERATION_DISTINCT && m->arguments[0]->op != EXPR_SESSION);
    const measure_operation operation = m->function->operation;
    t->takes_single_events = operation != OPERATION_DISTINCT && operation != OPERATION_RANK &&
                             operation != OPERATION_SESSION_SECONDS;
    t->finder.texts = figure_table_new(a->question, 0, SIZE_MAX);
    t->values = figure_table_new(a->question, ranks ? sizeof(total) : 0, SIZE_MAX);
    a->groups = figure_table_new(a->question, sizeof(trend_group), REPORT_MAX_ROWS);
}

static void release(analysis *a)
{
    for (size_t i = 0; i < a->groups.keys.count; i++)
        buffer_free(&((trend_group *)figure_table_figures(&a->groups, i))->best_text);
    figure_table_free(&((trend *)a)->values);
    figure_table_free(&((trend *)a)->finder.texts);
}

static ts_status pool_values(trend *t, str group_key, event_subset events, ts_error *err)
{
    analysis *a = &t->base;
    const grouping values = group_events(&a->frame, t->plan.argument, events);
    const total *weights = t->values.figure_size ? measure_weigh(&t->plan, values, events) : NULL;
    for (size_t i = 0; i < values.count; i++) {
        a->key.size = 0;
        buffer_add_str(&a->key, group_key);
        key_add_cell(&a->key, &a->frame, t->plan.argument, values.keys[i]);
        uint32_t number = 0;
        TRY(figure_table_find(&t->values, buffer_str(&a->key), &number, err));
        if (weights)
            total_merge(figure_table_figures(&t->values, number), measure_weight_kind(&t->plan), &weights[i]);
    }
    return TS_OK;
}

static inline ts_status add_to_group(trend *t, size_t number, event_subset events, ts_error *err)
{
    analysis *a = &t->base;
    trend_group *group = figure_table_figures(&a->groups, number);
    for (size_t i = 0; i < (a->frame.block ? events.count : 1); i++)
        user_count_add(&group->users, &a->frame, events.at[i]);
    if (t->pools_values)
        return pool_values(t, a->groups.keys.texts[number], events, err);

    MEASURE_CODE[t->plan.measure->function->operation].gather(&t->plan, events, &group->seen);
    value *best = &group->seen.best;
    if (best->kind != VALUE_STRING || best->text == group->best_text.data)
        return TS_OK;
    const size_t capacity = group->best_text.capacity;
    group->best_text.size = 0;
    buffer_add_str(&group->best_text, value_str(*best));
    best->text = group->best_text.data;
    return figure_table_charge(&a->groups, group->best_text.capacity - capacity, err);
}

/* The commonest trend, and the cheapest, so that a call for each event would be much of it. */
static void count_events(analysis *a, const cell *numbers, event_subset events)
{
    trend_group *restrict groups = figure_table_figures(&a->groups, 0);
    for (size_t i = 0; i < events.count; i++) {
        groups[numbers[i]].seen.count++;
        user_count_add(&groups[numbers[i]].users, &a->frame, events.at[i]);
    }
}

static ts_status add(analysis *a, ts_error *err)
{
    trend *t = (trend *)a;
    const event_subset events = filter_events(&a->frame, t->plan.filter);
    if (events.count == 0)
        return TS_OK;
    if (a->question->field_count == 0) {
        TRY(a->groups.keys.count ? TS_OK : analysis_ensure_total(a, err));
        /* A pick takes the events to be in order of time, which those of several users are not. */
        const bool is_in_order = !a->frame.block || t->plan.measure->function->operation != OPERATION_PICK;
        for (size_t i = 0; !is_in_order && i < events.count; i++)
            TRY(add_to_group(t, 0, event_subset_part(events, i, i + 1), err));
        return is_in_order ? add_to_group(t, 0, events, err) : TS_OK;
    }
    const cell *numbers = NULL;
    TRY(group_finder_find(&t->finder, a, events, &numbers, err));
    if (t->takes_single_events && !t->plan.argument) {
        count_events(a, numbers, events);
        return TS_OK;
    }
    if (t->takes_single_events) {
        for (size_t i = 0; i < events.count; i++)
            TRY(add_to_group(t, numbers[i], event_subset_part(events, i, i + 1), err));
        return TS_OK;
    }
    const grouping groups = group_numbers(&a->frame, numbers, frame_places(&a->frame, events.count));
    const event_subset *parts = grouping_split(&a->frame, groups, events);
    for (size_t i = 0; i < groups.count; i++)
        TRY(add_to_group(t, groups.keys[i], parts[i], err));
    return TS_OK;
}

static void merge_group(void *context, void *figures, void *other_figures)
{
    trend_group *group = figures;
    const trend_group *other = other_figures;
    summary_merge(&((trend *)context)->plan, &group->seen, &other->seen);
    group->users.count += other->users.count;
}

static void merge_weight(void *context, void *weight, void *other)
{
    const trend *t = context;
    if (t->values.figure_size)
        total_merge(weight, measure_weight_kind(&t->plan), other);
}

static ts_status merge_values(analysis *a, analysis *other, ts_error *err)
{
    return figure_table_merge(&((trend *)a)->values, &((trend *)other)->values, merge_weight, a, err);
}

/* Leaves `key` at the pooled value, and returns the number of its group. */
static uint32_t find_group_of_value(trend *t, size_t number, cursor *key)
{
    analysis *a = &t->base;
    const str whole = t->values.keys.texts[number];
    *key = cursor_of(whole);
    for (size_t i = 0; i < a->question->field_count; i++)
        key_read_value(key, a->fields[i], &a->frame.work);
    arena_reset(&a->frame.work);
    return text_table_find(&a->groups.keys, (str){whole.data, whole.size - cursor_left(key)});
}

/* Counts the values of each group, which is all that `distinct` needs, and then ranks them. */
static void summarise_pool(trend *t)
{
    analysis *a = &t->base;
    cursor key;
    for (size_t i = 0; i < t->values.keys.count; i++)
        ((trend_group *)figure_table_figures(&a->groups, find_group_of_value(t, i, &key)))->seen.count++;
    if (t->values.figure_size == 0)
        return;

    arena *memory = &a->frame.results;
    candidate **ends = ARENA_NEW(memory, candidate *, a->groups.keys.count);
    for (size_t i = 0; i < a->groups.keys.count; i++)
        ends[i] = ARENA_NEW(memory, candidate,
                            (size_t)((trend_group *)figure_table_figures(&a->groups, i))->seen.count);
    for (size_t i = 0; i < t->values.keys.count; i++) {
        const uint32_t group = find_group_of_value(t, i, &key);
        *ends[group]++ = (candidate){key_read_value(&key, t->plan.argument, memory),
                                     measure_weight(&t->plan, figure_table_figures(&t->values, i))};
    }
    for (size_t i = 0; i < a->groups.keys.count; i++) {
        summary *seen = &((trend_group *)figure_table_figures(&a->groups, i))->seen;
        seen->best = measure_rank(t->plan.measure, ends[i] - seen->count, (size_t)seen->count, memory);
    }
}

static ts_status finish(analysis *a, json_t *about G_GNUC_UNUSED, ts_error *err)
{
    trend *t = (trend *)a;
    summarise_pool(t);
    TRY(analysis_ensure_total(a, err));

    size_t count = a->groups.keys.count;
    const sorted_group *groups = analysis_sort_groups(a);
    candidate *rows = ARENA_NEW(&a->frame.results, candidate, count); /* a place in `groups`, and the value */
    for (size_t i = 0; i < count; i++) {
        const trend_group *group = figure_table_figures(&a->groups, groups[i].number);
        rows[i] =
            (candidate){value_integer((int64_t)i),
                        MEASURE_CODE[t->plan.measure->function->operation].finish(&t->plan, &group->seen)};
    }
    const size_t limit = ((const trend_details *)a->question->details)->limit;
    if (limit) {
        qsort(rows, count, sizeof *rows, candidate_order);
        count = MIN(count, limit);
    }
    TRY(analysis_begin_rows(a, count, err));
    for (size_t i = 0; i < count; i++) {
        const sorted_group *group = &groups[rows[i].key.integer];
        const int64_t users =
            ((const trend_group *)figure_table_figures(&a->groups, group->number))->users.count;
        TRY(analysis_send_row(a, group, (const value[]){rows[i].weight, value_integer(users)}, err));
    }
    return TS_OK;
}

const analyser TREND_ANALYSER = {sizeof(trend), ask,    prepare,      add,
                                 merge_group,   finish, merge_values, release};
