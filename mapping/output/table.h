/* An aligned table for a terminal. Cells come row by row, headings first, and are made safe to show. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/value.h"

typedef struct table table;

table *table_new(void);
void table_free(table *t); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)

/* A whole row of texts; the list ends with NULL. */
void table_add_headings(table *t, const char *const *headings);
/* A definition or a condition, with its runs of white space, line ends included, as single spaces. */
void table_add_prose(table *t, const char *text);
/* Aligned left. A heading goes right if its column has a number in it. */
void table_add_text(table *t, str text);
/* Aligned right, as numbers are. */
void table_add_number(table *t, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* As one of the above. A missing value is an empty cell; lists and maps are JSON. */
void table_add_value(table *t, value v);
/* A bar, as long as `amount` is in proportion to the greatest of the table's bars. */
void table_add_bar(table *t, double amount);
/* Rows may differ in their number of cells. */
void table_end_row(table *t);

/* Appends the lines, each with its line end and no space before it. */
void table_write(const table *t, buffer *out);
