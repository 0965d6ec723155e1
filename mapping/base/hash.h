/* XXH3, inlined because it runs for every row. Its output is part of the stored format. */
#pragma once

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "mapping/base/str.h"

static inline uint64_t hash_str(str s)
{
    return XXH3_64bits(s.data, s.size);
}

static inline uint64_t hash_seeded(str s, uint64_t seed)
{
    return XXH3_64bits_withSeed(s.data, s.size, seed);
}

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

/* Spreads numbers that differ in few bits over all of them. */
static inline uint64_t scramble(uint64_t n)
{
    n = (n ^ n >> 32) * GOLDEN_RATIO;
    return n ^ n >> 32;
}
