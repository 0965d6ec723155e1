/* The `ordered` mode, in one pass over each *track*: the events that share a session and a value of `same`,
 * as far as the funnel asks for those.
 *
 * Of the attempts that reach a step at one instant, only the one that started latest matters: it has the most
 * time left, and it is the one that conversions and the current attempt prefer. Call that an *arrival*. Along
 * a track, later arrivals at a step never started earlier, because two attempts that cross can swap their
 * beginnings. So the best way into a step is from the latest arrival at the step before that `min_gap`
 * allows, and if that one is too old or cut off, so are all the others. */
#include "mapping/base/vectorised.h"
#include "mapping/compute/funnel/funnel_plan.h"
#include "mapping/compute/tags/grouping.h"

#define NO_TIME INT64_MIN

typedef struct {
    int64_t start_us, end_us;
} arrival;

/* A track's earlier arrivals at a step, which are kept only if the next has a `min_gap`. */
typedef struct {
    arrival *all;
    size_t count, ripe; /* the first `ripe` of them are old enough for the next step */
} arrivals;

typedef struct {
    int64_t reached_us, left_us; /* this step, and the one before */
} first_arrival;

typedef struct {
    const funnel_plan *plan;
    const step_set *steps_of;
    size_t first, last_step; /* `first` is the first position on show */
    const int64_t
        *barrier_us; /* by position from it: when the last earlier event that ends attempts was; or NULL */
    int64_t *converted_from_us; /* likewise: the start of a complete attempt that ends there, or NO_TIME; or
                                   NULL */
    arrival
        latest[FUNNEL_MAX_STEPS + 1]; /* by the number of steps filled; at 0, an attempt that starts now */
    arrivals earlier[FUNNEL_MAX_STEPS + 1];
    /* By step, in the track. Each is overwritten until an attempt arrives; the spare one takes all after
     * that. */
    first_arrival firsts[FUNNEL_MAX_STEPS + 1];
    attempt *furthest; /* the latest arrival of each track at each step */
    size_t furthest_count;
    ordered_result *result;
} search;

/* Whether an event carries an attempt on cannot be predicted, so what follows from it has no branch. */
static inline int64_t choose(bool first, int64_t a, int64_t b)
{
    return b ^ ((a ^ b) & -(int64_t)first);
}

static arrival latest_ripe(arrivals *before, int64_t until_us)
{
    while (before->ripe < before->count && before->all[before->ripe].end_us <= until_us)
        before->ripe++;
    return before->ripe ? before->all[before->ripe - 1] : (arrival){NO_TIME, NO_TIME};
}

/* The best arrival at the step before from an earlier instant, or one that starts at NO_TIME. */
static ALWAYS_INLINE arrival way_into(search *s, size_t step, uint32_t position, int64_t now_us,
                                      bool is_plain)
{
    const funnel_plan *plan = s->plan;
    s->latest[0] = (arrival){now_us, now_us};
    arrival from = s->latest[step];
    if (!is_plain && plan->has_min_gap && s->earlier[step].all)
        from = latest_ripe(&s->earlier[step], now_us - plan->funnel->steps[step].min_gap_us);
    bool is_allowed =
        (from.end_us >= now_us - plan->max_gap_us[step]) & (from.start_us >= now_us - plan->within_us);
    if (!is_plain && s->barrier_us)
        is_allowed &= from.end_us >= s->barrier_us[position - s->first];
    return (arrival){choose(is_allowed, from.start_us, NO_TIME), from.end_us};
}

/* `from` is the attempt as it was at the step before; with NO_TIME, nothing changes. */
static ALWAYS_INLINE void arrive(search *s, size_t step, uint32_t position, int64_t now_us, arrival from,
                                 bool is_plain)
{
    const bool arrives = from.start_us != NO_TIME;
    arrival *here = &s->latest[step + 1];
    s->firsts[here->start_us == NO_TIME ? step : FUNNEL_MAX_STEPS] = (first_arrival){now_us, from.end_us};
    *here = (arrival){choose(arrives, from.start_us, here->start_us), choose(arrives, now_us, here->end_us)};
    arrivals *earlier = &s->earlier[step + 1];
    if (!is_plain && s->plan->has_min_gap && earlier->all && arrives)
        earlier->all[earlier->count++] = *here;
    if (!is_plain && s->converted_from_us) {
        int64_t *start_us = &s->converted_from_us[position - s->first];
        *start_us = choose(step == s->last_step, from.start_us, *start_us);
    }
}

/* Deepest step first, so that the event cannot follow itself. */
static ALWAYS_INLINE void pass_event(search *s, uint32_t position, int64_t now_us, bool is_plain)
{
    step_set left = s->steps_of[position];
    do {
        const size_t step = FUNNEL_MAX_STEPS - 1 - (size_t)__builtin_clz(left);
        left ^= (step_set)1 << step;
        arrive(s, step, position, now_us, way_into(s, step, position, now_us, is_plain), is_plain);
    } while (G_UNLIKELY(left));
}

/* Several events at once: an attempt may enter at one step and run through the next ones without a pause. */
static void pass_instant(search *s, event_subset events, int64_t now_us)
{
    const funnel *definition = s->plan->funnel;
    uint8_t earliest[FUNNEL_MAX_STEPS];
    memset(earliest, FUNNEL_MAX_STEPS, sizeof earliest);
    instant_find_runs(events, s->steps_of, ARENA_NEW(&s->plan->frame->work, uint8_t, events.count), earliest);
    arrival entries[FUNNEL_MAX_STEPS];
    for (size_t step = 0; step < definition->step_count; step++)
        entries[step] = way_into(s, step, events.at[0], now_us, false);

    for (size_t step = 0; step < definition->step_count; step++) {
        if (earliest[step] > step)
            continue;
        arrival from = entries[step];
        for (size_t entry = step; entry > earliest[step] && definition->steps[entry].min_gap_us == 0; entry--)
            if (entries[entry - 1].start_us != NO_TIME)
                from = (arrival){MAX(from.start_us, entries[entry - 1].start_us), now_us};
        arrive(s, step, events.at[0], now_us, from, false);
    }
}

/* Inlined twice: most reports have none of the rules that are tested for at each event. */
static ALWAYS_INLINE void pass_track(search *s, event_subset track, bool is_plain)
{
    const int64_t *times_us = s->plan->frame->times_us;
    /* Later events cannot change when the steps were first reached. */
    const int64_t *done_us = is_plain ? &s->latest[s->last_step + 1].end_us : NULL;
    for (size_t i = 0; i < track.count && (!done_us || *done_us == NO_TIME); i++) {
        const int64_t now_us = times_us[track.at[i]];
        size_t last = i;
        while (last + 1 < track.count && G_UNLIKELY(times_us[track.at[last + 1]] == now_us))
            last++;
        if (last == i)
            pass_event(s, track.at[i], now_us, is_plain);
        else
            pass_instant(s, event_subset_part(track, i, last + 1), now_us);
        i = last;
    }
}

VECTORISED static void follow_track(search *s, event_subset track)
{
    if (!s->converted_from_us && !s->plan->has_min_gap && !s->barrier_us)
        pass_track(s, track, true);
    else
        pass_track(s, track, false);

    /* A step is reached only after the one before, and by an event of its own. */
    ordered_result *result = s->result;
    for (size_t step = 0; step <= s->last_step && s->latest[step + 1].start_us != NO_TIME; step++) {
        const arrival here = s->latest[step + 1];
        const int64_t reached_us = s->firsts[step].reached_us, gap_us = reached_us - s->firsts[step].left_us;
        if (step >= result->level || reached_us < result->reached_us[step] ||
            (reached_us == result->reached_us[step] && gap_us < result->gap_us[step])) {
            result->reached_us[step] = reached_us;
            result->gap_us[step] = gap_us;
        }
        result->level = MAX(result->level, step + 1);
        if (s->furthest)
            s->furthest[s->furthest_count++] = (attempt){step + 1, here.start_us, here.end_us, track.at[0]};
        s->latest[step + 1] = (arrival){NO_TIME, NO_TIME};
        s->earlier[step + 1].count = s->earlier[step + 1].ripe = 0;
    }
}

/* Splits the events by each of the columns that is not NULL, and follows every part that has values. */
static void follow_tracks(search *s, event_subset events, column *first, column *second)
{
    if (!first && !second) {
        follow_track(s, events);
    } else if (!first) {
        follow_tracks(s, events, second, NULL);
    } else {
        const grouping groups = group_events(s->plan->frame, first, events);
        const event_subset *parts = grouping_split(s->plan->frame, groups, events);
        for (size_t i = 0; i < groups.count; i++)
            if (groups.keys[i] != CELL_MISSING)
                follow_tracks(s, parts[i], second, NULL);
    }
}

static const int64_t *find_barriers(const funnel_plan *plan)
{
    frame *f = plan->frame;
    if (!plan->funnel->strict && !plan->exclude)
        return NULL;
    const event_bits *excluded = plan->funnel->strict ? NULL : condition_holds(f, plan->exclude);
    int64_t *barrier_us = ARENA_NEW(&f->work, int64_t, f->end - f->first);
    int64_t latest_us = NO_TIME, earlier_us = NO_TIME;
    for (size_t i = f->first; i < f->end; i++) {
        if (latest_us < f->times_us[i])
            earlier_us = latest_us;
        barrier_us[i - f->first] = earlier_us;
        if (!excluded || bit_at(excluded, i))
            latest_us = f->times_us[i];
    }
    return barrier_us;
}

static int compare_at(frame *f, column *c, uint32_t a, uint32_t b)
{
    return c ? column_compare(f, c, column_cells(f, c)[a], column_cells(f, c)[b]) : 0;
}

/* Deeper, then later to end, then later to start. Values settle ties, so the events' order cannot. */
static bool is_preferred(const funnel_plan *plan, const attempt *a, const attempt *b)
{
    if (a->depth != b->depth)
        return a->depth > b->depth;
    if (a->end_us != b->end_us)
        return a->end_us > b->end_us;
    if (a->start_us != b->start_us)
        return a->start_us > b->start_us;
    const int order = compare_at(plan->frame, plan->same, a->position, b->position);
    return (order ? order : compare_at(plan->frame, plan->session, a->position, b->position)) > 0;
}

static void take_conversions(const search *s, event_subset events)
{
    ordered_result *result = s->result;
    attempt *last = &result->last_conversion;
    for (size_t i = 0; i < events.count; i++) {
        const attempt complete = {s->plan->funnel->step_count, s->converted_from_us[events.at[i] - s->first],
                                  event_subset_time(s->plan->frame, events, i), events.at[i]};
        if (complete.start_us > last->end_us) {
            result->conversions++;
            *last = complete;
        } else if (complete.end_us == last->end_us && is_preferred(s->plan, &complete, last)) {
            *last = complete;
        }
    }
}

void ordered_match(const funnel_plan *plan, const funnel_events *events, ordered_result *out)
{
    frame *f = plan->frame;
    const funnel *definition = plan->funnel;
    const event_subset step_events = events->step_events;
    search s; /* filled in below, as far as there are steps */
    s.plan = plan;
    s.first = f->first;
    s.steps_of = events->steps_of;
    s.barrier_us = find_barriers(plan);
    g_assert(definition->step_count > 0);
    s.last_step = definition->step_count - 1;
    s.earlier[0].all = NULL;
    s.converted_from_us = plan->wants_levels_only ? NULL : ARENA_NEW(&f->work, int64_t, f->end - f->first);
    s.furthest = plan->wants_levels_only ? NULL : ARENA_NEW(&f->work, attempt, step_events.count);
    s.furthest_count = 0;
    s.result = out;
    out->level = out->conversions = 0;
    out->last_conversion = out->current = (attempt){.end_us = NO_TIME};
    for (size_t step = 0; step < definition->step_count; step++) {
        const bool next_waits = step + 1 < definition->step_count && definition->steps[step + 1].min_gap_us;
        s.latest[step + 1] = (arrival){NO_TIME, NO_TIME};
        s.earlier[step + 1] =
            (arrivals){.all = next_waits ? ARENA_NEW(&f->work, arrival, step_events.count) : NULL};
    }
    for (size_t i = 0; s.converted_from_us && i < step_events.count; i++)
        s.converted_from_us[step_events.at[i] - s.first] = NO_TIME;

    follow_tracks(&s, step_events, plan->session, plan->same);
    if (!s.converted_from_us || !s.furthest)
        return;
    if (out->level == definition->step_count)
        take_conversions(&s, step_events);
    for (size_t i = 0; i < s.furthest_count; i++)
        if (s.furthest[i].start_us > out->last_conversion.end_us &&
            is_preferred(plan, &s.furthest[i], &out->current))
            out->current = s.furthest[i];
    if (out->current.depth == 0)
        out->current = out->last_conversion;
}

static bool is_cut_off(const funnel_plan *plan, const attempt *a)
{
    frame *f = plan->frame;
    if (plan->funnel->strict)
        return f->times_us[f->end - 1] > a->end_us;
    const event_bits *excluded = plan->exclude ? condition_holds(f, plan->exclude) : NULL;
    for (size_t end = f->end; excluded && end > f->first && f->times_us[end - 1] > a->end_us; end--)
        if (bit_at(excluded, end - 1))
            return true;
    return false;
}

/* No log says that a session has ended, so one with an id of its own is also over after `session_gap`. */
static int64_t session_deadline(frame *f, uint32_t position)
{
    const cell *sessions = column_cells(f, f->sessions);
    size_t last = f->end - 1;
    while (sessions[last] != sessions[position])
        last--;
    return time_after(f->times_us[last], f->definitions->session_gap_us);
}

int64_t attempt_deadline(const funnel_plan *plan, const attempt *unfinished)
{
    const funnel_step *next = &plan->funnel->steps[unfinished->depth];
    int64_t deadline_us = time_after(unfinished->start_us, plan->funnel->within_us);
    due_by(&deadline_us, time_after(unfinished->end_us, next->max_gap_us));
    if (time_after(unfinished->end_us, next->min_gap_us) > deadline_us || is_cut_off(plan, unfinished))
        return unfinished->end_us;
    if (plan->session)
        due_by(&deadline_us, session_deadline(plan->frame, unfinished->position));
    return deadline_us;
}
