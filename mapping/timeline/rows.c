/* What the two ways of merging share. Each explains itself: rows_by_content.c and rows_by_id.c. */
#include "mapping/timeline/rows.h"

__attribute__((noinline)) static void prepare_rows(record *r, track *t, size_t expected)
{
    enum { ROWS_AT_ONCE = 64 };
    t->blank_count = MIN(expected, ROWS_AT_ONCE);
    t->blank_cells = record_new_cells(r, t, t->blank_count);
    VECTOR_RESERVE(&t->rows, t->rows.count + t->blank_count);
}

__attribute__((flatten)) void rows_add(record *r, track *t, arrival *a, size_t expected)
{
    if (G_UNLIKELY(!t->blank_count))
        prepare_rows(r, t, expected);
    const source_config *source = t->source->config;
    cell *cells = t->blank_cells;
    t->blank_cells += r->catalog->adopted->slot_count;
    t->blank_count--;
    const char *values = a->values.at;
    cells[SLOT_EVENT] = cell_take(&values, &r->texts);
    cells[SLOT_SESSION] = cell_take(&values, &r->texts);
    for (const source_field *f = source->fields, *end = f + source->field_count; f < end; f++)
        cells[f->slot] = cell_take(&values, &r->texts);
    t->rows.items[t->rows.count++] = (event_row){.time_us = a->time_us,
                                                 .fingerprint = a->fingerprint,
                                                 .cells = cells,
                                                 .inputs = TEXT_NONE,
                                                 .position = a->position,
                                                 .arrived_in = a->from->index + 1,
                                                 .is_tail = a->is_tail};
}

/* The row keeps its place even if no input is left, and its copies are right only after the merge. */
void rows_withdraw_tail(record *r, track *t, uint64_t input_id)
{
    t->needs_review = true;
    for (event_row *row = t->rows.items; row < t->rows.items + t->rows.count; row++) {
        bool is_tail = false;
        uint32_t most = 0;
        count_in_input given;
        for (row_input_reader each = row_inputs_open(r, t, row); row_inputs_next(&each, &given);) {
            const bool is_withdrawn = given.input_id == input_id && given.has_tail && given.count;
            is_tail |= is_withdrawn;
            most = MAX(most, given.count - is_withdrawn);
        }
        if (!is_tail)
            continue;
        row_input_reader each = row_inputs_open(r, t, row);
        row_inputs_begin(r, MIN(row->copies, most), each.is_retraction);
        while (row_inputs_next(&each, &given)) {
            if (given.input_id == input_id && given.has_tail && given.count)
                given = (count_in_input){input_id, given.order_us, given.count - 1, false};
            if (given.count)
                row_inputs_add(r, t, given);
        }
        row_inputs_end(r, row);
    }
}

bool rows_agree(const record *r, const event_row *a, const event_row *b)
{
    for (size_t i = 0; i < r->catalog->adopted->slot_count; i++)
        if (a->cells[i] != b->cells[i] && a->cells[i] != CELL_MISSING && b->cells[i] != CELL_MISSING)
            return false;
    return true;
}

void rows_fill_in(record *r, event_row *row, const event_row *from)
{
    for (size_t i = 0; i < r->catalog->adopted->slot_count; i++) {
        if (row->cells[i] == CELL_MISSING && from->cells[i] != CELL_MISSING) {
            row->cells[i] = from->cells[i];
            r->is_changed = true;
        }
    }
}
