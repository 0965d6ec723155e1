/* A configuration as a tree of text, lists and maps that remembers where each part was written.
 * Scalars are never interpreted: `no`, `null` and `1e3` are text. */
#pragma once

#include <jansson.h>

#include "mapping/base/arena.h"
#include "mapping/base/error.h"

enum {
    DOCUMENT_MAX_BYTES = 16 << 20, /* also once aliases are expanded, with a little for each node */
    DOCUMENT_MAX_DEPTH = 32
};

typedef struct {
    int line, column; /* in characters, from 1; 0 in a tree that was not read from YAML */
} location;

typedef enum { NODE_TEXT, NODE_LIST, NODE_MAP } node_kind;

typedef struct entry {
    const char *name;
    const struct node *key, *value;
} entry;

typedef struct node {
    node_kind kind;
    location where;
    const char *text; /* "" for a list or a map */
    bool is_plain;    /* text with no quote or block header before it */
    size_t count;     /* of items or entries */
    const struct node **items;
    entry *entries; /* sorted by name, each name once, with `<<` merged in */
    size_t weight, height;
} node;

/* Where the byte at `offset` of a node's text stands in the YAML. */
location document_locate(str yaml, const node *text, size_t offset);

/* The caller owns the result, which holds only strings, arrays and objects. */
json_t *node_to_json(const node *n);
const node *node_from_json(json_t *json, arena *memory);
/* Sorts the entries of a map that is being built. */
void node_sort_entries(node *map);

/* A key with nothing after it, which serves as an empty list or map. */
static inline bool node_is_empty(const node *n)
{
    return n->kind == NODE_TEXT && !*n->text;
}
