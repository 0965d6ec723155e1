/* The clauses of a measure: where, over and by. */
#include "mapping/compute/tags/measure_plan.h"

#include <stdlib.h>

void measure_prepare(measure_plan *plan, frame *f, const measure *m)
{
    *plan = (measure_plan){.measure = m, .frame = f, .by = frame_column(f, m->by)};
    const measure_operation operation = m->function->operation;
    frame_need(f, m->where, m->over_us);
    if (operation == OPERATION_SESSION_SECONDS ||
        (operation == OPERATION_DISTINCT && m->arguments[0]->op == EXPR_SESSION))
        plan->argument = frame_session_column(f);
    else if (m->argument_count > 0)
        plan->argument = frame_column(f, m->arguments[0]);
    if (m->argument_count > 1)
        plan->weight = frame_column(f, m->arguments[1]);
    plan->filter = frame_filter(f, (filter){.where = frame_condition(f, m->where),
                                            .present = {plan->argument, plan->weight, plan->by}});
}

static value summarise(const measure_plan *plan, event_subset events)
{
    summary seen = {0};
    if (events.count)
        MEASURE_CODE[plan->measure->function->operation].gather(plan, events, &seen);
    return MEASURE_CODE[plan->measure->function->operation].finish(plan, &seen);
}

static int key_order(const void *a, const void *b)
{
    return str_compare(value_str(*(const value *)a), value_str(*(const value *)b));
}

/* Doubles that agree in 15 digits are written alike, so they must be one key. */
static grouping group_by_key(frame *f, column *by, event_subset events)
{
    if (by->kind != VALUE_DOUBLE)
        return group_events(f, by, events);
    const cell *exact = column_cells(f, by);
    cell *rounded = ARENA_NEW(&f->work, cell, events.count);
    for (size_t i = 0; i < events.count; i++) {
        const value key = rounded_value(cell_value(exact[events.at[i]], VALUE_DOUBLE, NULL).real);
        rounded[i] = key.kind == VALUE_DOUBLE ? (cell)key.integer : exact[events.at[i]];
    }
    return group_numbers(f, rounded, frame_places(f, events.count));
}

static value summarise_by(const measure_plan *plan, event_subset events)
{
    frame *f = plan->frame;
    const grouping groups = group_by_key(f, plan->by, events);
    const event_subset *parts = grouping_split(f, groups, events);
    value *pairs = ARENA_NEW(&f->results, value, 2 * groups.count);
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++) {
        pairs[2 * count] = column_key(f, plan->by, groups.keys[i]);
        pairs[2 * count + 1] = summarise(plan, parts[i]);
        count += pairs[2 * count + 1].kind != VALUE_MISSING;
    }
    if (count == 0)
        return value_missing();
    qsort(pairs, count, 2 * sizeof *pairs, key_order);
    return (value){.kind = VALUE_MAP, .size = (uint32_t)count, .members = pairs};
}

value measure_evaluate(const measure_plan *plan, int64_t *due_us)
{
    frame *f = plan->frame;
    const event_subset events =
        event_subset_over(f, filter_events(f, plan->filter), plan->measure->over_us, due_us);
    return plan->by ? summarise_by(plan, events) : summarise(plan, events);
}
