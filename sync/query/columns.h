/* The tags that a request names, as columns of output or as an order, and the lines that they make. */
#pragma once

#include "mapping/model/names/compile.h"
#include "sync/query/export.h"
#include "sync/query/view.h"

typedef struct {
    const char *name;
    const expr *subject; /* an EXPR_TAG or an EXPR_KEYED */
    bool is_descending;  /* in an order */
} column;

/* Lives in the `compiled` that it was parsed into. A zeroed one is empty. */
typedef struct {
    column *items;
    size_t count;
} column_list;

/* Tags, keys of `by` tags, patterns with `*` and NAME=EXPRESSION, separated by commas. Each comes once, and
 * never `user_id`. A pattern that matches nothing is a mistake. NULL gives none. */
ts_status columns_parse(const store_view *v, const char *text, compiled *owner, column_list *out,
                        ts_error *err);
/* Single values or the names of columns, each with an optional `asc` or `desc`. NULL gives none. */
ts_status order_parse(const store_view *v, const char *text, const column_list *shown, compiled *owner,
                      column_list *out, ts_error *err);
/* A column for one tag, key or expression. With `is_single`, lists and whole `by` tags are refused. */
ts_status column_parse(const store_view *v, const char *item, bool is_single, compiled *owner, column *out,
                       ts_error *err);

/* NULL if there is none. */
const column *columns_find(const column_list *list, const char *name);

/* `values` are a profile's; NULL, for no user, gives a missing value. */
value column_value(const column *c, const value *values);
/* Appends one cell, after a comma: in JSON with its name. */
void cell_write(buffer *out, output_format format, const char *name, value v);
void columns_write(buffer *out, output_format format, const column_list *list, const value *values);
/* Appends the names to a CSV header, each after a comma. */
void columns_write_names(buffer *out, const column_list *list);
/* Bits that sort as numbers of this type do. */
uint64_t value_sortable_bits(value v, value_kind type);
/* Appends bytes that sort as values of this type do. `v` is a number or a text. */
void value_write_sortable(buffer *out, value v, value_kind type);
/* Appends bytes that sort as the order says, with missing values last. No key is a prefix of another. */
void order_write_key(buffer *out, const column_list *order, const value *values);

/* Lines of CSV or JSON on their way to a sink. */
typedef struct {
    const output_sink *sink;
    output_format format;
    buffer pending;
} line_writer;

/* Ends the line in `pending`, closing its object in JSON, and passes the lines on when there are enough. */
ts_status line_end(line_writer *w, ts_error *err);
/* Passes on the rest, and tells the sink that it is all. */
ts_status lines_finish(line_writer *w, ts_error *err);
