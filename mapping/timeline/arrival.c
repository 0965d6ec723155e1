#include "mapping/timeline/arrival.h"

void arrival_pack(buffer *out, const reading *from, const input_row *row)
{
    buffer_add_varint(out, (uint64_t)from->index << ARRIVAL_FLAG_BITS | (row->is_tail ? ARRIVAL_IS_TAIL : 0));
    buffer_add_fixed(out, (uint64_t)row->time_us, 8);
    buffer_add_fixed(out, row->fingerprint, fingerprint_bytes(from->source));
    if (order_of_rows_matters(from->source))
        buffer_add_varint(out, row->position);
    for (size_t i = 0; i < row->value_count; i++) {
        if (from->source->kind == SOURCE_TAGS)
            buffer_add_varint(out, row->tags[i]);
        value_pack(out, row->values[i]);
    }
}

void arrival_pack_withdrawal(buffer *out, const reading *from, uint64_t holder)
{
    buffer_add_varint(out, (uint64_t)from->index << ARRIVAL_FLAG_BITS | ARRIVAL_IS_WITHDRAWAL);
    buffer_add_varint(out, holder);
}
