#include "mapping/compute/tags/document.h"

#include <stdlib.h>

#include "mapping/compute/tags/measure_plan.h"

/* For the tag a.b.c_i, `opening` is "a":{"b":{"c_i": and `depth` is 2. */
typedef struct document_field {
    const char *name; /* only while laying out */
    size_t tag, depth;
    size_t shared; /* how many of its objects the field before it is in too */
    str opening;
    size_t *skips; /* by the number of objects already open: how much of `opening` to leave out */
} document_field;

static int name_order(const void *a, const void *b)
{
    return strcmp(((const document_field *)a)->name, ((const document_field *)b)->name);
}

static size_t count_shared_objects(const char *a, const char *b)
{
    size_t count = 0;
    for (; *a && *a == *b; a++, b++)
        count += *a == '.';
    return count;
}

static void build_opening(document_field *field, arena *memory)
{
    g_auto(GStrv) parts = g_strsplit(field->name, ".", -1);
    g_auto(buffer) text = {0};
    field->depth = g_strv_length(parts) - 1;
    field->skips = ARENA_NEW(memory, size_t, field->depth + 1);
    for (size_t i = 0; i <= field->depth; i++) {
        field->skips[i] = text.size;
        json_write_string(&text, str_of(parts[i]));
        buffer_add_text(&text, i < field->depth ? ":{" : ":");
    }
    field->opening = arena_copy(memory, buffer_str(&text));
}

document_layout document_lay_out(const definitions *d, arena *memory)
{
    const size_t count = definitions_own_count(d);
    document_layout layout = {.fields = ARENA_NEW(memory, document_field, count),
                              .field_count = count,
                              .keyed = ARENA_NEW(memory, size_t, count)};
    for (size_t i = 0; i < count; i++)
        layout.fields[i] = (document_field){.name = d->tags[i].name, .tag = i};
    qsort(layout.fields, count, sizeof *layout.fields, name_order);
    for (size_t i = 0; i < count; i++) {
        document_field *field = &layout.fields[i];
        field->shared = i ? count_shared_objects(field[-1].name, field->name) : 0;
        build_opening(field, memory);
        if (d->tags[field->tag].shape == SHAPE_KEYED)
            layout.keyed[layout.keyed_count++] = field->tag;
    }
    return layout;
}

void document_write(const document_layout *layout, const profile *user, buffer *out)
{
    buffer_add_str(out, STR("{\"user_id\":"));
    json_write_string(out, user->user);
    size_t open = 0, shared = 0; /* `shared` of the open objects hold the field at hand */
    for (size_t i = 0; i < layout->field_count; i++) {
        const document_field *field = &layout->fields[i];
        shared = MIN(shared, field->shared);
        if (user->values[field->tag].kind == VALUE_MISSING)
            continue;
        char *at = buffer_reserve(out, open + 1 + field->opening.size);
        for (; open > shared; open--)
            *at++ = '}';
        *at++ = ',';
        const size_t skip = field->skips[shared];
        buffer_end_at(out, mempcpy(at, field->opening.data + skip, field->opening.size - skip));
        json_write_value(out, user->values[field->tag]);
        open = shared = field->depth;
    }
    for (size_t i = 0; i <= open; i++)
        buffer_add_byte(out, '}');
}

static size_t count_keys(const document_layout *layout, const value *values, size_t most_for_a_tag)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->keyed_count; i++)
        if (values[layout->keyed[i]].kind == VALUE_MAP)
            count += MIN(values[layout->keyed[i]].size, most_for_a_tag);
    return count;
}

static value keep_largest(value map, size_t count, arena *memory)
{
    if (count == 0)
        return value_missing();
    candidate *ranked = ARENA_NEW(memory, candidate, map.size);
    for (size_t i = 0; i < map.size; i++)
        ranked[i] = (candidate){map.members[2 * i], map.members[2 * i + 1]};
    qsort(ranked, map.size, sizeof *ranked, candidate_order);

    value *pairs = ARENA_NEW(memory, value, 2 * count), *next = pairs;
    for (size_t i = 0; i < map.size; i++) {
        const candidate pair = {map.members[2 * i], map.members[2 * i + 1]};
        if (candidate_order(&pair, &ranked[count - 1]) <= 0) {
            *next++ = pair.key;
            *next++ = pair.weight;
        }
    }
    return (value){.kind = VALUE_MAP, .size = (uint32_t)count, .members = pairs};
}

size_t document_limit_keys(const document_layout *layout, value *values, arena *memory)
{
    const size_t wanted = count_keys(layout, values, SIZE_MAX);
    if (wanted <= DOCUMENT_MAX_KEYS)
        return 0;
    size_t share = 0;
    while (count_keys(layout, values, share + 1) <= DOCUMENT_MAX_KEYS)
        share++;
    size_t spare = DOCUMENT_MAX_KEYS - count_keys(layout, values, share);
    for (size_t i = 0; i < layout->keyed_count; i++) {
        value *map = &values[layout->keyed[i]];
        if (map->kind != VALUE_MAP || map->size <= share)
            continue;
        *map = keep_largest(*map, share + (spare > 0), memory);
        spare -= spare > 0;
    }
    return wanted - DOCUMENT_MAX_KEYS;
}
