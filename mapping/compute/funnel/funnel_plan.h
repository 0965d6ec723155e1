/* Evaluates a funnel on a frame. Tags and reports read the same results. */
#pragma once

#include "mapping/compute/tags/filter.h"

/* Bit k stands for step k, counted from 0. */
typedef uint32_t step_set;

typedef struct {
    const funnel *funnel;
    frame *frame;
    condition *steps[FUNNEL_MAX_STEPS], *exclude;
    column *same, *session; /* NULL when the funnel does not need them */
                            /* The limits, cut to what can be taken from any time. */
    int64_t within_us, max_gap_us[FUNNEL_MAX_STEPS];
    bool has_min_gap;
    bool wants_levels_only; /* the caller may set it: results then have no conversions and no current attempt
                             */
    /* Of the whole load. */
    step_set *steps_of;
    event_subset step_events;
    size_t passed;
    uint64_t load;
} funnel_plan;

/* The events that a funnel looks at. The results below live in the frame's `work`. */
typedef struct {
    event_subset window;      /* all of them */
    event_subset step_events; /* those that fit some step */
    const step_set *steps_of; /* by position */
} funnel_events;

void funnel_prepare(funnel_plan *plan, frame *f, const funnel *definition);
/* `over_us` stands in for the funnel's own. Lowers *due_us to when an event that matters leaves it. */
funnel_events funnel_find_events(funnel_plan *plan, int64_t over_us, int64_t *due_us);
/* Sets the funnel's outputs for the frame's user, leaving absent ones alone, and lowers *due_us. */
void funnel_evaluate(funnel_plan *plan, value *outputs, int64_t *due_us);

typedef struct {
    size_t depth; /* how many steps it fills */
    int64_t start_us, end_us;
    uint32_t position; /* of an event with the attempt's session and its value of `same` */
} attempt;

typedef struct {
    size_t level, conversions;
    attempt last_conversion, current; /* depth 0 if there is none */
    /* For each step below `level`: when an attempt first reached it, and how soon after the step before. */
    int64_t reached_us[FUNNEL_MAX_STEPS], gap_us[FUNNEL_MAX_STEPS];
} ordered_result;

void ordered_match(const funnel_plan *plan, const funnel_events *events, ordered_result *out);
/* For each step k that one of the events fits, sets earliest[k] to the least j such that distinct events fill
 * steps j to k. `owners` is scratch with room for every event. */
void instant_find_runs(event_subset events, const step_set *steps_of, uint8_t *owners,
                       uint8_t earliest[FUNNEL_MAX_STEPS]);
/* The first clock at which no later event can extend the attempt; it may have passed. */
int64_t attempt_deadline(const funnel_plan *plan, const attempt *unfinished);

/* A session that has an event of some step, as `last_visit` judges it. */
typedef struct {
    cell session;
    event_subset step_events;
    bool is_ordered, is_interval;
} visit;

size_t last_visit_judge(const funnel_plan *plan, const funnel_events *events, const visit **visits);
/* The list of its labels, which is static. */
value visit_labels(const visit *v);
