#include "mapping/compute/report/analysis.h"

#include "mapping/lang/pattern.h"

#include <stdlib.h>

#include "mapping/compute/tags/total.h"

analysis *analysis_new(question *q)
{
    const definitions *d = q->now.definitions;
    analysis *a = g_malloc0(q->analyser->state_size);
    a->question = q;
    frame_init(&a->frame, d);
    for (size_t i = 0; i < q->field_count; i++)
        a->fields[i] = frame_column(&a->frame, q->fields[i]);
    if (q->reads_tags) {
        bool *wanted = ARENA_NEW0(&a->frame.plans, bool, d->tag_count);
        if (q->audience)
            profile_mark_tags(d, q->audience, wanted);
        for (size_t i = 0; i < q->field_count; i++)
            profile_mark_tags(d, q->fields[i], wanted);
        a->profiler = profiler_new_for(d, wanted);
    }
    q->analyser->prepare(a);
    return a;
}

void analysis_free(analysis *a)
{
    if (!a)
        return;
    if (a->question->analyser->release)
        a->question->analyser->release(a);
    profiler_free(a->profiler);
    frame_free(&a->frame);
    figure_table_free(&a->groups);
    buffer_free(&a->key);
    g_free(a);
}

const bool *analysis_slots(analysis *a)
{
    bool *slots = frame_slots(&a->frame);
    const bool *of_tags = a->profiler ? profiler_slots(a->profiler) : NULL;
    for (size_t i = 0; of_tags && i < a->frame.definitions->slot_count; i++)
        slots[i] |= of_tags[i];
    return slots;
}

static bool is_in_audience(analysis *a, timeline *t)
{
    const question *q = a->question;
    profile user;
    profile_compute(a->profiler, t, q->now.clock_us, &user);
    a->frame.gave_up |= user.gave_up;
    a->frame.tags = user.values;
    const expr_context context = {.values = user.values,
                                  .zone = q->now.definitions->zone,
                                  .scratch = t->scratch,
                                  .gave_up = &a->frame.gave_up};
    return user.exists && (!q->audience || expr_holds_tree(q->audience, &context));
}

ts_status analysis_add(analysis *a, timeline *t, ts_error *err)
{
    const question *q = a->question;
    a->frame.tags = NULL;
    frame_load(&a->frame, t, q->now.clock_us);
    frame_narrow(&a->frame, q->from_us, q->to_us);
    if (a->frame.count && (!q->reads_tags || is_in_audience(a, t)))
        TRY(q->analyser->add(a, err));
    return a->frame.gave_up ? pattern_refuse(t->user, err) : TS_OK;
}

ts_status analysis_merge(analysis *a, analysis *other, ts_error *err)
{
    const analyser *steps = a->question->analyser;
    TRY(figure_table_merge(&a->groups, &other->groups, steps->merge_group, a, err));
    return steps->merge_rest ? steps->merge_rest(a, other, err) : TS_OK;
}

ts_status analysis_finish(analysis *a, json_t *about, ts_error *err)
{
    return report_lists(&a->question->request) ? TS_OK : a->question->analyser->finish(a, about, err);
}

value key_read_value(cursor *key, const column *c, arena *memory)
{
    if (!cursor_fixed(key, 1))
        return value_missing();
    if (c->kind == VALUE_STRING)
        return value_string(cursor_sized(key));
    return column_number_value(c, cursor_fixed(key, sizeof(cell)), memory);
}

void analysis_start_key(analysis *a, uint32_t position)
{
    a->key.size = 0;
    for (size_t i = 0; i < a->question->field_count; i++)
        key_add_cell(&a->key, &a->frame, a->fields[i], column_cells(&a->frame, a->fields[i])[position]);
}

static bool has_lesser_fields(analysis *a, uint32_t position, uint32_t other)
{
    for (size_t i = 0; i < a->question->field_count; i++) {
        const cell *cells = column_cells(&a->frame, a->fields[i]);
        if (cells[position] == cells[other])
            continue;
        if (cells[position] == CELL_MISSING || cells[other] == CELL_MISSING)
            return cells[other] == CELL_MISSING;
        return column_compare(&a->frame, a->fields[i], cells[position], cells[other]) < 0;
    }
    return false;
}

uint32_t analysis_first_event(analysis *a, event_subset events)
{
    const int64_t first_us = event_subset_time(&a->frame, events, 0);
    uint32_t first = events.at[0];
    for (size_t i = 1; i < events.count && event_subset_time(&a->frame, events, i) == first_us; i++)
        if (has_lesser_fields(a, events.at[i], first))
            first = events.at[i];
    return first;
}

bool analysis_in_group(analysis *a, uint32_t position)
{
    for (size_t i = 0; i < a->question->field_count; i++) {
        const value text =
            column_key(&a->frame, a->fields[i], column_cells(&a->frame, a->fields[i])[position]);
        if (!str_equal(value_str(text), str_of(a->question->group[i])))
            return false;
    }
    return true;
}

ts_status analysis_list_user(const analysis *a, ts_error *err)
{
    const value user = value_string(a->frame.timeline->user);
    return a->question->sink.row(a->question->sink.context, &user, err);
}

ts_status analysis_ensure_total(analysis *a, ts_error *err)
{
    uint32_t number = 0;
    return a->question->field_count ? TS_OK : figure_table_find(&a->groups, STR(""), &number, err);
}

static int group_order(const void *a, const void *b)
{
    const sorted_group *left = a, *right = b;
    const int order = value_compare(left->fields, right->fields);
    return order ? order
                 : str_compare((str){left->rest.at, cursor_left(&left->rest)},
                               (str){right->rest.at, cursor_left(&right->rest)});
}

sorted_group *analysis_sort_groups(analysis *a)
{
    arena *memory = &a->frame.results;
    const size_t field_count = a->question->field_count;
    sorted_group *groups = ARENA_NEW(memory, sorted_group, a->groups.keys.count);
    for (uint32_t number = 0; number < a->groups.keys.count; number++) {
        cursor key = cursor_of(a->groups.keys.texts[number]);
        value *fields = ARENA_NEW(memory, value, field_count);
        for (size_t i = 0; i < field_count; i++)
            fields[i] = key_read_value(&key, a->fields[i], memory);
        groups[number] = (sorted_group){
            {.kind = VALUE_LIST, .size = (uint32_t)field_count, .members = fields}, key, number};
    }
    qsort(groups, a->groups.keys.count, sizeof *groups, group_order);
    return groups;
}

ts_status analysis_begin_rows(const analysis *a, size_t row_count, ts_error *err)
{
    const question *q = a->question;
    if (row_count > REPORT_MAX_ROWS)
        return figure_table_refuse_rows(err);
    return q->sink.begin(q->sink.context, q->columns, q->column_count, err);
}

ts_status analysis_send_row(const analysis *a, const sorted_group *group, const value *figures, ts_error *err)
{
    const question *q = a->question;
    value cells[G_N_ELEMENTS(q->columns)];
    for (size_t i = 0; i < q->column_count; i++)
        cells[i] = i < q->field_count ? group->fields.members[i] : figures[i - q->field_count];
    return q->sink.row(q->sink.context, cells, err);
}

value share_of(int64_t part, int64_t whole)
{
    return whole ? rounded_value((double)part / (double)whole) : value_missing();
}
