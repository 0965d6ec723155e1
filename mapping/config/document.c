/* Builds the tree from libyaml's events. An alias shares its anchor's node, and counts in full against the
 * limits, so a small file cannot stand for a huge one. */
#include "mapping/config/loader.h"

#include <yaml.h>

enum { NODE_WEIGHT = 16 };

typedef struct {
    loader *loader;
    yaml_parser_t parser;
    yaml_event_t event;
    GHashTable *anchors;
} reader;

static location location_of(yaml_mark_t mark)
{
    return (location){(int)mark.line + 1, (int)mark.column + 1};
}

/* Always false. */
static bool refuse(reader *r, location where, const char *message, const char *hint)
{
    loader_mistake(r->loader, &(node){.where = where}, hint, "%s", message);
    return false;
}

static void step_over(location *where, char byte)
{
    if (byte == '\n')
        *where = (location){where->line + 1, 1};
    else if (((uint8_t)byte & 0xC0) != 0x80)
        where->column++;
}

location document_locate(str yaml, const node *text, size_t offset)
{
    location where = {1, 1};
    size_t at = 0;
    while (at < yaml.size && (where.line < text->where.line ||
                              (where.line == text->where.line && where.column < text->where.column)))
        step_over(&where, yaml.data[at++]);
    if (!text->is_plain && at < yaml.size)
        step_over(&where, yaml.data[at++]);
    /* Folding and quoting add bytes to the file, so look for the text's visible bytes one after another. */
    for (size_t i = 0; i <= offset && text->text[i]; i++) {
        if (g_ascii_isspace(text->text[i]))
            continue;
        while (at < yaml.size && yaml.data[at] != text->text[i])
            step_over(&where, yaml.data[at++]);
        if (at == yaml.size)
            return text->where;
        if (i < offset)
            step_over(&where, yaml.data[at++]);
    }
    return where;
}

static bool next_event(reader *r)
{
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return true;
    location where = location_of(r->parser.problem_mark);
    const char *hint = "indent with spaces, and put a value in double quotes if it starts with a quote or "
                       "punctuation, or has \": \" or \" #\" in it";
    if (r->parser.error == YAML_READER_ERROR) {
        where = (location){1, 1};
        for (size_t i = 0; i < r->parser.problem_offset && i < r->loader->yaml.size; i++)
            step_over(&where, r->loader->yaml.data[i]);
        hint = "save the file as UTF-8, and write a control character as \"\\x01\"";
    }
    g_autofree char *message = g_strconcat("this is not valid YAML: ", r->parser.problem, NULL);
    return refuse(r, where, message, hint);
}

static bool read_node(reader *r, size_t depth, const node **out);

static bool read_children(reader *r, size_t depth, node *parent, GPtrArray *children)
{
    while (next_event(r)) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT)
            return true;
        const node *child = NULL;
        if (!read_node(r, depth + 1, &child))
            return false;
        g_ptr_array_add(children, (void *)child);
        parent->weight += child->weight;
        parent->height = MAX(parent->height, child->height + 1);
        if (parent->weight > DOCUMENT_MAX_BYTES || parent->height > DOCUMENT_MAX_DEPTH)
            return refuse(r, parent->where, "the configuration is too large once its aliases are expanded",
                          "");
    }
    return false;
}

static void merge_entries(reader *r, const node *from, GHashTable *seen, GArray *entries)
{
    if (from->kind == NODE_TEXT)
        refuse(r, from->where, "<< takes a map, or a list of maps", "");
    for (size_t i = 0; i < from->count; i++) {
        if (from->kind == NODE_LIST) {
            merge_entries(r, from->items[i], seen, entries);
        } else if (!g_hash_table_contains(seen, from->entries[i].name)) {
            g_hash_table_add(seen, (void *)from->entries[i].name);
            g_array_append_val(entries, from->entries[i]);
        }
    }
}

static void fill_map(reader *r, node *map, const GPtrArray *children)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
    const node *merged = NULL;
    for (size_t i = 0; i + 1 < children->len; i += 2) {
        const node *key = children->pdata[i], *first = g_hash_table_lookup(seen, key->text);
        node *given = children->pdata[i + 1];
        if (node_is_empty(given) && given->is_plain)
            given->where = key->where; /* nothing was written, so messages point at the key */
        const entry e = {key->text, key, given};
        if (!*key->text) {
            refuse(r, key->where, "a key must be a name", "");
        } else if (first) {
            g_autofree char *hint = g_strdup_printf("the first is on line %d", first->where.line);
            loader_mistake(r->loader, key, hint, "\"%s\" is given twice", key->text);
        } else if (g_hash_table_insert(seen, (void *)key->text, (void *)key) &&
                   g_str_equal(key->text, "<<")) {
            merged = e.value;
        } else {
            g_array_append_val(entries, e);
        }
    }
    if (merged)
        merge_entries(r, merged, seen, entries);
    map->count = entries->len;
    map->entries =
        (entry *)arena_copy(r->loader->memory, (str){entries->data, entries->len * sizeof(entry)}).data;
    node_sort_entries(map);
}

static bool read_collection(reader *r, size_t depth, node *n)
{
    n->kind = r->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    if (!read_children(r, depth, n, children))
        return false;
    if (n->kind == NODE_MAP) {
        fill_map(r, n, children);
        return true;
    }
    n->count = children->len;
    n->items = ARENA_NEW(r->loader->memory, const node *, n->count);
    for (size_t i = 0; i < n->count; i++)
        n->items[i] = children->pdata[i];
    return true;
}

static bool read_scalar(reader *r, node *n)
{
    str text = {(const char *)r->event.data.scalar.value, r->event.data.scalar.length};
    const yaml_scalar_style_t style = r->event.data.scalar.style;
    /* The line end that closes a block is layout. */
    if ((style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE) && text.size &&
        text.data[text.size - 1] == '\n')
        text.size--;
    n->text = arena_copy(r->loader->memory, text).data;
    n->is_plain = style == YAML_PLAIN_SCALAR_STYLE;
    n->weight += text.size;
    return strlen(n->text) == text.size || refuse(r, n->where, "text cannot hold a NUL character", "");
}

/* Reads the node that the current event starts. */
static bool read_node(reader *r, size_t depth, const node **out)
{
    const yaml_event_t *e = &r->event;
    const location where = location_of(e->start_mark);
    if (e->type == YAML_ALIAS_EVENT) {
        *out = g_hash_table_lookup(r->anchors, e->data.alias.anchor);
        return *out || refuse(r, where, "this alias has no anchor before it",
                              "put a value that starts with * in quotes");
    }
    if (depth > DOCUMENT_MAX_DEPTH)
        return refuse(r, where, "the configuration is nested too deeply", "");
    /* The three kinds of event start alike, with an anchor and a tag. */
    if (e->data.scalar.tag)
        return refuse(r, where, "YAML tags are not supported", "put a value that starts with ! in quotes");
    g_autofree char *anchor = g_strdup((const char *)e->data.scalar.anchor);
    node *n = ARENA_NEW(r->loader->memory, node, 1);
    *n = (node){.where = where, .text = "", .weight = NODE_WEIGHT};
    if (!(e->type == YAML_SCALAR_EVENT ? read_scalar(r, n) : read_collection(r, depth, n)))
        return false;
    if (anchor)
        g_hash_table_insert(r->anchors, g_steal_pointer(&anchor), n);
    *out = n;
    return true;
}

static bool next_events(reader *r, int count)
{
    while (count && next_event(r))
        count--;
    return count == 0;
}

static bool read_stream(reader *r, const node **root)
{
    const location start = {1, 1};
    if (r->loader->yaml.size > DOCUMENT_MAX_BYTES)
        return refuse(r, start, "the configuration is larger than 16 MiB", "");
    if (!next_events(r, 2))
        return false;
    if (r->event.type == YAML_STREAM_END_EVENT)
        return refuse(r, start, "the configuration is empty", "tagsync init FILE writes one for your data");
    if (!next_event(r) || !read_node(r, 0, root) || !next_events(r, 2))
        return false;
    return r->event.type == YAML_STREAM_END_EVENT ||
           refuse(r, location_of(r->event.start_mark), "a second YAML document starts here",
                  "remove the ---");
}

const node *document_read(loader *l)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader r = {.loader = l, .anchors = anchors};
    yaml_parser_initialize(&r.parser);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)(l->yaml.size ? l->yaml.data : ""),
                                 l->yaml.size);
    const node *root = NULL;
    const bool is_read = read_stream(&r, &root);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return is_read ? root : NULL;
}
