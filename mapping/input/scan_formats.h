/* What scan.c needs from each format. */
#pragma once

#include "mapping/base/take.h"
#include "mapping/input/byte_scan.h"
#include "mapping/input/scan.h"

/* Each reads the row at s->at into the cells, and returns its line end or s->end. */
const char *csv_scan_row(scanner *s);
const char *json_scan_row(scanner *s);
const char *access_scan_row(scanner *s);

size_t csv_whole_rows(dialect d, str text, bool is_last);

extern const char *const ACCESS_LOG_COLUMNS[];

void scanner_grow(scanner *s);

static inline void scanner_reserve(scanner *s, size_t more)
{
    if (G_UNLIKELY(s->capacity - s->count < more))
        scanner_grow(s);
}

static inline const char *scanner_line_end(const scanner *s)
{
    const char *newline = memchr(s->at, s->dialect.newline, (size_t)(s->end - s->at));
    return newline ? newline : s->end;
}

/* Just past the last line end in the range, or `otherwise`. */
static inline const char *after_last_line(const char *from, const char *to, char newline,
                                          const char *otherwise)
{
    const char *last = memrchr(from, newline, (size_t)(to - from));
    return last ? last + 1 : otherwise;
}

/* No format makes more cells of a row than this, so memory stays bounded on a line that is too long. */
enum { ROW_MAX_CELLS = 100000 };
#define TOO_MANY_CELLS "it has more than 100,000 values"
