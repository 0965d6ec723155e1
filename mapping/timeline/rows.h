/* Folds the rows that have arrived in a track into its stored ones, so that each event counts once. */
#pragma once

#include "mapping/timeline/row_inputs.h"

/* Appends the row unmerged. Up to `expected` rows, this one included, are yet to come. */
void rows_add(record *r, track *t, arrival *a, size_t expected);
void rows_withdraw_tail(record *r, track *t, uint64_t input_id);
/* One for each kind of source. Both count what they change with record_count. */
void rows_merge_by_content(record *r, track *t, reading *const *readings);
void rows_merge_by_id(record *r, track *t, reading *const *readings);

/* Ties go by the part of the fingerprint that every stored row has. */
static inline int rows_by_time(const void *a, const void *b)
{
    const event_row *x = a, *y = b;
    if (x->time_us != y->time_us)
        return x->time_us < y->time_us ? -1 : 1;
    return (uint32_t)x->fingerprint != (uint32_t)y->fingerprint
               ? COMPARE((uint32_t)x->fingerprint, (uint32_t)y->fingerprint)
               : COMPARE(x->arrived_in, y->arrived_in);
}

/* The same order for a source with `id`, whose fingerprints are whole. */
static inline int rows_by_time_and_id(const void *a, const void *b)
{
    const event_row *x = a, *y = b;
    return x->time_us != y->time_us ? COMPARE(x->time_us, y->time_us)
                                    : COMPARE(x->fingerprint, y->fingerprint);
}

/* The usual case of both merges: a row that has arrived, is no tail, and has no rival. `last` starts zeroed,
 * and spares writing the same inputs again. */
static inline void rows_keep_lone(record *r, const track *t, reading *const *readings, event_row *row,
                                  event_row *last)
{
    const reading *from = readings[row->arrived_in - 1];
    if (last->arrived_in != row->arrived_in) {
        *last = *row;
        row_inputs_begin(r, 1, false);
        row_inputs_add(r, t, (count_in_input){from->input_id, from->order_us, 1, false});
        row_inputs_end(r, last);
    }
    row->inputs = last->inputs;
    row->copies = 1;
    record_count(r, t, from->input_id, 1, 0);
}

/* Whether their cells are equal, but for those that one lacks, as it does a field that was added later. */
bool rows_agree(const record *r, const event_row *a, const event_row *b);
void rows_fill_in(record *r, event_row *row, const event_row *from);

/* An id must tell apart all of a user's events. A row's fingerprint need only tell it from others of its
 * time, so half of it is enough for a row that is alone. */
static inline size_t fingerprint_bytes(const track *t, const event_row *rows, size_t index, size_t count)
{
    const bool has_company = (index && rows[index - 1].time_us == rows[index].time_us) ||
                             (index + 1 < count && rows[index + 1].time_us == rows[index].time_us);
    return has_company || t->source->config->id_count ? 8 : 4;
}
