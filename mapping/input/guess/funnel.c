/* Finds the events that most users have, and the order in which they most often first do them. */
#include "mapping/input/guess/guess.h"

enum { LONGEST_EVENT_BYTES = 100 };

typedef struct {
    int64_t (*firsts)[GUESS_MAX_EVENTS]; /* by user and event: when it first came, or NEVER_US */
    size_t user_count, event_count;
    size_t steps[GUESS_MAX_STEPS], best[GUESS_MAX_STEPS];
    size_t best_length, best_score;
} search;

static bool is_printable(str text)
{
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at))
        if (!g_unichar_isprint(g_utf8_get_char(at)))
            return false;
    return text.size <= LONGEST_EVENT_BYTES;
}

static bool is_usable(const guess *g, size_t row)
{
    return sample_cell(guess_person(g), row) != TEXT_NONE && sample_cell(g->event, row) != TEXT_NONE &&
           g->times[row] != NEVER_US;
}

/* Fills in g->events, and gives each value's place in it, or TEXT_NONE. */
static const uint32_t *pick_events(guess *g)
{
    const uint32_t count = g->event->values.count;
    size_t *users = ARENA_NEW0(&g->memory, size_t, count);
    uint32_t *places = memset(ARENA_NEW(&g->memory, uint32_t, count), 0xFF, count * sizeof(uint32_t));
    uint32_t(*pairs)[2] = arena_alloc(&g->memory, g->sample->row_count * sizeof *pairs);
    g_auto(text_table) seen = {0};
    for (size_t row = 0; row < g->sample->row_count; row++) {
        pairs[row][0] = sample_cell(guess_person(g), row);
        pairs[row][1] = sample_cell(g->event, row);
        const uint32_t known = seen.count;
        if (is_usable(g, row) &&
            text_table_add(&seen, (str){(const char *)pairs[row], sizeof *pairs}) == known)
            users[pairs[row][1]]++;
    }
    for (; g->event_count < GUESS_MAX_EVENTS; g->event_count++) {
        uint32_t best = TEXT_NONE;
        for (uint32_t i = 0; i < count; i++)
            if (places[i] == TEXT_NONE && users[i] > (best == TEXT_NONE ? 0 : users[best]) &&
                is_printable(g->event->values.texts[i]))
                best = i;
        if (best == TEXT_NONE)
            break;
        places[best] = (uint32_t)g->event_count;
        g->events[g->event_count] = g->event->values.texts[best];
    }
    return places;
}

static size_t users_in_order(const search *s, size_t length)
{
    size_t count = 0;
    for (size_t user = 0; user < s->user_count; user++) {
        const int64_t *firsts = s->firsts[user];
        size_t step = 1;
        while (step < length && firsts[s->steps[step - 1]] <= firsts[s->steps[step]])
            step++;
        count += step == length && firsts[s->steps[length - 1]] != NEVER_US;
    }
    return count;
}

/* A longer funnel is worth more, as long as users still go through it. */
static void extend(search *s, size_t length, unsigned used)
{
    const size_t users = length < 2 ? 0 : users_in_order(s, length);
    const size_t score = length < 2 ? 0 : users * (length - 1) * (length - 1);
    if (score > s->best_score) {
        s->best_score = score;
        s->best_length = length;
        memcpy(s->best, s->steps, sizeof s->best);
    }
    for (size_t next = 0; next < s->event_count && length < GUESS_MAX_STEPS && (users || length < 2); next++)
        if (!(used >> next & 1)) {
            s->steps[length] = next;
            extend(s, length + 1, used | 1U << next);
        }
}

void guess_funnel(guess *g)
{
    if (!g->event)
        return;
    const uint32_t *places = pick_events(g);
    search s = {.user_count = guess_person(g)->values.count, .event_count = g->event_count};
    s.firsts = arena_alloc(&g->memory, s.user_count * sizeof *s.firsts);
    for (size_t i = 0; i < s.user_count * GUESS_MAX_EVENTS; i++)
        s.firsts[i / GUESS_MAX_EVENTS][i % GUESS_MAX_EVENTS] = NEVER_US;
    for (size_t row = 0; row < g->sample->row_count; row++) {
        const uint32_t place = is_usable(g, row) ? places[sample_cell(g->event, row)] : TEXT_NONE;
        if (place == TEXT_NONE)
            continue;
        int64_t *first = &s.firsts[sample_cell(guess_person(g), row)][place];
        *first = MIN(*first, g->times[row]);
    }
    extend(&s, 0, 0);
    for (; g->step_count < s.best_length; g->step_count++)
        g->steps[g->step_count] = g->events[s.best[g->step_count]];
}
