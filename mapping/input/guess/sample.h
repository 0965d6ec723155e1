/* The first rows of a file, kept by column, for `init` to make its guesses from. */
#pragma once

#include "mapping/input/layout.h"

typedef struct {
    const char *name;
    const char *key; /* the name's last part in lower-case letters and digits, to compare with known names */
    text_table values; /* distinct and not empty */
    GArray *cells;     /* uint32_t by row: a number in `values`, or TEXT_NONE; later rows may be absent */
    GArray *uses;      /* uint32_t by value: how many rows have it */
    size_t filled, bytes;
} sample_column;

/* A zeroed one is empty. */
typedef struct {
    input_format format;
    char delimiter;
    bool has_no_header;
    bool is_whole; /* it has every row of the file */
    sample_column *columns;
    size_t column_count, row_count, bytes;
    arena memory;
} sample;

/* Copies a row. There may be more names than before. Returns false once the sample is large enough. */
bool sample_add(sample *s, const str *names, const str *cells, size_t count);
void sample_free(sample *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sample, sample_free)

/* Whether the column has a name, which no other has. */
bool sample_name_is_unique(const sample *s, const sample_column *c);

/* Whether these cells, which end in NUL and were taken for a header, are a row: a name is not a number or a
 * time. */
bool sample_is_row(const str *cells, size_t count);

static inline uint32_t sample_cell(const sample_column *c, size_t row)
{
    return row < c->cells->len ? g_array_index(c->cells, uint32_t, row) : TEXT_NONE;
}

static inline str sample_text(const sample_column *c, size_t row)
{
    return sample_cell(c, row) == TEXT_NONE ? STR("") : c->values.texts[sample_cell(c, row)];
}

static inline size_t sample_uses(const sample_column *c, uint32_t value_number)
{
    return g_array_index(c->uses, uint32_t, value_number);
}
