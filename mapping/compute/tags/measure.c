/* What each operation of a measure does. */
#include "mapping/compute/tags/measure_plan.h"

#include <stdlib.h>

static void gather_count(const measure_plan *plan G_GNUC_UNUSED, event_subset events, summary *seen)
{
    seen->count += (int64_t)events.count;
}

static void gather_distinct(const measure_plan *plan, event_subset events, summary *seen)
{
    seen->count += (int64_t)group_events(plan->frame, plan->argument, events).count;
}

static void gather_sum(const measure_plan *plan, event_subset events, summary *seen)
{
    const cell *cells = column_cells(plan->frame, plan->argument);
    total sum = seen->sum;
    if (plan->argument->kind == VALUE_DOUBLE)
        for (size_t i = 0; i < events.count; i++)
            total_add(&sum, VALUE_DOUBLE, cells[events.at[i]]);
    else
        for (size_t i = 0; i < events.count; i++)
            total_add(&sum, VALUE_INTEGER, cells[events.at[i]]);
    seen->sum = sum;
    seen->count += (int64_t)events.count;
}

static void offer_pick(const struct function *function, summary *seen, value v, int64_t time_us)
{
    int order = function->picks_by_time ? COMPARE(time_us, seen->best_us) : 0;
    if (seen->best.kind != VALUE_MISSING) {
        order = order ? order : value_compare(v, seen->best);
        if (order * function->direction <= 0)
            return;
    }
    seen->best = v;
    seen->best_us = time_us;
}

/* The events of the earliest instant, or of the latest. */
static event_subset outermost_instant(const frame *f, event_subset events, int direction)
{
    size_t first = direction < 0 ? 0 : events.count - 1, end = first + 1;
    const int64_t time_us = event_subset_time(f, events, first);
    while (first && event_subset_time(f, events, first - 1) == time_us)
        first--;
    while (end < events.count && event_subset_time(f, events, end) == time_us)
        end++;
    return event_subset_part(events, first, end);
}

static void gather_pick(const measure_plan *plan, event_subset events, summary *seen)
{
    const struct function *function = plan->measure->function;
    frame *f = plan->frame;
    if (plan->argument->source->op == EXPR_TIME) {
        const int64_t time_us = event_subset_time(f, events, function->direction < 0 ? 0 : events.count - 1);
        offer_pick(function, seen, value_integer(floor_divide(time_us, SECOND_US)), time_us);
        return;
    }
    if (function->picks_by_time)
        events = outermost_instant(f, events, function->direction);
    const cell *cells = column_cells(f, plan->argument);
    cell best = cells[events.at[0]];
    for (size_t i = 1; i < events.count; i++)
        if (column_compare(f, plan->argument, cells[events.at[i]], best) * function->direction > 0)
            best = cells[events.at[i]];
    offer_pick(function, seen, column_value(f, plan->argument, best), event_subset_time(f, events, 0));
}

int candidate_order(const void *a, const void *b)
{
    const candidate *left = a, *right = b;
    const int order = value_compare(right->weight, left->weight);
    return order ? order : value_compare(left->key, right->key);
}

value measure_rank(const measure *m, candidate *candidates, size_t count, arena *memory)
{
    if (!m->is_list) {
        const candidate *best = candidates;
        for (size_t i = 1; i < count; i++)
            if (candidate_order(&candidates[i], best) < 0)
                best = &candidates[i];
        return best->key;
    }
    qsort(candidates, count, sizeof *candidates, candidate_order);
    count = MIN(count, m->leading);
    value *members = ARENA_NEW(memory, value, count);
    for (size_t i = 0; i < count; i++)
        members[i] = candidates[i].key;
    return (value){.kind = VALUE_LIST, .size = (uint32_t)count, .members = members};
}

value_kind measure_weight_kind(const measure_plan *plan)
{
    return plan->weight ? plan->weight->kind : VALUE_INTEGER;
}

/* A total too large for its type is no result, but it still outweighs the others. */
value measure_weight(const measure_plan *plan, const total *sum)
{
    const value_kind kind = measure_weight_kind(plan);
    const value exact = total_value(sum, kind);
    if (exact.kind != VALUE_MISSING)
        return exact;
    return value_double(kind == VALUE_DOUBLE ? copysign(G_MAXDOUBLE, sum->real) : (double)sum->whole);
}

const total *measure_weigh(const measure_plan *plan, grouping values, event_subset events)
{
    const cell *weights = plan->weight ? column_cells(plan->frame, plan->weight) : NULL;
    const value_kind kind = measure_weight_kind(plan);
    total *sums = ARENA_NEW0(&plan->frame->work, total, values.count);
    for (size_t i = 0; i < events.count; i++)
        total_add(&sums[values.group_of[i]], kind, weights ? weights[events.at[i]] : 1);
    return sums;
}

static void gather_top(const measure_plan *plan, event_subset events, summary *seen)
{
    frame *f = plan->frame;
    const grouping groups = group_events(f, plan->argument, events);
    const total *sums = measure_weigh(plan, groups, events);
    candidate *candidates = ARENA_NEW(&f->work, candidate, groups.count);
    for (size_t i = 0; i < groups.count; i++)
        candidates[i] =
            (candidate){column_value(f, plan->argument, groups.keys[i]), measure_weight(plan, &sums[i])};
    seen->best = measure_rank(plan->measure, candidates, groups.count, &f->results);
}

/* A session's length is the sum of the steps between its events, in the language's whole seconds. */
static void gather_session_seconds(const measure_plan *plan, event_subset events, summary *seen)
{
    frame *f = plan->frame;
    const grouping sessions = group_events(f, plan->argument, events);
    int64_t *latest = ARENA_NEW(&f->work, int64_t, sessions.count);
    size_t begun = 0;
    for (size_t i = 0; i < events.count; i++) {
        const int64_t seconds = floor_divide(event_subset_time(f, events, i), SECOND_US);
        const size_t session = sessions.group_of[i];
        if (session == begun)
            begun++;
        else
            seen->count += seconds - latest[session];
        latest[session] = seconds;
    }
}

static value finish_count(const measure_plan *plan G_GNUC_UNUSED, const summary *seen)
{
    return value_integer(seen->count);
}

static value finish_sum(const measure_plan *plan, const summary *seen)
{
    return total_value(&seen->sum, plan->argument->kind);
}

static value finish_mean(const measure_plan *plan, const summary *seen)
{
    if (seen->count == 0)
        return value_missing();
    return rounded_value(total_real(&seen->sum, plan->argument->kind) / (double)seen->count);
}

static value finish_best(const measure_plan *plan G_GNUC_UNUSED, const summary *seen)
{
    return seen->best;
}

const measure_code MEASURE_CODE[] = {
    [OPERATION_COUNT] = {gather_count, finish_count},
    [OPERATION_DISTINCT] = {gather_distinct, finish_count},
    [OPERATION_SUM] = {gather_sum, finish_sum},
    [OPERATION_MEAN] = {gather_sum, finish_mean},
    [OPERATION_PICK] = {gather_pick, finish_best},
    [OPERATION_RANK] = {gather_top, finish_best},
    [OPERATION_SESSION_SECONDS] = {gather_session_seconds, finish_count},
};

void summary_merge(const measure_plan *plan, summary *seen, const summary *other)
{
    seen->count += other->count;
    if (plan->argument)
        total_merge(&seen->sum, plan->argument->kind, &other->sum);
    if (other->best.kind != VALUE_MISSING)
        offer_pick(plan->measure->function, seen, other->best, other->best_us);
}
