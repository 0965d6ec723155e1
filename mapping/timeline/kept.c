#include "mapping/timeline/kept.h"

#include <math.h>

#include "mapping/timeline/record.h"

/* Past this many, a further doubt belongs to no input, and only news ends it. */
enum { MOST_DOUBTS = 16 };

static bool has_same_input(const kept_value *a, const kept_value *b)
{
    return a->is_tail == b->is_tail && a->input_count == b->input_count &&
           (!a->input_count ||
            (a->inputs[0].source == b->inputs[0].source && a->inputs[0].token == b->inputs[0].token));
}

bool kept_add_doubt(kept_values *kept, kept_value doubt)
{
    doubt.value = value_unreadable();
    doubt.until_us = NEVER_US;
    if (kept->count >= MOST_DOUBTS && !doubt.is_tail)
        doubt.input_count = 0;
    for (kept_value *k = kept->items; k < VECTOR_END(kept); k++) {
        if (!value_is_unreadable(k->value) || !has_same_input(k, &doubt))
            continue;
        const bool adds = (doubt.subject & ~k->subject) || doubt.time_us > k->time_us;
        k->subject |= doubt.subject;
        k->time_us = MAX(k->time_us, doubt.time_us);
        return adds;
    }
    *VECTOR_PUSH(kept) = doubt;
    return true;
}

void kept_add_input(kept_value *k, kept_input input)
{
    for (size_t i = 0; i < k->input_count; i++)
        if (k->inputs[i].source == input.source && k->inputs[i].token == input.token)
            return;
    if (k->input_count < KEPT_MAX_INPUTS)
        k->inputs[k->input_count++] = input;
}

bool kept_can_stay(const kept_value *k, const catalog *c)
{
    const stored_source *source = k->input_count ? catalog_find_identity(c, k->inputs[0].source) : NULL;
    return !source || !source->config->blocklist;
}

static bool is_same_kept(const kept_value *a, const kept_value *b)
{
    bool is_same = a->time_us == b->time_us && a->until_us == b->until_us &&
                   a->input_count == b->input_count && value_compare(a->value, b->value) == 0;
    for (size_t i = 0; is_same && i < a->input_count; i++)
        is_same = a->inputs[i].source == b->inputs[i].source && a->inputs[i].token == b->inputs[i].token;
    return is_same;
}

bool kept_add_value(kept_values *kept, const kept_value *cause)
{
    for (kept_value *k = kept->items; k < VECTOR_END(kept); k++) {
        if (value_is_unreadable(k->value) || k->subject != cause->subject)
            continue;
        if (k->time_us > cause->time_us || is_same_kept(k, cause))
            return false;
        *k = *cause;
        return true;
    }
    *VECTOR_PUSH(kept) = *cause;
    return true;
}

bool kept_remove_if(kept_values *kept, bool (*goes)(const kept_value *k, const void *context),
                    const void *context)
{
    const size_t before = kept->count;
    kept->count = 0;
    for (size_t i = 0; i < before; i++)
        if (!goes(&kept->items[i], context))
            kept->items[kept->count++] = kept->items[i];
    return kept->count < before;
}

static bool is_released(const kept_value *k, const void *stored)
{
    for (const kept_input *input = k->inputs; input < k->inputs + k->input_count; input++) {
        const stored_source *source = catalog_find_identity(stored, input->source);
        if (!source || stored_source_has_released(source, input->token, value_is_unreadable(k->value)))
            return true;
    }
    return false;
}

bool kept_drop_released(kept_values *kept, const catalog *c)
{
    return kept_remove_if(kept, is_released, c);
}

void kept_pack(const kept_values *kept, buffer *out)
{
    for (const kept_value *k = kept->items; k < VECTOR_END(kept); k++) {
        buffer_add_fixed(out, k->subject, sizeof k->subject);
        buffer_add_varint(out, zigzag(k->time_us));
        buffer_add_varint(out, k->until_us == NEVER_US ? 0 : zigzag(k->until_us) + 1);
        buffer_add_varint(out, k->input_count << 1 | k->is_tail);
        for (size_t i = 0; i < k->input_count; i++) {
            buffer_add_varint(out, k->inputs[i].source);
            buffer_add_varint(out, k->inputs[i].token);
        }
        buffer_end_at(out, value_put(buffer_reserve(out, value_room(&k->value)), &k->value));
    }
}

bool kept_unpack(kept_values *kept, str packed)
{
    cursor from = cursor_of(packed);
    while (cursor_left(&from)) {
        kept_value k = {.subject = (uint32_t)cursor_fixed(&from, sizeof k.subject)};
        k.time_us = unzigzag(cursor_varint(&from));
        const uint64_t until = cursor_varint(&from), inputs = cursor_varint(&from);
        k.until_us = until ? unzigzag(until - 1) : NEVER_US;
        k.is_tail = inputs & 1;
        k.input_count = inputs >> 1;
        if (k.input_count > KEPT_MAX_INPUTS || !time_is_possible(k.time_us))
            return false;
        for (size_t i = 0; i < k.input_count; i++) {
            k.inputs[i].source = cursor_varint(&from);
            k.inputs[i].token = (uint32_t)cursor_varint(&from);
        }
        k.value = value_unpack(&from);
        if (k.value.kind == VALUE_DOUBLE && !isfinite(k.value.real))
            return false;
        *VECTOR_PUSH(kept) = k;
    }
    return !from.failed;
}
