/* report paths: each session gives at most one route, forward from its first start event or back from its
 * last end event. Events at one instant go in the order of their names, except that the start comes first and
 * the end last. */
#include <stdlib.h>

#include "mapping/compute/report/analysis.h"
#include "mapping/compute/tags/measure_plan.h"

enum { DEFAULT_DEPTH = 5, MAX_DEPTH = 20, DEFAULT_LIMIT = 20 };

typedef struct {
    const expr *anchor; /* the start or the end; NULL to start where the session does */
    const expr *shown;
    bool leads_to_anchor;
    size_t depth, limit;
} paths_details;

typedef struct {
    int64_t sessions;
    user_count users;
} route_figures;

typedef struct {
    analysis base;
    const paths_details *details;
    column *session, *shown;
    condition *anchor;
    filter *named;
} paths;

static ts_status ask(question *q, ts_error *err)
{
    const report_request *request = &q->request;
    if (request->start && request->end)
        return error_set(err, TS_ERR_CONFIG, "give --start or --end, not both");
    paths_details *details = ARENA_NEW(&q->owner.memory, paths_details, 1);
    *details =
        (paths_details){.leads_to_anchor = request->end, .depth = DEFAULT_DEPTH, .limit = DEFAULT_LIMIT};
    q->details = details;
    TRY(question_condition(q, "start", request->start, &details->anchor, err));
    TRY(question_condition(q, "end", request->end, &details->anchor, err));
    TRY(question_value(q, "show", request->show ? request->show : "event", &details->shown, err));
    TRY(period_read_count("depth", request->depth, 1, MAX_DEPTH, &details->depth, err));
    TRY(period_read_count("limit", request->limit, 1, REPORT_MAX_ROWS, &details->limit, err));
    question_set_figures(q, (const row_column[]){{"path", ROLE_ROUTE},
                                                 {"sessions", ROLE_AMOUNT},
                                                 {"share", ROLE_SHARE},
                                                 {"users", ROLE_PLAIN},
                                                 {0}});
    return TS_OK;
}

static void prepare(analysis *a)
{
    paths *p = (paths *)a;
    p->details = a->question->details;
    p->session = frame_session_column(&a->frame);
    a->adds_many = true;
    frame_need(&a->frame, NULL, 0);
    p->shown = frame_column(&a->frame, p->details->shown);
    p->anchor = frame_condition(&a->frame, p->details->anchor);
    p->named = frame_filter(&a->frame, (filter){.present = {p->shown}});
    a->groups = figure_table_new(a->question, sizeof(route_figures), SIZE_MAX);
}

static int step_order(const void *a, const void *b, void *context)
{
    paths *p = context;
    frame *f = &p->base.frame;
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    if (f->times_us[left] != f->times_us[right])
        return COMPARE(left, right);
    const event_bits *anchors = p->anchor ? condition_holds(f, p->anchor) : NULL;
    if (anchors && bit_at(anchors, left) != bit_at(anchors, right))
        return bit_at(anchors, left) == p->details->leads_to_anchor ? 1 : -1;
    const cell *names = column_cells(f, p->shown);
    return column_compare(f, p->shown, names[left], names[right]);
}

static event_subset settle_ties(paths *p, event_subset session)
{
    frame *f = &p->base.frame;
    bool has_ties = false;
    for (size_t i = 1; i < session.count; i++)
        has_ties |= event_subset_time(f, session, i) == event_subset_time(f, session, i - 1);
    if (!has_ties)
        return session;
    uint32_t *sorted = ARENA_NEW(&f->work, uint32_t, session.count);
    memcpy(sorted, session.at, session.count * sizeof *sorted);
    qsort_r(sorted, session.count, sizeof *sorted, step_order, p);
    return (event_subset){sorted, session.count};
}

/* Walks away from the anchor, and returns the number of steps. */
static size_t walk_route(paths *p, event_subset session, cell route[MAX_DEPTH])
{
    frame *f = &p->base.frame;
    const event_bits *anchors = p->anchor ? condition_holds(f, p->anchor) : NULL;
    const cell *names = column_cells(f, p->shown);
    const bool collapses = p->base.question->request.collapse != NULL;
    size_t count = 0;
    for (size_t i = 0; i < session.count && count < p->details->depth; i++) {
        const uint32_t position = session.at[p->details->leads_to_anchor ? session.count - 1 - i : i];
        if (count ? !collapses || route[count - 1] != names[position] : !anchors || bit_at(anchors, position))
            route[count++] = names[position];
    }
    return count;
}

static ts_status add(analysis *a, ts_error *err)
{
    paths *p = (paths *)a;
    frame *f = &a->frame;
    const event_subset events = filter_events(f, p->named);
    const grouping sessions = group_events(f, p->session, events);
    const event_subset *parts = grouping_split(f, sessions, events);
    for (size_t session = 0; session < sessions.count; session++) {
        cell route[MAX_DEPTH];
        const size_t count = walk_route(p, settle_ties(p, parts[session]), route);
        if (count == 0)
            continue;
        a->key.size = 0;
        for (size_t i = 0; i < count; i++)
            key_add_cell(&a->key, f, p->shown, route[p->details->leads_to_anchor ? count - 1 - i : i]);
        uint32_t number = 0;
        TRY(figure_table_find(&a->groups, buffer_str(&a->key), &number, err));
        route_figures *figures = figure_table_figures(&a->groups, number);
        figures->sessions++;
        user_count_add(&figures->users, f, parts[session].at[0]);
    }
    return TS_OK;
}

static void merge_group(void *context G_GNUC_UNUSED, void *figures, void *other_figures)
{
    route_figures *route = figures;
    const route_figures *other = other_figures;
    route->sessions += other->sessions;
    route->users.count += other->users.count;
}

static value read_route(const paths *p, uint32_t number, value steps[MAX_DEPTH], arena *memory)
{
    uint32_t count = 0;
    for (cursor key = cursor_of(p->base.groups.keys.texts[number]); cursor_left(&key);)
        steps[count++] = key_read_value(&key, p->shown, memory);
    return (value){.kind = VALUE_LIST, .size = count, .members = steps};
}

static int route_order(const void *a, const void *b, void *context)
{
    paths *p = context;
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const route_figures *figures = figure_table_figures(&p->base.groups, 0);
    if (figures[left].sessions != figures[right].sessions)
        return COMPARE(figures[right].sessions, figures[left].sessions);
    arena *memory = &p->base.frame.work;
    arena_reset(memory);
    value left_steps[MAX_DEPTH], right_steps[MAX_DEPTH];
    return value_compare(read_route(p, left, left_steps, memory), read_route(p, right, right_steps, memory));
}

static ts_status finish(analysis *a, json_t *about, ts_error *err)
{
    paths *p = (paths *)a;
    const uint32_t count = a->groups.keys.count;
    uint32_t *order = ARENA_NEW(&a->frame.results, uint32_t, count);
    int64_t sessions = 0;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        sessions += ((const route_figures *)figure_table_figures(&a->groups, i))->sessions;
    }
    qsort_r(order, count, sizeof *order, route_order, p);
    json_object_set_new(about, "sessions", json_integer(sessions));
    json_object_set_new(about, "routes", json_integer(count));

    const size_t shown = MIN(count, p->details->limit);
    TRY(analysis_begin_rows(a, shown, err));
    for (size_t i = 0; i < shown; i++) {
        const route_figures *route = figure_table_figures(&a->groups, order[i]);
        value steps[MAX_DEPTH];
        const value figures[] = {read_route(p, order[i], steps, &a->frame.work),
                                 value_integer(route->sessions), share_of(route->sessions, sessions),
                                 value_integer(route->users.count)};
        TRY(analysis_send_row(a, &(sorted_group){0}, figures, err));
    }
    return TS_OK;
}

const analyser PATHS_ANALYSER = {sizeof(paths), ask, prepare, add, merge_group, finish, NULL, NULL};
