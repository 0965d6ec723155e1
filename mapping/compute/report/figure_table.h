/* Figures that a report keeps for each of many keys. A key is any bytes and holds its own text, so the
 * figure tables of two threads merge without translation. All of a question's figure tables share one memory
 * limit. */
#pragma once

#include "mapping/compute/report/question.h"

typedef struct {
    question *question;
    text_table keys;
    arena memory;
    buffer figures;
    size_t figure_size, max_keys;
} figure_table;

/* `figure_size` is a multiple of 8. */
figure_table figure_table_new(question *q, size_t figure_size, size_t max_keys);
void figure_table_free(figure_table *t);

/* The number of the key. A new key is copied, and its figures are zeroed. Refuses a key too many. */
ts_status figure_table_find(figure_table *t, str key, uint32_t *number, ts_error *err);
/* Counts memory that hangs off the figures towards the limit. */
ts_status figure_table_charge(figure_table *t, size_t bytes, ts_error *err);

/* Valid until a key is added. */
static inline void *figure_table_figures(const figure_table *t, size_t number)
{
    return t->figures.data + number * t->figure_size;
}

/* Calls `add` for each key of `other`, with its figures in both. The two are released together, so what moves
 * over is not charged twice. */
typedef void (*figure_merger)(void *context, void *figures, void *other_figures);
ts_status figure_table_merge(figure_table *t, const figure_table *other, figure_merger add, void *context,
                             ts_error *err);
ts_status figure_table_refuse_rows(ts_error *err);
