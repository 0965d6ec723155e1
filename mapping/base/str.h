/* Borrowed bytes with a length. They need not end in NUL, and `data` may be NULL when `size` is 0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} str;

#define ALWAYS_INLINE inline __attribute__((always_inline))

#define STR(literal) ((str){"" literal, sizeof(literal) - 1})
/* The two arguments of a "%.*s". */
#define STR_ARG(s) (int)(s).size, (s).size ? (s).data : ""

static inline str str_of(const char *text)
{
    return (str){text, strlen(text)};
}

/* Most strings here are short, and a call to memcmp or memcpy costs more than the work. Up to this size, the
 * two ends of a string, which may overlap, are all of it. */
enum { STR_SHORT_BYTES = 16 };

typedef struct {
    uint64_t first, last;
} str_ends;

static inline str_ends str_ends_of(str s)
{
    str_ends ends = {0, 0};
    if (s.size >= 8) {
        memcpy(&ends.first, s.data, 8);
        memcpy(&ends.last, s.data + s.size - 8, 8);
    } else if (s.size >= 4) {
        memcpy(&ends.first, s.data, 4);
        memcpy(&ends.last, s.data + s.size - 4, 4);
    } else if (s.size) {
        ends.first = (uint8_t)s.data[0] | (uint64_t)(uint8_t)s.data[s.size / 2] << 8;
        ends.last = (uint8_t)s.data[s.size - 1];
    }
    return ends;
}

static inline bool str_equal(str a, str b)
{
    if (a.size != b.size)
        return false;
    if (a.size > STR_SHORT_BYTES)
        return memcmp(a.data, b.data, a.size) == 0;
    const str_ends x = str_ends_of(a), y = str_ends_of(b);
    return ((x.first ^ y.first) | (x.last ^ y.last)) == 0;
}

/* Returns the end of the copy. */
static inline char *str_put(char *to, str s)
{
    if (s.size > STR_SHORT_BYTES) {
        memcpy(to, s.data, s.size);
    } else if (s.size >= 8) {
        memcpy(to, s.data, 8);
        memcpy(to + s.size - 8, s.data + s.size - 8, 8);
    } else if (s.size >= 4) {
        memcpy(to, s.data, 4);
        memcpy(to + s.size - 4, s.data + s.size - 4, 4);
    } else if (s.size) {
        to[0] = s.data[0];
        to[s.size / 2] = s.data[s.size / 2];
        to[s.size - 1] = s.data[s.size - 1];
    }
    return to + s.size;
}

/* -1, 0 or 1; serves any ordered type. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Orders by bytes. */
static inline int str_compare(str a, str b)
{
    const size_t common = a.size < b.size ? a.size : b.size;
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

/* Drops spaces, tabs and line ends from both ends. */
static inline str str_trim(str s)
{
    while (s.size && (s.data[0] == ' ' || (s.data[0] >= '\t' && s.data[0] <= '\r')))
        s = (str){s.data + 1, s.size - 1};
    while (s.size &&
           (s.data[s.size - 1] == ' ' || (s.data[s.size - 1] >= '\t' && s.data[s.size - 1] <= '\r')))
        s.size--;
    return s;
}
