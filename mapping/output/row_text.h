/* Writes rows as a table with bars, as CSV or as JSON Lines, a piece at a time. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/buffer.h"
#include "mapping/compute/report/rows.h"
#include "mapping/output/table.h"

typedef enum { ROWS_AS_TABLE, ROWS_AS_CSV, ROWS_AS_JSON_LINES } row_format;

/* Set the first three members, and zero the rest. */
typedef struct {
    row_format format;
    ts_status (*write)(void *context, str lines, ts_error *err);
    void *context;
    buffer closing; /* the caller may fill it with lines that follow the rows */

    row_column *columns;
    size_t column_count, row_count;
    arena memory;
    buffer text;
    table *table;
    GArray *triangle; /* retention's cells, kept until the widest cohort is known */
} row_text;

row_sink row_text_sink(row_text *out);
/* Writes what is left if `status` is TS_OK, releases everything, and passes the status on. */
ts_status row_text_end(row_text *out, ts_status status, ts_error *err);
