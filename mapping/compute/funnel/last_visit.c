/* The `last_visit` mode: a session is judged by the last visit to each step. */
#include "mapping/compute/funnel/funnel_plan.h"

#include "mapping/compute/tags/grouping.h"

static void judge(const funnel_plan *plan, const step_set *steps_of, visit *v)
{
    const funnel *definition = plan->funnel;
    step_set visited = 0;
    for (size_t i = 0; i < v->step_events.count; i++)
        visited |= steps_of[v->step_events.at[i]];
    if (visited != UINT32_MAX >> (FUNNEL_MAX_STEPS - definition->step_count))
        return;

    int64_t last_us[FUNNEL_MAX_STEPS] = {0};
    for (size_t i = 0; i < v->step_events.count; i++)
        for (step_set steps = steps_of[v->step_events.at[i]]; steps; steps &= steps - 1)
            last_us[__builtin_ctz(steps)] = event_subset_time(plan->frame, v->step_events, i);
    for (size_t step = 1; step < definition->step_count; step++)
        if (last_us[step] < last_us[step - 1])
            return;
    v->is_ordered = true;
    v->is_interval =
        definition->has_interval &&
        last_us[definition->interval_to] - last_us[definition->interval_from] > definition->interval_over_us;
}

static bool has_only_steps(event_subset session, const step_set *steps_of)
{
    for (size_t i = 0; i < session.count; i++)
        if (!steps_of[session.at[i]])
            return false;
    return true;
}

static event_subset keep_step_events(frame *f, event_subset session, const step_set *steps_of)
{
    uint32_t *kept = ARENA_NEW(&f->work, uint32_t, session.count);
    size_t count = 0;
    for (size_t i = 0; i < session.count; i++)
        if (steps_of[session.at[i]])
            kept[count++] = session.at[i];
    return (event_subset){kept, count};
}

size_t last_visit_judge(const funnel_plan *plan, const funnel_events *events, const visit **visits)
{
    frame *f = plan->frame;
    const bool is_strict = plan->funnel->strict;
    const event_subset looked_at = is_strict ? events->window : events->step_events;
    const grouping sessions = group_events(f, plan->session, looked_at);
    const event_subset *parts = grouping_split(f, sessions, looked_at);
    visit *judged = ARENA_NEW(&f->work, visit, sessions.count);
    size_t count = 0;
    for (size_t i = 0; i < sessions.count; i++) {
        visit *v = &judged[count];
        *v = (visit){.session = sessions.keys[i], .step_events = parts[i]};
        if (!is_strict || has_only_steps(parts[i], events->steps_of))
            judge(plan, events->steps_of, v);
        else
            v->step_events = keep_step_events(f, parts[i], events->steps_of);
        count += v->step_events.count > 0;
    }
    *visits = judged;
    return count;
}

#define LABEL_VALUE(name) {.kind = VALUE_STRING, .size = sizeof(name) - 1, .text = (name)},

value visit_labels(const visit *v)
{
    static const value LABELS[] = {VISIT_LABELS(LABEL_VALUE)};
    return (value){.kind = VALUE_LIST,
                   .size = v->is_interval ? 2 : 1,
                   .members = &LABELS[v->is_ordered ? LABEL_ORDERED : LABEL_OUT_OF_ORDER]};
}
