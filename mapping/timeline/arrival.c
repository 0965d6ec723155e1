#include "mapping/timeline/arrival.h"

void arrival_pack(buffer *out, const reading *from, const input_row *row)
{
    const source_config *source = from->source;
    const value *values = row->values;
    const size_t count = row->value_count, *tags = source->kind == SOURCE_TAGS ? row->tags : NULL;
    size_t room = (4 + count) * VARINT_MAX_BYTES;
    for (size_t i = 0; i < count; i++)
        room += value_room(&values[i]);
    char *at = buffer_reserve(out, room);
    at = varint_put(at, (uint64_t)from->index << ARRIVAL_FLAG_BITS | (row->is_tail ? ARRIVAL_IS_TAIL : 0));
    at = fixed_put(at, (uint64_t)row->time_us, 8);
    at = fixed_put(at, row->fingerprint, fingerprint_bytes(source));
    if (order_of_rows_matters(source))
        at = varint_put(at, row->position << 1 | row->is_uncounted);
    for (size_t i = 0; i < count; i++)
        at = value_put(tags ? varint_put(at, tags[i]) : at, &values[i]);
    buffer_end_at(out, at);
}

void arrival_pack_withdrawal(buffer *out, const reading *from, uint64_t holder)
{
    buffer_add_varint(out, (uint64_t)from->index << ARRIVAL_FLAG_BITS | ARRIVAL_IS_WITHDRAWAL);
    buffer_add_varint(out, holder);
}
