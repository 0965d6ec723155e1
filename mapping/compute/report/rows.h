/* Reports, histories and timelines all come out as rows of values; a sink decides what becomes of them. */
#pragma once

#include <jansson.h>

#include "mapping/base/error.h"
#include "mapping/base/value.h"

typedef enum {
    ROLE_PLAIN,
    ROLE_AMOUNT,    /* the figure that a table draws as a bar */
    ROLE_SHARE,     /* from 0 to 1 */
    ROLE_ROUTE,     /* a list, which people read as a > b > c */
    ROLE_UNFINISHED /* only in retention, whose table is a triangle */
} column_role;

typedef struct {
    const char *name;
    column_role role;
} row_column;

/* `begin` comes first, once the request is known to be valid. The columns last until the final row, and the
 * cells only for the call. Calls come from one thread at a time. */
typedef struct {
    ts_status (*begin)(void *context, const row_column *columns, size_t count, ts_error *err);
    ts_status (*row)(void *context, const value *cells, ts_error *err);
    void *context;
} row_sink;

/* Sets "columns": [NAME, ...] and "rows": [{NAME: value or null}, ...] in `object`. */
typedef struct {
    json_t *object;
    size_t max_rows; /* one more is TS_ERR_REFUSED */
    const row_column *columns;
    size_t column_count;
} row_collector;

row_sink row_collector_sink(row_collector *collector);
