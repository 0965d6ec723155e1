#include "mapping/timeline/row_inputs.h"

/* Format 1 had only the pairs of id and count. With `id` there was one, whose id was also its order, and
 * whose count was 0 if another row replaced it; a second pair marked a retraction, and the id 0 a blank row
 * that kept a time. */
void row_inputs_upgrade(record *r, const track *t, event_row *row)
{
    const str old = r->texts.texts[row->inputs];
    const bool has_id = t->source->config->id_count > 0;
    count_in_input given = {0};
    uint32_t copies = 0, pairs = 0;
    for (row_input_reader each = {.from = cursor_of(old)}; row_inputs_next(&each, &given); pairs++)
        copies = MAX(copies, given.count);

    row_inputs_begin(r, copies, has_id && (pairs > 1 || !given.input_id));
    for (row_input_reader each = {.from = cursor_of(old)}; row_inputs_next(&each, &given);) {
        given.order_us = (int64_t)given.input_id;
        given.count |= has_id && given.input_id;
        row_inputs_add(r, t, given);
        if (has_id)
            break;
    }
    row_inputs_end(r, row);
}
