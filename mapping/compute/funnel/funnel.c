/* What the two modes share, and how their results become tags. */
#include "mapping/base/vectorised.h"
#include "mapping/compute/funnel/funnel_plan.h"

void funnel_prepare(funnel_plan *plan, frame *f, const funnel *definition)
{
    *plan = (funnel_plan){.funnel = definition,
                          .frame = f,
                          .exclude = frame_condition(f, definition->exclude),
                          .same = frame_column(f, definition->same),
                          .within_us = MIN(definition->within_us, INT64_MAX / 2)};
    for (size_t i = 0; i < definition->step_count; i++) {
        plan->steps[i] = frame_condition(f, definition->steps[i].condition);
        plan->max_gap_us[i] = i ? MIN(definition->steps[i].max_gap_us, INT64_MAX / 2) : 0;
        plan->has_min_gap |= definition->steps[i].min_gap_us > 0;
    }
    if (definition->in_one_session || definition->mode == FUNNEL_LAST_VISIT)
        plan->session = frame_session_column(f);
    if (definition->strict || definition->in_one_session)
        frame_need(f, NULL, 0);
    if (definition->exclude)
        frame_need(f, definition->exclude, 0);
    for (size_t i = 0; i < definition->step_count; i++)
        frame_need(f, definition->steps[i].condition, 0);
}

enum { HALF_WORD = EVENTS_PER_WORD / 2 };

/* Half a word of events at a time, which is a form that becomes vector instructions. */
static ALWAYS_INLINE void add_step(step_set *restrict steps_of, uint32_t bits, size_t step)
{
    for (uint32_t i = 0; i < HALF_WORD; i++)
        steps_of[i] |= (bits >> i & 1) << step;
}

VECTORISED static void spread_steps(step_set *steps_of, size_t count, const event_bits *const *fits,
                                    size_t step_count)
{
    for (size_t first = 0; first < count; first += HALF_WORD) {
        step_set steps[HALF_WORD] = {0};
        for (size_t step = 0; step < step_count; step++)
            add_step(steps, (uint32_t)(fits[step][first / EVENTS_PER_WORD] >> first % EVENTS_PER_WORD), step);
        memcpy(steps_of + first, steps, sizeof steps);
    }
}

static void find_steps(funnel_plan *plan)
{
    frame *f = plan->frame;
    const size_t step_count = plan->funnel->step_count;
    const event_bits *fits[FUNNEL_MAX_STEPS];
    for (size_t step = 0; step < step_count; step++)
        fits[step] = condition_holds(f, plan->steps[step]);
    plan->steps_of = frame_cache(f, (f->count + HALF_WORD) * sizeof(step_set));
    spread_steps(plan->steps_of, f->count, fits, step_count);
    uint32_t *fitting = frame_cache(f, f->count * sizeof *fitting), *end = fitting;
    for (size_t word = 0; word < frame_word_count(f); word++) {
        event_bits fits_any = 0;
        for (size_t step = 0; step < step_count; step++)
            fits_any |= fits[step][word];
        end = bits_list(fits_any, word, end);
    }
    plan->step_events = (event_subset){fitting, (size_t)(end - fitting)};
    plan->passed = 0;
    plan->load = f->load;
}

funnel_events funnel_find_events(funnel_plan *plan, int64_t over_us, int64_t *due_us)
{
    frame *f = plan->frame;
    if (plan->load != f->load)
        find_steps(plan);
    int64_t any_leaves_us = NEVER_US;
    const funnel_events found = {
        .window = event_subset_over(f, frame_all(f), over_us, &any_leaves_us),
        .step_events =
            event_subset_over(f, frame_shown_part(f, plan->step_events, &plan->passed), over_us, due_us),
        .steps_of = plan->steps_of,
    };
    /* Only here does an event that comes before every step count for anything. */
    if (plan->funnel->mode == FUNNEL_LAST_VISIT && plan->funnel->strict && found.step_events.count)
        due_by(due_us, any_leaves_us);
    return found;
}

static attempt_label label_attempt(const funnel_plan *plan, const attempt *current, int64_t *due_us)
{
    if (current->depth == plan->funnel->step_count)
        return LABEL_CONVERTED;
    const int64_t deadline_us = attempt_deadline(plan, current);
    if (deadline_us <= plan->frame->clock_us)
        return LABEL_DROPPED;
    due_by(due_us, deadline_us);
    return LABEL_IN_PROGRESS;
}

static void tag_ordered(const funnel_plan *plan, const funnel_events *events, value *outputs, int64_t *due_us)
{
    ordered_result result;
    ordered_match(plan, events, &result);
    outputs[OUTPUT_LEVEL] = value_integer((int64_t)result.level);
    outputs[OUTPUT_CONVERSIONS] = value_integer((int64_t)result.conversions);
    if (result.conversions)
        outputs[OUTPUT_SECONDS] =
            value_integer((result.last_conversion.end_us - result.last_conversion.start_us) / SECOND_US);
    if (result.level == 0)
        return;
    const attempt *current = &result.current;
    outputs[OUTPUT_LABEL] =
        value_string(str_of(FUNNEL_LABELS[FUNNEL_ORDERED][label_attempt(plan, current, due_us)]));
    outputs[OUTPUT_STEP] = value_string(str_of(plan->funnel->steps[current->depth - 1].name));
    outputs[OUTPUT_AT] = value_integer(floor_divide(current->end_us, SECOND_US));
    if (plan->same)
        outputs[OUTPUT_KEY] =
            column_key(plan->frame, plan->same, column_cells(plan->frame, plan->same)[current->position]);
}

static bool is_later_visit(const funnel_plan *plan, const visit *a, const visit *b)
{
    const int64_t a_us = event_subset_time(plan->frame, a->step_events, a->step_events.count - 1);
    const int64_t b_us = event_subset_time(plan->frame, b->step_events, b->step_events.count - 1);
    return a_us != b_us ? a_us > b_us
                        : column_compare(plan->frame, plan->session, a->session, b->session) > 0;
}

static void tag_last_visit(const funnel_plan *plan, const funnel_events *events, value *outputs)
{
    const visit *visits = NULL;
    const size_t count = last_visit_judge(plan, events, &visits);
    const visit *latest = &visits[count - 1];
    int64_t ordered = 0, interval = 0;
    for (size_t i = 0; i < count; i++) {
        ordered += visits[i].is_ordered;
        interval += visits[i].is_interval;
        if (is_later_visit(plan, &visits[i], latest))
            latest = &visits[i];
    }
    outputs[OUTPUT_ORDERED_SESSIONS] = value_integer(ordered);
    outputs[OUTPUT_OUT_OF_ORDER_SESSIONS] = value_integer((int64_t)count - ordered);
    outputs[OUTPUT_LATEST_LABELS] = visit_labels(latest);
    if (plan->funnel->has_interval)
        outputs[OUTPUT_INTERVAL_SESSIONS] = value_integer(interval);
}

void funnel_evaluate(funnel_plan *plan, value *outputs, int64_t *due_us)
{
    const funnel_events events = funnel_find_events(plan, plan->funnel->over_us, due_us);
    if (events.step_events.count == 0)
        return;
    if (plan->funnel->mode == FUNNEL_ORDERED)
        tag_ordered(plan, &events, outputs, due_us);
    else
        tag_last_visit(plan, &events, outputs);
}
