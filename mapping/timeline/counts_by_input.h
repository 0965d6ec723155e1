/* Which files hold a row, and how often. A row counts as often as the file that has it most.
 * Packed as pairs of varints, by input id: the input id, then twice the count, plus one if the count includes
 * a tail. */
#pragma once

#include "mapping/base/buffer.h"

typedef struct {
    uint64_t input_id;
    uint32_t count;
    bool has_tail;
} count_in_input;

static inline count_in_input counts_by_input_next(cursor *from)
{
    const uint64_t input_id = cursor_varint(from);
    const uint64_t rest = cursor_varint(from);
    return (count_in_input){input_id, (uint32_t)(rest >> 1), rest & 1};
}

static inline void counts_by_input_append(buffer *out, count_in_input h)
{
    buffer_add_varint(out, h.input_id);
    buffer_add_varint(out, (uint64_t)h.count << 1 | h.has_tail);
}

static inline uint32_t counts_by_input_most(str packed)
{
    uint32_t most = 0;
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const count_in_input h = counts_by_input_next(&from);
        most = MAX(most, h.count);
    }
    return most;
}

/* A count of 0 if the input id has none. */
static inline count_in_input counts_by_input_find(str packed, uint64_t input_id)
{
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const count_in_input h = counts_by_input_next(&from);
        if (h.input_id == input_id)
            return h;
    }
    return (count_in_input){.input_id = input_id};
}

/* Writes `packed` with this input id's entry replaced, added, or at a count of 0 removed. */
static inline void counts_by_input_set(buffer *out, str packed, count_in_input changed)
{
    bool is_owed = changed.count > 0;
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const count_in_input h = counts_by_input_next(&from);
        if (is_owed && h.input_id >= changed.input_id) {
            counts_by_input_append(out, changed);
            is_owed = false;
        }
        if (h.input_id != changed.input_id)
            counts_by_input_append(out, h);
    }
    if (is_owed)
        counts_by_input_append(out, changed);
}
