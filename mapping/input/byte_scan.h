/* Looks at sixteen bytes at a time, with the compiler's portable vectors. Nothing reads past `end`. */
#pragma once

#include <glib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "mapping/base/str.h"

enum { LANES = 16 };
typedef signed char lanes __attribute__((vector_size(LANES)));

/* Lanes past `end` hold a letter, which no scanner looks for. */
static inline lanes lanes_load(const char *at, const char *end)
{
    lanes bytes;
    if (G_LIKELY(end - at >= LANES)) {
        memcpy(&bytes, at, LANES);
    } else {
        memset(&bytes, 'x', LANES);
        memcpy(&bytes, at, (size_t)(end - at));
    }
    return bytes;
}

/* One bit for each lane in which a comparison held. */
static inline unsigned lanes_bits(lanes held)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)held);
#else
    unsigned bits = 0;
    for (unsigned i = 0; i < LANES; i++)
        bits |= (unsigned)(held[i] & 1) << i;
    return bits;
#endif
}

/* The first `a` or `b`, or `end`. */
static inline const char *find_either(const char *at, const char *end, char a, char b)
{
    for (size_t i = 0; i < (size_t)(end - at); i += LANES) {
        const lanes bytes = lanes_load(at + i, end);
        const unsigned bits = lanes_bits((bytes == (signed char)a) | (bytes == (signed char)b));
        if (bits)
            return MIN(at + i + __builtin_ctz(bits), end);
    }
    return end;
}

static inline size_t count_byte(str s, char byte)
{
    size_t count = 0, i = 0;
    while (s.size - i >= LANES) {
        lanes sums = {0};
        for (int round = 0; round < INT8_MAX && s.size - i >= LANES; round++, i += LANES)
            sums -= lanes_load(s.data + i, s.data + i + LANES) == (signed char)byte;
        for (int lane = 0; lane < LANES; lane++)
            count += (uint8_t)sums[lane];
    }
    for (; i < s.size; i++)
        count += s.data[i] == byte;
    return count;
}
