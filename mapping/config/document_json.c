/* The tree as JSON, which is how the store keeps the definitions. */
#include <stdlib.h>

#include "mapping/config/document.h"

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

void node_sort_entries(node *map)
{
    qsort(map->entries, map->count, sizeof(entry), compare_entries);
}

json_t *node_to_json(const node *n)
{
    if (n->kind == NODE_TEXT)
        return json_string(n->text);
    json_t *json = n->kind == NODE_MAP ? json_object() : json_array();
    for (size_t i = 0; i < n->count; i++) {
        if (n->kind == NODE_MAP)
            json_object_set_new(json, n->entries[i].name, node_to_json(n->entries[i].value));
        else
            json_array_append_new(json, node_to_json(n->items[i]));
    }
    return json;
}

static node *text_node(const char *text, arena *memory)
{
    node *n = ARENA_NEW(memory, node, 1);
    *n = (node){.text = arena_copy(memory, str_of(text)).data};
    return n;
}

const node *node_from_json(json_t *json, arena *memory)
{
    node *n = text_node(json_is_string(json) ? json_string_value(json) : "", memory);
    if (json_is_array(json)) {
        n->kind = NODE_LIST;
        n->items = ARENA_NEW(memory, const node *, json_array_size(json));
        for (; n->count < json_array_size(json); n->count++)
            n->items[n->count] = node_from_json(json_array_get(json, n->count), memory);
    } else if (json_is_object(json)) {
        n->kind = NODE_MAP;
        n->entries = ARENA_NEW(memory, entry, json_object_size(json));
        for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
            const node *key = text_node(json_object_iter_key(at), memory);
            n->entries[n->count++] =
                (entry){key->text, key, node_from_json(json_object_iter_value(at), memory)};
        }
        node_sort_entries(n);
    }
    return n;
}
