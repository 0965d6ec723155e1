/* Steps for small parsers. Each moves `*s` past what it recognises, and otherwise leaves it alone. */
#pragma once

#include <glib.h>

#include "mapping/base/str.h"

/* The arguments of a "%.*s" that quotes a cell in a message, which has no room for a long one. */
#define QUOTED_ARG(s) (int)MIN((s).size, 60), (s).size ? (s).data : ""

#define BYTE_ORDER_MARK STR("\xEF\xBB\xBF")

static inline str str_after(str s, size_t count)
{
    return (str){s.data + count, s.size - count};
}

static inline str str_between(const char *start, const char *end)
{
    return (str){start, (size_t)(end - start)};
}

static inline bool str_equal_any_case(str a, str b)
{
    return a.size == b.size && (!a.size || g_ascii_strncasecmp(a.data, b.data, a.size) == 0);
}

static inline bool take(str *s, str prefix)
{
    if (s->size < prefix.size || memcmp(s->data, prefix.data, prefix.size) != 0)
        return false;
    *s = str_after(*s, prefix.size);
    return true;
}

static inline bool take_any_case(str *s, str prefix)
{
    if (s->size < prefix.size || !str_equal_any_case((str){s->data, prefix.size}, prefix))
        return false;
    *s = str_after(*s, prefix.size);
    return true;
}

/* Takes up to `most` digits, which is 18 or less, and returns how many. */
static inline int take_digits(str *s, int most, int64_t *n)
{
    int count = 0;
    for (*n = 0; s->size && count < most && (unsigned)(*s->data - '0') <= 9; count++, *s = str_after(*s, 1))
        *n = *n * 10 + (*s->data - '0');
    return count;
}

static inline size_t count_digits(str s)
{
    size_t count = 0;
    while (count < s.size && (unsigned)(s.data[count] - '0') <= 9)
        count++;
    return count;
}
