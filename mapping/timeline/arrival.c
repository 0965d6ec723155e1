#include "mapping/timeline/arrival.h"

size_t arrival_room(const input_row *row)
{
    size_t room = (4 + row->value_count) * VARINT_MAX_BYTES;
    for (size_t i = 0; i < row->value_count; i++)
        room += value_room(&row->values[i]);
    return room;
}

char *arrival_put(char *at, const reading *from, const input_row *row)
{
    const source_config *source = from->source;
    const value *values = row->values, *end = values + row->value_count;
    at = varint_put(at, (uint64_t)from->index << ARRIVAL_FLAG_BITS | (row->is_tail ? ARRIVAL_IS_TAIL : 0));
    at = fixed_put(at, (uint64_t)row->time_us, 8);
    at = fixed_put(at, row->fingerprint, 8);
    if (order_of_rows_matters(source))
        at = varint_put(at, row->position << 1 | row->is_uncounted);
    if (source->kind == SOURCE_TAGS)
        for (const size_t *tags = row->tags; values < end; values++)
            at = value_put(varint_put(at, *tags++), values);
    for (; values < end; values++)
        at = cell_put(at, values);
    return at;
}

char *arrival_put_withdrawal(char *at, const reading *from, uint64_t input_id)
{
    return fixed_put(varint_put(at, (uint64_t)from->index << ARRIVAL_FLAG_BITS | ARRIVAL_IS_WITHDRAWAL),
                     input_id, 8);
}

char *arrival_put_doubt(char *at, const reading *from, uint32_t subjects, int64_t time_us, bool is_tail)
{
    at = varint_put(at, (uint64_t)from->index << ARRIVAL_FLAG_BITS | ARRIVAL_IS_WITHDRAWAL |
                            (is_tail ? ARRIVAL_IS_TAIL : 0));
    return fixed_put(fixed_put(at, (uint64_t)time_us, 8), subjects, 8);
}
