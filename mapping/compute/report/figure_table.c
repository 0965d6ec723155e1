#include "mapping/compute/report/figure_table.h"

enum {
    MAX_BYTES = 160 << 20, /* merging can double it */
    BYTES_PER_KEY = 48,    /* its place in the text table, and the padding of its copy */
};

figure_table figure_table_new(question *q, size_t figure_size, size_t max_keys)
{
    return (figure_table){.question = q, .figure_size = figure_size, .max_keys = max_keys};
}

void figure_table_free(figure_table *t)
{
    text_table_free(&t->keys);
    arena_free(&t->memory);
    buffer_free(&t->figures);
}

static ts_status advise_fewer(ts_error *err)
{
    error_hint(err, "group by coarser fields, or narrow the report with --from, --to or --audience");
    return TS_ERR_REFUSED;
}

ts_status figure_table_refuse_rows(ts_error *err)
{
    error_describe(err, TS_ERR_REFUSED, "too many groups: a report has at most %d rows", REPORT_MAX_ROWS);
    return advise_fewer(err);
}

ts_status figure_table_charge(figure_table *t, size_t bytes, ts_error *err)
{
    if (atomic_fetch_add_explicit(&t->question->bytes_held, bytes, memory_order_relaxed) + bytes <= MAX_BYTES)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "too many groups or distinct values: they need more than %d MB",
                   MAX_BYTES >> 20);
    return advise_fewer(err);
}

static ts_status add_key(figure_table *t, str key, uint32_t *number, ts_error *err)
{
    if (t->keys.count == t->max_keys)
        return figure_table_refuse_rows(err);
    *number = text_table_add(&t->keys, arena_copy(&t->memory, key));
    memset(buffer_reserve(&t->figures, t->figure_size), 0, t->figure_size);
    t->figures.size += t->figure_size;
    return TS_OK;
}

ts_status figure_table_find(figure_table *t, str key, uint32_t *number, ts_error *err)
{
    *number = text_table_find(&t->keys, key);
    if (G_LIKELY(*number != TEXT_NONE))
        return TS_OK;
    TRY(figure_table_charge(t, BYTES_PER_KEY + key.size + t->figure_size, err));
    return add_key(t, key, number, err);
}

ts_status figure_table_merge(figure_table *t, const figure_table *other, figure_merger add, void *context,
                             ts_error *err)
{
    for (uint32_t i = 0; i < other->keys.count; i++) {
        uint32_t number = text_table_find(&t->keys, other->keys.texts[i]);
        if (number == TEXT_NONE)
            TRY(add_key(t, other->keys.texts[i], &number, err));
        add(context, figure_table_figures(t, number), figure_table_figures(other, i));
    }
    return TS_OK;
}
