/* Which of a frame's events meet a condition. As with columns, equal ones are evaluated once for a load. */
#pragma once

#include "mapping/compute/tags/frame.h"

typedef struct condition condition;

/* Before the first load. NULL gives NULL. */
condition *frame_condition(frame *f, const expr *e);

/* A bit for each position. The bits beyond the frame's last event are 0. */
typedef uint64_t event_bits;
enum { EVENTS_PER_WORD = 64 };

const event_bits *condition_holds(frame *f, condition *c);

static inline size_t frame_word_count(const frame *f)
{
    return (f->count + EVENTS_PER_WORD - 1) / EVENTS_PER_WORD;
}

static inline bool bit_at(const event_bits *bits, size_t position)
{
    return bits[position / EVENTS_PER_WORD] >> position % EVENTS_PER_WORD & 1;
}

/* Writes the positions of the bits of one word, and returns the end of what it wrote. */
static inline uint32_t *bits_list(event_bits bits, size_t word, uint32_t *positions)
{
    if (bits == UINT64_MAX) {
        for (uint32_t i = 0; i < EVENTS_PER_WORD; i++)
            positions[i] = (uint32_t)(word * EVENTS_PER_WORD) + i;
        return positions + EVENTS_PER_WORD;
    }
    for (; bits; bits &= bits - 1)
        *positions++ = (uint32_t)(word * EVENTS_PER_WORD) + (uint32_t)__builtin_ctzll(bits);
    return positions;
}

enum { FILTER_MAX_COLUMNS = 3 };

/* The events that meet `where` and have a value in each of the columns. Any of these may be NULL. */
typedef struct filter {
    condition *where;
    column *present[FILTER_MAX_COLUMNS];
    event_subset events; /* of the whole load */
    size_t passed;
    uint64_t load;
    struct filter *next;
} filter;

/* Before the first load. `wanted` gives `where` and `present`. */
filter *frame_filter(frame *f, filter wanted);
void filter_fill(frame *f, filter *which);

/* Among those on show. */
static inline event_subset filter_events(frame *f, filter *which)
{
    if (which->load != f->load)
        filter_fill(f, which);
    return frame_shown_part(f, which->events, &which->passed);
}
