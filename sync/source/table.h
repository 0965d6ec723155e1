/* Reads one file from start to end as a table of text, in any format, compression and encoding that a source
 * takes. Nothing is remembered. Use a reader from one thread at a time. */
#pragma once

#include "mapping/config/config.h"
#include "sync/base/observer.h"

typedef struct table_reader table_reader;

/* A zeroed one detects the format, delimiter and header, and expects UTF-8. Borrowed until closing. */
typedef struct {
    input_format format;
    char delimiter;
    const char *encoding;
    const char *encoding_hint;  /* what the user can do about text in another encoding */
    const char *const *columns; /* for a file with no header; NULL-terminated */
    const char *needed;         /* a column that the header must have, which tells it from a title above it */
    const observer *observer;
} table_options;

typedef struct {
    bool is_end;         /* there are no more rows, and nothing else is set */
    uint64_t line;       /* where the row starts, from 1 */
    str raw;             /* as written, less its line end */
    const char *problem; /* why the row cannot be read, in which case it has no cells; else NULL */
    bool is_bad_text;    /* the problem is that it is not UTF-8 */
    const str *cells;    /* one for each column; valid UTF-8, unquoted, not trimmed; \N and null are empty */
    size_t cell_count;
} table_row;

/* "-" is stdin. An empty file has no columns and no rows. */
ts_status table_open(const char *path, const table_options *options, table_reader **out, ts_error *err);
void table_close(table_reader *t); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_reader, table_close)

input_format table_format(const table_reader *t);
char table_delimiter(const table_reader *t); /* 0 unless the format is FORMAT_CSV */
/* The names as the header has them, trimmed; valid until the next table_next. In JSON Lines they are `needed`
 * and the dotted paths met so far, an array being one cell: those of the first rows at once, and more may
 * follow. */
const str *table_columns(const table_reader *t, size_t *count);
/* Ignores letter case. Fails with TS_ERR_CONFIG and the nearest name. */
ts_status table_find_column(const table_reader *t, const char *name, size_t *index, ts_error *err);
/* Passes over blank rows. The row is valid until the next call. */
ts_status table_next(table_reader *t, table_row *row, ts_error *err);
