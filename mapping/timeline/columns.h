/* What packing and unpacking agree on; docs/architecture.md draws the format.
 * A track's rows are stored column by column. So a reader skips the columns that it does not need,
 * and the loops hardly branch on the data, which for short timelines is most of the cost. */
#pragma once

#include "mapping/base/buffer.h"

enum { DOUBLE_IN_FULL = 2 };
enum { TRACK_OF_FORMAT_2 = 0 }; /* where format 1 starts with the count of columns, which is never 0 */

#define VARINT_FLAGS UINT64_C(0x8080808080808080)

/* As cursor_varint, with no branch on the length, for numbers whose lengths vary. */
static inline uint64_t column_read_number(cursor *c)
{
    uint64_t word = VARINT_FLAGS;
    if (G_LIKELY(cursor_left(c) >= sizeof word))
        memcpy(&word, c->at, sizeof word);
    word = GUINT64_FROM_LE(word);
    const uint64_t last_flags = ~word & VARINT_FLAGS;
    if (G_UNLIKELY(!last_flags))
        return cursor_varint(c);
    c->at += __builtin_ctzll(last_flags) / 8 + 1;
    word &= (last_flags ^ (last_flags - 1)) & ~VARINT_FLAGS;
    word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
    word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
    return (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
}

/* As varint_put, likewise. There must be room for VARINT_MAX_BYTES. */
static inline char *column_put_number(char *at, uint64_t n)
{
    if (G_UNLIKELY(n >> 56))
        return varint_put(at, n);
    const unsigned more_bytes = (unsigned)(63 - __builtin_clzll(n | 1)) / 7;
    n = (n & 0x000000000FFFFFFF) | (n & 0x00FFFFFFF0000000) << 4;
    n = (n & 0x00003FFF00003FFF) | (n & 0x0FFFC0000FFFC000) << 2;
    n = (n & 0x007F007F007F007F) | (n & 0x3F803F803F803F80) << 1;
    n = GUINT64_TO_LE(n | (VARINT_FLAGS & ((UINT64_C(1) << 8 * more_bytes) - 1)));
    memcpy(at, &n, sizeof n);
    return at + more_bytes + 1;
}

static inline size_t column_mask_bytes(size_t rows)
{
    return (rows + 7) / 8;
}
