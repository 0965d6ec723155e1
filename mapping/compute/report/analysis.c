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
    arena_free(&a->tags);
    spelling_memory_free(&a->met);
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

/* Gives room for each user's value of each field that is a tag. */
static value *begin_tags(analysis *a, size_t users)
{
    arena_reset(&a->tags);
    value *values = ARENA_NEW(&a->tags, value, a->question->field_count * users);
    for (size_t i = 0; i < a->question->field_count; i++)
        a->fields[i]->by_user = values + i * users;
    return values;
}

/* Sets *is_in, and the user's grouping tags in `values`, which are `stride` apart. */
static ts_status take_profile(analysis *a, const profile *user, value *values, size_t stride, bool *is_in,
                              ts_error *err)
{
    const question *q = a->question;
    bool gave_up = user->gave_up;
    const expr_context context = {
        .values = user->values, .zone = q->now.definitions->zone, .scratch = &a->tags, .gave_up = &gave_up};
    *is_in = user->exists && (!q->audience || expr_holds_tree(q->audience, &context));
    for (size_t i = 0; *is_in && i < q->field_count; i++) {
        if (q->fields[i]->op != EXPR_TAG && q->fields[i]->op != EXPR_KEYED)
            continue;
        const value v = expr_eval_tree(q->fields[i], &context);
        values[i * stride] = v.kind == VALUE_STRING ? value_string(arena_copy(&a->tags, value_str(v))) : v;
    }
    if (a->names)
        spelling_meet_tags(a->names, &a->met, user->values);
    return gave_up ? pattern_refuse(profiler_gave_up_on(a->profiler), err) : TS_OK;
}

ts_status analysis_add(analysis *a, timeline *t, ts_error *err)
{
    const question *q = a->question;
    bool is_in = true;
    if (a->names)
        spelling_meet_user(a->names, &a->met, t, NULL);
    if (a->profiler) {
        profile user;
        profile_compute(a->profiler, t, q->now.clock_us, &user);
        TRY(take_profile(a, &user, begin_tags(a, 1), 1, &is_in, err));
    }
    if (!is_in)
        return TS_OK;
    frame_load(&a->frame, t, q->now.clock_us, (event_span){q->from_us, q->to_us});
    if (a->frame.count)
        TRY(q->analyser->add(a, err));
    return a->frame.gave_up ? pattern_refuse(t->user, err) : TS_OK;
}

bool analysis_takes_blocks(const analysis *a)
{
    return !report_lists(&a->question->request) && !a->frame.names_sessions &&
           (!a->profiler || profiler_takes_blocks(a->profiler));
}

/* Hides those who are not in the audience. */
static ts_status take_profiles(analysis *a, block_view *view, ts_error *err)
{
    const size_t count = view->block->user_count;
    value *values = begin_tags(a, count);
    bool *is_hidden = ARENA_NEW(&a->tags, bool, count);
    profiler_load_block(a->profiler, *view, a->question->now.clock_us);
    for (size_t i = 0; i < count; i++) {
        bool is_in = !view->is_hidden || !view->is_hidden[i];
        if (is_in) {
            profile user;
            profile_compute_in_block(a->profiler, i, &user);
            TRY(take_profile(a, &user, values + i, count, &is_in, err));
        }
        is_hidden[i] = !is_in;
    }
    view->is_hidden = is_hidden;
    return TS_OK;
}

ts_status analysis_add_block(analysis *a, block_view view, ts_error *err)
{
    const question *q = a->question;
    frame *f = &a->frame;
    if (a->names)
        spelling_meet_block(a->names, &a->met, view.block);
    if (a->profiler)
        TRY(take_profiles(a, &view, err));
    frame_load_block(f, view, q->now.clock_us, (event_span){q->from_us, q->to_us});
    if (a->adds_many && f->count)
        TRY(q->analyser->add(a, err));
    for (size_t i = 0; !a->adds_many && i < f->run_count; i++) {
        frame_show(f, f->runs[i], f->runs[i + 1]);
        TRY(q->analyser->add(a, err));
    }
    return f->gave_up ? pattern_refuse(frame_gave_up_on(f), err) : TS_OK;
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
