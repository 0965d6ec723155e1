/* Loads events into a frame. column.c evaluates them. */
#include "mapping/compute/tags/frame.h"

enum { FEW_EVENTS = 256, MAX_CACHED_BYTES = 48 << 20 };

void frame_init(frame *f, const definitions *d)
{
    *f = (frame){.definitions = d,
                 .user_serial = 1,
                 .known_columns = expr_table_new(),
                 .known_conditions = expr_table_new()};
}

void frame_free(frame *f)
{
    g_hash_table_unref(f->known_columns);
    g_hash_table_unref(f->known_conditions);
    text_table_free(&f->made);
    text_table_free(&f->with_made);
    arena_free(&f->plans);
    arena_free(&f->loaded);
    arena_free(&f->results);
    arena_free(&f->work);
    arena_free(&f->cache);
    g_free(f->positions);
    g_free(f->text_marks);
}

size_t events_before(const event *events, size_t count, int64_t time_us)
{
    if (count == 0 || events[count - 1].time_us < time_us)
        return count;
    size_t low = 0;
    while (low < count && events[low].time_us < time_us) {
        const size_t middle = low + (count - low) / 2;
        if (events[middle].time_us < time_us)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The first instant of the `duration_us` that end at the clock. */
static int64_t window_start(int64_t clock_us, int64_t duration_us)
{
    int64_t start = 0;
    return __builtin_sub_overflow(clock_us, duration_us - 1, &start) ? INT64_MIN : start;
}

event_span frame_counted_span(const frame *f, int64_t clock_us)
{
    const int64_t keep_us = f->definitions->keep_us;
    return (event_span){keep_us ? window_start(clock_us, keep_us) : INT64_MIN, time_after(clock_us, 1)};
}

static void narrow(timeline *t, event_span span)
{
    t->event_count = events_before(t->events, t->event_count, span.to_us);
    const size_t early = events_before(t->events, t->event_count, span.from_us);
    if (early) {
        t->events += early;
        t->event_count -= early;
    }
}

/* The store may or may not have trimmed the older events yet, so they must not shape a session. */
static void cut_kept_sessions(const frame *f, timeline kept)
{
    if (f->definitions->keep_us)
        for (size_t i = 0; i < kept.event_count; i++)
            kept.events[i].session = kept.events[i].cells[SLOT_SESSION];
    timeline_cut_sessions(&kept, f->definitions->session_gap_us);
}

static void grow_positions(frame *f)
{
    const size_t count = MAX(FEW_EVENTS, 2 * f->count);
    f->positions = g_renew(uint32_t, f->positions, count);
    for (; f->position_count < count; f->position_count++)
        f->positions[f->position_count] = (uint32_t)f->position_count;
}

static void forget_columns(frame *f)
{
    f->load++;
    f->local_seconds = NULL;
    f->cached_bytes = 0;
    arena_reset(&f->cache);
}

void frame_relieve(frame *f)
{
    if (f->end - f->first <= FEW_EVENTS)
        return;
    arena_reset(&f->work);
    if (f->cached_bytes > MAX_CACHED_BYTES)
        forget_columns(f);
}

/* Gives the room for the times. */
static int64_t *begin_load(frame *f, size_t count, int64_t clock_us, const timeline_block *b)
{
    f->user_serial += UINT16_MAX + 1;
    f->count = count;
    f->clock_us = clock_us;
    f->gave_up = false;
    f->block = b;
    f->owners = NULL;
    if (f->sessions)
        f->sessions->kind = b ? VALUE_INTEGER : VALUE_STRING;
    forget_columns(f);
    frame_show(f, 0, count);
    if (count >= f->position_count)
        grow_positions(f);
    int64_t *times_us = ARENA_NEW(&f->loaded, int64_t, count);
    f->times_us = times_us;
    return times_us;
}

void frame_load(frame *f, timeline *t, int64_t clock_us, event_span span)
{
    timeline kept = *t;
    narrow(&kept, frame_counted_span(f, clock_us));
    if (f->sessions)
        cut_kept_sessions(f, kept);
    narrow(&kept, span);
    arena_reset(&f->loaded);
    int64_t *times_us = begin_load(f, kept.event_count, clock_us, NULL);
    for (size_t i = 0; i < kept.event_count; i++)
        times_us[i] = kept.events[i].time_us;
    f->timeline = t;
    f->events = kept.events;
    f->texts = t->texts;
}

static void find_users(frame *f)
{
    const uint16_t *in_block = f->block->owners;
    const uint32_t *picks = f->picks;
    uint16_t *restrict owners = ARENA_NEW(&f->loaded, uint16_t, f->count);
    uint32_t *restrict runs = ARENA_NEW(&f->loaded, uint32_t, f->count + 1);
    size_t run_count = 0;
    for (uint32_t i = 0, count = (uint32_t)f->count, previous = UINT32_MAX; i < count; i++) {
        const uint16_t owner = owners[i] = in_block[picks[i]];
        runs[run_count] = i;
        run_count += owner != previous;
        previous = owner;
    }
    runs[run_count] = (uint32_t)f->count;
    f->owners = owners;
    f->runs = runs;
    f->run_count = run_count;
}

void frame_load_block(frame *f, block_view view, int64_t clock_us, event_span span)
{
    const timeline_block b = *view.block;
    const event_span counted = frame_counted_span(f, clock_us);
    const pick_request request = {
        f->needs,       clock_us,  MAX(span.from_us, counted.from_us), MIN(span.to_us, counted.to_us),
        f->definitions, &f->loaded};
    arena_reset(&f->loaded);
    const size_t count = picks_find(view, &request, &f->picks);
    const uint32_t *picks = f->picks;
    int64_t *restrict times_us = begin_load(f, count, clock_us, view.block);
    for (size_t i = 0; i < count; i++)
        times_us[i] = block_time(&b, picks[i]);
    find_users(f);
    f->texts = &view.block->texts;
}

str frame_gave_up_on(const frame *f)
{
    return f->block ? block_user(f->block, f->owners[f->gave_up_at]) : f->timeline->user;
}

void frame_need(frame *f, const expr *where, int64_t over_us)
{
    for (const event_need *known = f->needs; known; known = known->next)
        if ((!known->where || expr_same(known->where, where)) &&
            (!known->over_us || known->over_us == over_us))
            return;
    event_need *need = ARENA_NEW(&f->plans, event_need, 1);
    *need = (event_need){where, over_us, f->needs};
    f->needs = need;
}

event_subset event_subset_over(const frame *f, event_subset s, int64_t over_us, int64_t *due_us)
{
    if (!over_us)
        return s;
    const int64_t start_us = window_start(f->clock_us, over_us);
    size_t first = 0;
    for (size_t i = 0; i < s.count; i++)
        first += event_subset_time(f, s, i) < start_us;
    if (first < s.count)
        due_by(due_us, time_after(event_subset_time(f, s, first), over_us));
    return event_subset_part(s, first, s.count);
}
