/* Which files hold a row, and how often. A row counts as often as the file that has it most.
 * Packed as pairs of varints, by holder: the holder, then twice the count, plus one if the count includes a
 * tail. */
#pragma once

#include "mapping/base/buffer.h"

typedef struct {
    uint64_t holder;
    uint32_t count;
    bool has_tail;
} holding;

static inline holding holdings_next(cursor *from)
{
    const uint64_t holder = cursor_varint(from);
    const uint64_t rest = cursor_varint(from);
    return (holding){holder, (uint32_t)(rest >> 1), rest & 1};
}

static inline void holdings_append(buffer *out, holding h)
{
    buffer_add_varint(out, h.holder);
    buffer_add_varint(out, (uint64_t)h.count << 1 | h.has_tail);
}

static inline uint32_t holdings_most(str packed)
{
    uint32_t most = 0;
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const holding h = holdings_next(&from);
        most = MAX(most, h.count);
    }
    return most;
}

/* A count of 0 if the holder has none. */
static inline holding holdings_find(str packed, uint64_t holder)
{
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const holding h = holdings_next(&from);
        if (h.holder == holder)
            return h;
    }
    return (holding){.holder = holder};
}

/* Writes `packed` with this holder's entry replaced, added, or at a count of 0 removed. */
static inline void holdings_set(buffer *out, str packed, holding changed)
{
    bool is_owed = changed.count > 0;
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const holding h = holdings_next(&from);
        if (is_owed && h.holder >= changed.holder) {
            holdings_append(out, changed);
            is_owed = false;
        }
        if (h.holder != changed.holder)
            holdings_append(out, h);
    }
    if (is_owed)
        holdings_append(out, changed);
}
