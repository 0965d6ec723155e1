/* Growing bytes, and a cursor that reads them back. Inline, because they run for every cell.
 * A zeroed buffer is empty and ready. As everywhere in GLib, running out of memory aborts. */
#pragma once

#include <glib.h>

#include "mapping/base/str.h"

typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

enum { VARINT_MAX_BYTES = 10 };

void buffer_grow(buffer *b, size_t more);
void buffer_free(buffer *b);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(buffer, buffer_free)

/* Room for `more` bytes at the end. The caller writes there, then calls buffer_end_at. */
static inline char *buffer_reserve(buffer *b, size_t more)
{
    if (G_UNLIKELY(b->capacity - b->size <= more))
        buffer_grow(b, more);
    return b->data + b->size;
}

static inline void buffer_end_at(buffer *b, const char *end)
{
    b->size = (size_t)(end - b->data);
}

static inline void buffer_add(buffer *b, const void *data, size_t size)
{
    if (size) {
        memcpy(buffer_reserve(b, size), data, size);
        b->size += size;
    }
}

static inline void buffer_add_str(buffer *b, str s)
{
    buffer_add(b, s.data, s.size);
}

static inline void buffer_add_text(buffer *b, const char *text)
{
    buffer_add(b, text, strlen(text));
}

static inline void buffer_add_byte(buffer *b, int byte)
{
    *buffer_reserve(b, 1) = (char)byte;
    b->size++;
}

static inline str buffer_str(const buffer *b)
{
    return (str){b->data, b->size};
}

/* The content with a NUL after it, valid until the buffer changes. */
static inline const char *buffer_text(buffer *b)
{
    *buffer_reserve(b, 1) = '\0';
    return b->data;
}

/* Seven bits a byte, lowest first. Returns the end of what it wrote. */
static inline char *varint_put(char *at, uint64_t n)
{
    for (; G_UNLIKELY(n >= 0x80); n >>= 7)
        *at++ = (char)(n | 0x80);
    *at++ = (char)n;
    return at;
}

/* The reverse, for numbers below 2^56 in bytes that need no checking. Returns the end of what it read. */
static inline const char *varint_take(const char *at, uint64_t *n)
{
    *n = (uint8_t)*at++;
    for (unsigned shift = 7; G_UNLIKELY(*n >> shift); shift += 7)
        *n += ((uint64_t)(uint8_t)*at++ - 1) << shift;
    return at;
}

/* Folds the sign into the lowest bit, so that small negative numbers make short varints. */
static inline uint64_t zigzag(int64_t n)
{
    return ((uint64_t)n << 1) ^ (n < 0 ? UINT64_MAX : 0);
}

static inline int64_t unzigzag(uint64_t n)
{
    return (int64_t)((n >> 1) ^ (0 - (n & 1)));
}

static inline void buffer_add_varint(buffer *b, uint64_t n)
{
    buffer_end_at(b, varint_put(buffer_reserve(b, VARINT_MAX_BYTES), n));
}

/* The size as a varint, then the bytes. */
static inline char *sized_put(char *at, str s)
{
    return str_put(varint_put(at, s.size), s);
}

/* Makes a sized string of what was written from `start` to `end`, with one byte left free before it. There
 * must be room for VARINT_MAX_BYTES more. Returns its new end. */
static inline char *sized_close(char *start, char *end)
{
    const size_t size = (size_t)(end - start);
    const size_t more_bytes = G_LIKELY(size < 0x80) ? 0 : (g_bit_storage(size) - 1) / 7;
    if (more_bytes)
        memmove(start + more_bytes, start, size);
    varint_put(start - 1, size);
    return end + more_bytes;
}

static inline void buffer_add_sized(buffer *b, str s)
{
    buffer_end_at(b, sized_put(buffer_reserve(b, VARINT_MAX_BYTES + s.size), s));
}

/* The lowest `bytes` bytes of `n`, little-endian. There must be room for all eight. */
static inline char *fixed_put(char *at, uint64_t n, size_t bytes)
{
    n = GUINT64_TO_LE(n);
    memcpy(at, &n, sizeof n);
    return at + bytes;
}

/* The reverse, for bytes that need no checking. */
static inline uint64_t fixed_at(const char *at, size_t bytes)
{
    uint64_t n = 0;
    memcpy(&n, at, bytes);
    return GUINT64_FROM_LE(n);
}

static inline void buffer_add_fixed(buffer *b, uint64_t n, size_t bytes)
{
    buffer_end_at(b, fixed_put(buffer_reserve(b, sizeof n), n, bytes));
}

/* Reading past the end sets `failed` and gives zeroes, so a decoder checks once, when it is done. */
typedef struct {
    const char *at, *end;
    bool failed;
} cursor;

static inline cursor cursor_of(str s)
{
    return s.size ? (cursor){s.data, s.data + s.size, false} : (cursor){0};
}

static inline size_t cursor_left(const cursor *c)
{
    return (size_t)(c->end - c->at);
}

static inline void cursor_fail(cursor *c)
{
    c->at = c->end;
    c->failed = true;
}

static inline uint64_t cursor_varint(cursor *c)
{
    if (G_LIKELY(c->at != c->end && (uint8_t)*c->at < 0x80))
        return (uint8_t)*c->at++;
    uint64_t n = 0;
    for (unsigned shift = 0; c->at != c->end && shift < 64; shift += 7) {
        const uint8_t byte = (uint8_t)*c->at++;
        n |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return n;
    }
    cursor_fail(c);
    return 0;
}

static inline str cursor_bytes(cursor *c, uint64_t size)
{
    if (G_UNLIKELY(size > cursor_left(c)))
        cursor_fail(c);
    if (c->failed || size == 0)
        return (str){"", 0};
    c->at += size;
    return (str){c->at - size, size};
}

static inline str cursor_sized(cursor *c)
{
    return cursor_bytes(c, cursor_varint(c));
}

static inline uint64_t cursor_fixed(cursor *c, size_t bytes)
{
    const str raw = cursor_bytes(c, bytes);
    return G_LIKELY(raw.size) ? fixed_at(raw.data, bytes) : 0;
}
