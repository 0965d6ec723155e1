/* A profile says when it can next change, so a history computes it at those moments only. */
#include "mapping/compute/report/history.h"

#include "mapping/base/json_writer.h"
#include "mapping/compute/tags/frame.h"
#include "mapping/compute/tags/profile.h"
#include "mapping/lang/pattern.h"
#include "mapping/model/names/compile.h"

enum { MAX_SAMPLES = 100000 };
/* Each moment reads the events before it, so the work is quadratic. This much takes some seconds. */
#define MAX_EVENTS_READ UINT64_C(1000000000)
/* Before any event, with room to subtract a duration. */
#define DAWN_US (INT64_MIN / 2)

typedef struct {
    const store_moment *now;
    timeline *timeline;
    const expr *reference;
    profiler *profiler;
    int64_t from_us, to_us, every_us;
    const atomic_bool *stop;
    arena *scratch;
    bool gave_up; /* on a pattern */
} walk;

/* How far before a clock the wanted tags look; NEVER_US if they look at everything. */
static int64_t longest_look_back(const definitions *d, const bool *wanted)
{
    const int64_t everything_us = d->keep_us ? d->keep_us : NEVER_US;
    int64_t longest_us = 0;
    for (size_t i = 0; i < d->tag_count; i++)
        if (wanted[i] && d->tags[i].origin == TAG_MEASURE)
            longest_us =
                MAX(longest_us, d->tags[i].measure->over_us ? d->tags[i].measure->over_us : everything_us);
    for (const funnel *f = d->funnels; f < d->funnels + d->funnel_count; f++)
        if (profile_wants_funnel(f, wanted))
            longest_us = MAX(longest_us, f->over_us ? f->over_us : everything_us);
    return longest_us;
}

static ts_status read_period(walk *w, const history_request *request, const bool *wanted, ts_error *err)
{
    const store_moment *now = w->now;
    w->from_us = INT64_MIN;
    w->to_us = now->clock_us;
    TRY(period_read_time(now, "from", request->from, &w->from_us, err));
    TRY(period_read_time(now, "to", request->to, &w->to_us, err));
    TRY(period_read_duration("every", request->every, &w->every_us, err));
    if (w->from_us > w->to_us)
        return error_set(err, TS_ERR_CONFIG, "--from is later than %s",
                         request->to ? "--to" : "the last sync");
    if (request->every && w->every_us <= 0)
        return error_set(err, TS_ERR_CONFIG, "--every must be longer than 0");
    if (now->trimmed_until_us == INT64_MIN)
        return TS_OK;
    const int64_t known_us =
        MIN(time_after(now->trimmed_until_us, longest_look_back(now->definitions, wanted)),
            MAX(now->clock_us, now->trimmed_until_us));
    TRY(period_start_when_known(now, known_us, &w->from_us, err));
    return period_start_when_known(now, known_us, &w->to_us, err);
}

static value value_at(walk *w, int64_t clock_us, int64_t *due_us)
{
    profile user;
    profile_compute(w->profiler, w->timeline, clock_us, &user);
    *due_us = user.due_us;
    w->gave_up |= user.gave_up;
    const expr_context context = {
        .values = user.values, .zone = w->now->definitions->zone, .scratch = w->scratch};
    return user.exists ? expr_eval_tree(w->reference, &context) : value_missing();
}

static ts_status check_work(const walk *w, uint64_t moments, ts_error *err)
{
    if (w->stop && atomic_load(w->stop))
        return error_set(err, TS_ERR_STOPPED, "stopped");
    if (moments * w->timeline->event_count <= MAX_EVENTS_READ && (!w->every_us || moments <= MAX_SAMPLES))
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the history has too many moments to compute");
    error_hint(err, "sample it with a longer --every, or narrow it with --from and --to");
    return TS_ERR_REFUSED;
}

/* So that a hopeless walk is refused before its first row. */
static uint64_t count_moments(const walk *w)
{
    if (w->every_us)
        return w->from_us > w->to_us ? 0 : (uint64_t)((w->to_us - w->from_us) / w->every_us) + 1;
    uint64_t count = 0;
    const event *events = w->timeline->events;
    for (size_t i = 0; i < w->timeline->event_count; i++)
        count += events[i].time_us > w->from_us && events[i].time_us <= w->to_us &&
                 (i == 0 || events[i].time_us != events[i - 1].time_us);
    return count;
}

/* The earliest time from which the changes up to `to_us` can be computed, or INT64_MIN for any. Most of the
 * work is left for the moments that bring no event, as when one leaves a window. */
static int64_t earliest_affordable(const walk *w)
{
    const event *events = w->timeline->events;
    const size_t count = w->timeline->event_count;
    uint64_t moments = 0;
    for (size_t i = count; i--;) {
        moments += events[i].time_us <= w->to_us && (i == 0 || events[i].time_us != events[i - 1].time_us);
        if (4 * moments * count > MAX_EVENTS_READ)
            return events[i].time_us;
    }
    return INT64_MIN;
}

static ts_status send_points(walk *w, const row_sink *sink, ts_error *err)
{
    static const row_column COLUMNS[] = {{"time", ROLE_PLAIN}, {"value", ROLE_PLAIN}};
    TRY(check_work(w, count_moments(w), err));
    TRY(sink->begin(sink->context, COLUMNS, G_N_ELEMENTS(COLUMNS), err));
    g_auto(buffer) previous = {0};
    g_auto(buffer) current = {0};
    uint64_t moments = 0;
    for (int64_t clock_us = w->from_us, due_us = 0; clock_us <= w->to_us;) {
        TRY(check_work(w, ++moments, err));
        time_text text;
        const value cells[] = {period_time_value(w->now, clock_us, &text), value_at(w, clock_us, &due_us)};
        if (w->gave_up)
            return pattern_refuse(w->timeline->user, err);
        current.size = 0;
        json_write_value(&current, cells[1]);
        if (w->every_us || !str_equal(buffer_str(&current), buffer_str(&previous))) {
            TRY(sink->row(sink->context, cells, err));
            previous.size = 0;
            buffer_add_str(&previous, buffer_str(&current));
        }
        clock_us = w->every_us ? time_after(clock_us, w->every_us) : due_us;
    }
    return TS_OK;
}

ts_status history_walk(const store_moment *now, timeline *t, const history_request *request,
                       const atomic_bool *stop, const row_sink *sink, ts_error *err)
{
    g_auto(compiled) owner = {0};
    walk w = {.now = now, .timeline = t, .stop = stop, .scratch = &owner.memory};
    TRY(compile_user_value(now->definitions, (audience_set){0}, request->tag, now->clock_us, &owner,
                           &w.reference, err));
    if (owner.asked)
        return error_set(err, TS_ERR_CONFIG, "expected a tag, or a tag and ['key'], but found %s",
                         request->tag);
    bool *wanted = ARENA_NEW0(&owner.memory, bool, now->definitions->tag_count);
    profile_mark_tags(now->definitions, w.reference, wanted);
    TRY(read_period(&w, request, wanted, err));

    g_autoptr(profiler) p = profiler_new_for(now->definitions, wanted);
    w.profiler = p;
    if (w.from_us == INT64_MIN)
        value_at(&w, DAWN_US, &w.from_us);
    if (!request->from && !w.every_us)
        w.from_us = MAX(w.from_us, earliest_affordable(&w));
    return send_points(&w, sink, err);
}

static ts_status send_events(const store_moment *now, const timeline *t, bool newest_first,
                             const row_sink *sink, ts_error *err)
{
    const definitions *d = now->definitions;
    g_autofree row_column *columns = g_new0(row_column, d->slot_count + 1);
    g_autofree value *cells = g_new(value, d->slot_count + 1);
    columns[0].name = "time";
    for (size_t slot = 0; slot < d->slot_count; slot++)
        columns[slot + 1].name = d->slots[slot].name;
    TRY(sink->begin(sink->context, columns, d->slot_count + 1, err));
    for (size_t i = 0; i < t->event_count; i++) {
        const event *e = &t->events[newest_first ? t->event_count - 1 - i : i];
        time_text text;
        cells[0] = period_time_value(now, e->time_us, &text);
        for (size_t slot = 0; slot < d->slot_count; slot++)
            cells[slot + 1] =
                cell_value(slot == SLOT_SESSION ? e->session : e->cells[slot], d->slots[slot].type, t->texts);
        TRY(sink->row(sink->context, cells, err));
    }
    return TS_OK;
}

ts_status events_list(const store_moment *now, timeline *t, const events_request *request,
                      const row_sink *sink, ts_error *err)
{
    int64_t from_us = INT64_MIN, to_us = NEVER_US;
    size_t limit = UINT32_MAX;
    TRY(period_read(now, request->from, request->to, &from_us, &to_us, err));
    TRY(period_read_count("limit", request->limit, 1, UINT32_MAX, &limit, err));
    if (now->trimmed_until_us != INT64_MIN)
        TRY(period_start_when_known(now, now->trimmed_until_us + 1, &from_us, err));

    timeline_cut_sessions(t, now->definitions->session_gap_us);
    const size_t end = events_before(t->events, t->event_count, to_us);
    timeline shown = *t;
    shown.event_count = MIN(end - events_before(t->events, end, from_us), limit);
    if (shown.event_count)
        shown.events += end - shown.event_count;
    return send_events(now, &shown, request->newest_first, sink, err);
}
