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

#define STR(literal) ((str){"" literal, sizeof(literal) - 1})
/* The two arguments of a "%.*s". */
#define STR_ARG(s) (int)(s).size, (s).size ? (s).data : ""

static inline str str_of(const char *text)
{
    return (str){text, strlen(text)};
}

static inline bool str_equal(str a, str b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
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
    while (s.size && (s.data[s.size - 1] == ' ' || (s.data[s.size - 1] >= '\t' && s.data[s.size - 1] <= '\r')))
        s.size--;
    return s;
}
