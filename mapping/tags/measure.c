/* The table of functions, and what each one does. */
#include "mapping/tags/measure_plan.h"

#include <stdlib.h>

#include "mapping/base/suggest.h"

enum { MAX_LEADING = 1000 };

static void gather_count(const measure_plan *plan G_GNUC_UNUSED, selection events, summary *seen)
{
    seen->count += (int64_t)events.count;
}

static void gather_distinct(const measure_plan *plan, selection events, summary *seen)
{
    seen->count += (int64_t)group_events(plan->frame, plan->argument, events).count;
}

static void gather_sum(const measure_plan *plan, selection events, summary *seen)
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
static selection outermost_instant(const frame *f, selection events, int direction)
{
    size_t first = direction < 0 ? 0 : events.count - 1, end = first + 1;
    const int64_t time_us = selection_time(f, events, first);
    while (first && selection_time(f, events, first - 1) == time_us)
        first--;
    while (end < events.count && selection_time(f, events, end) == time_us)
        end++;
    return selection_part(events, first, end);
}

static void gather_pick(const measure_plan *plan, selection events, summary *seen)
{
    const struct function *function = plan->measure->function;
    frame *f = plan->frame;
    if (plan->argument->source->op == EXPR_TIME) {
        const int64_t time_us = selection_time(f, events, function->direction < 0 ? 0 : events.count - 1);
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
    offer_pick(function, seen, column_value(f, plan->argument, best), selection_time(f, events, 0));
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

const total *measure_weigh(const measure_plan *plan, grouping values, selection events)
{
    const cell *weights = plan->weight ? column_cells(plan->frame, plan->weight) : NULL;
    const value_kind kind = measure_weight_kind(plan);
    total *sums = ARENA_NEW0(&plan->frame->work, total, values.count);
    for (size_t i = 0; i < events.count; i++)
        total_add(&sums[values.group_of[i]], kind, weights ? weights[events.at[i]] : 1);
    return sums;
}

static void gather_top(const measure_plan *plan, selection events, summary *seen)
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
static void gather_session_seconds(const measure_plan *plan, selection events, summary *seen)
{
    frame *f = plan->frame;
    const grouping sessions = group_events(f, plan->argument, events);
    int64_t *latest = ARENA_NEW(&f->work, int64_t, sessions.count);
    size_t begun = 0;
    for (size_t i = 0; i < events.count; i++) {
        const int64_t seconds = floor_divide(selection_time(f, events, i), SECOND_US);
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

/* clang-format off */
static const struct function FUNCTIONS[] = {
    {"count", "count()", 0, 0, .zero_when_empty = true,
     .gather = gather_count, .finish = finish_count},
    {"distinct", "distinct(x)", 1, 1, .zero_when_empty = true, .gathers = GATHERS_DISTINCT,
     .gather = gather_distinct, .finish = finish_count},
    {"sum", "sum(x)", 1, 1, .number_argument = 1, .result = GIVES_ARGUMENT, .zero_when_empty = true,
     .gather = gather_sum, .finish = finish_sum},
    {"avg", "avg(x)", 1, 1, .number_argument = 1, .result = GIVES_DOUBLE,
     .gather = gather_sum, .finish = finish_mean},
    {"min", "min(x)", 1, 1, .result = GIVES_ARGUMENT, .direction = -1,
     .gather = gather_pick, .finish = finish_best},
    {"max", "max(x)", 1, 1, .result = GIVES_ARGUMENT, .direction = 1,
     .gather = gather_pick, .finish = finish_best},
    {"first", "first(x)", 1, 1, .result = GIVES_ARGUMENT, .direction = -1, .picks_by_time = true,
     .gather = gather_pick, .finish = finish_best},
    {"last", "last(x)", 1, 1, .result = GIVES_ARGUMENT, .direction = 1, .picks_by_time = true,
     .gather = gather_pick, .finish = finish_best},
    {"top", "top(x) or top(x, weight)", 1, 2, .number_argument = 2, .result = GIVES_ARGUMENT,
     .gathers = GATHERS_RANKS, .gather = gather_top, .finish = finish_best},
    {"session_seconds", "session_seconds()", 0, 0, .zero_when_empty = true, .reads_sessions = true,
     .gather = gather_session_seconds, .finish = finish_count},
};
/* clang-format on */

void summary_merge(const measure_plan *plan, summary *seen, const summary *other)
{
    seen->count += other->count;
    if (plan->argument)
        total_merge(&seen->sum, plan->argument->kind, &other->sum);
    if (other->best.kind != VALUE_MISSING)
        offer_pick(plan->measure->function, seen, other->best, other->best_us);
}

/* A function that ranks may have a number after its name: sets *digits to it. */
static const struct function *find_function(str name, str *digits)
{
    size_t letters = name.size;
    while (letters && g_ascii_isdigit(name.data[letters - 1]))
        letters--;
    *digits = (str){name.data + letters, name.size - letters};
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        const struct function *function = &FUNCTIONS[i];
        if (strlen(function->name) == letters && g_ascii_strncasecmp(function->name, name.data, letters) == 0)
            return digits->size == 0 || function->gathers == GATHERS_RANKS ? function : NULL;
    }
    return NULL;
}

bool measure_is_function(str name)
{
    str digits;
    return find_function(name, &digits) != NULL;
}

static ts_status refuse_unknown(str name, ts_error *err)
{
    error_describe(err, TS_ERR_CONFIG, "unknown function \"%.*s\"", STR_ARG(name));
    suggestion nearest = suggestion_for(name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        suggestion_offer(&nearest, FUNCTIONS[i].name);
        g_string_append_printf(names, "%s%s", i ? ", " : "", FUNCTIONS[i].name);
    }
    if (!suggestion_hint(&nearest, err))
        error_hint(err, "the functions are %s", names->str);
    return TS_ERR_CONFIG;
}

static ts_status check_arguments(const measure *m, str name, ts_error *err)
{
    const struct function *function = m->function;
    if (m->argument_count < function->min_arguments || m->argument_count > function->max_arguments) {
        error_describe(err, TS_ERR_CONFIG, "wrong number of arguments for %.*s", STR_ARG(name));
        error_hint(err, "write %s", function->usage);
        return TS_ERR_CONFIG;
    }
    const size_t number = function->number_argument;
    if (number && number <= m->argument_count && m->arguments[number - 1]->type == VALUE_STRING) {
        error_describe(err, TS_ERR_CONFIG, "%.*s needs a number here, not text", STR_ARG(name));
        error_hint(err, "declare the field as integer or double in its source");
        return TS_ERR_CONFIG;
    }
    return TS_OK;
}

ts_status measure_bind(measure *m, str name, ts_error *err)
{
    str digits;
    m->function = find_function(name, &digits);
    if (!m->function)
        return refuse_unknown(name, err);
    m->is_list = digits.size > 0;
    m->leading = 0;
    for (size_t i = 0; i < digits.size && m->leading <= MAX_LEADING; i++)
        m->leading = m->leading * 10 + (size_t)(digits.data[i] - '0');
    if (m->is_list && (m->leading == 0 || m->leading > MAX_LEADING))
        return error_set(err, TS_ERR_CONFIG, "%.*s: a list takes from 1 to %d leading values", STR_ARG(name),
                         MAX_LEADING);
    TRY(check_arguments(m, name, err));

    m->zero_when_empty = m->function->zero_when_empty;
    m->type = m->function->result == GIVES_DOUBLE ? VALUE_DOUBLE : VALUE_INTEGER;
    if (m->function->result == GIVES_ARGUMENT)
        m->type = m->arguments[0]->type;
    return TS_OK;
}
