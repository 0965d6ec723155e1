#include "mapping/base/calendar.h"
#include "mapping/timeline/timeline.h"

/* "~" and the start in epoch seconds: later sessions have greater ids, and inputs hardly use such ids. */
static cell name_session(timeline *t, int64_t start_us)
{
    enum { DIGITS = 12 };
    char *name = arena_alloc(t->scratch, DIGITS + 1);
    const int64_t seconds = floor_divide(start_us, SECOND_US);
    uint64_t rest = (uint64_t)ABS(seconds);
    name[0] = seconds < 0 ? '}' : '~';
    for (size_t i = DIGITS; i; i--, rest /= 10)
        name[i] = (char)('0' + rest % 10);
    return text_table_add(t->texts, (str){name, DIGITS + 1});
}

void timeline_cut_sessions(timeline *t, int64_t gap_us)
{
    const event *previous = NULL;
    for (size_t i = 0; i < t->event_count; i++) {
        event *e = &t->events[i];
        if (e->session != CELL_MISSING)
            continue;
        const bool continues = previous && e->time_us - previous->time_us <= gap_us;
        e->session = continues ? previous->session : name_session(t, e->time_us);
        previous = e;
    }
}
