/* Writes the pieces of Redis's protocol. Inline, because they run for every user. Private to this folder. */
#pragma once

#include "mapping/base/buffer.h"

enum { DECIMAL_MAX_BYTES = 20 };

/* The digits, at the end of `text`. */
static inline str resp_decimal(char text[static DECIMAL_MAX_BYTES], int64_t n)
{
    char *at = text + DECIMAL_MAX_BYTES;
    uint64_t rest = n < 0 ? 0 - (uint64_t)n : (uint64_t)n;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (n < 0)
        *--at = '-';
    return (str){at, (size_t)(text + DECIMAL_MAX_BYTES - at)};
}

/* "*N" before the arguments of a command, or "$N" before a string. */
static inline void resp_add_length(buffer *out, char kind, size_t length)
{
    char text[DECIMAL_MAX_BYTES];
    buffer_add_byte(out, kind);
    buffer_add_str(out, resp_decimal(text, (int64_t)length));
    buffer_add_str(out, STR("\r\n"));
}

static inline void resp_add_string(buffer *out, str s)
{
    resp_add_length(out, '$', s.size);
    buffer_add_str(out, s);
    buffer_add_str(out, STR("\r\n"));
}

/* Reads back what resp_add_string wrote, and moves `*at` past it. */
static inline str resp_take_string(const char **at)
{
    char *line_end = NULL;
    const size_t size = strtoul(*at + 1, &line_end, 10);
    *at = line_end + 2 + size + 2;
    return (str){line_end + 2, size};
}
