/* Which inputs gave a stored row, and how many events it stands for. Rows share these as texts of their
 * record:
 *
 *     copies * 2 + is_retraction, then for each input: its id, count * 2 + has_tail, and with `id` its order
 */
#pragma once

#include "mapping/timeline/record.h"

/* Past this many, the oldest but one become the input 0. A snapshot, whose rows must go with their files,
 * forgets them instead.
 */
enum { ROW_MAX_INPUTS = 8, SNAPSHOT_ROW_MAX_INPUTS = 64 };

typedef struct {
    uint64_t input_id;
    int64_t order_us; /* with `id`: when the input gave the row */
    uint32_t count;
    bool has_tail; /* one of them is a last line with no line end */
} count_in_input;

static inline uint32_t row_inputs_copies(str packed)
{
    cursor from = cursor_of(packed);
    const uint64_t copies = cursor_varint(&from) >> 1;
    return (uint32_t)MIN(copies, UINT32_MAX);
}

typedef struct {
    cursor from;
    bool has_order, is_retraction;
} row_input_reader;

static inline row_input_reader row_inputs_open(const record *r, const track *t, const event_row *row)
{
    row_input_reader reader = {cursor_of(row->inputs == TEXT_NONE ? STR("\0") : r->texts.texts[row->inputs]),
                               .has_order = t->source->config->id_count > 0};
    reader.is_retraction = cursor_varint(&reader.from) & 1;
    return reader;
}

static inline bool row_inputs_next(row_input_reader *reader, count_in_input *out)
{
    if (!cursor_left(&reader->from))
        return false;
    const uint64_t input_id = cursor_varint(&reader->from), rest = cursor_varint(&reader->from);
    *out = (count_in_input){input_id, reader->has_order ? unzigzag(cursor_varint(&reader->from)) : 0,
                            (uint32_t)(rest >> 1), rest & 1};
    return true;
}

/* To write them: begin, add each input, and end, which gives the row the result and its copies. */
static inline void row_inputs_begin(record *r, uint32_t copies, bool is_retraction)
{
    r->scratch.size = 0;
    buffer_add_varint(&r->scratch, (uint64_t)copies << 1 | is_retraction);
}

static inline void row_inputs_add(record *r, const track *t, count_in_input given)
{
    buffer_add_varint(&r->scratch, given.input_id);
    buffer_add_varint(&r->scratch, (uint64_t)given.count << 1 | given.has_tail);
    if (t->source->config->id_count)
        buffer_add_varint(&r->scratch, zigzag(given.order_us));
}

static inline void row_inputs_end(record *r, event_row *row)
{
    const str packed = buffer_str(&r->scratch);
    uint32_t text = text_table_find(&r->texts, packed);
    if (text == TEXT_NONE)
        text = text_table_add(&r->texts, arena_copy(&r->memory, packed));
    r->is_changed |= text != row->inputs;
    row->inputs = text;
    row->copies = row_inputs_copies(packed);
}

/* Turns what format 1 stored for the row into the above. */
void row_inputs_upgrade(record *r, const track *t, event_row *row);
