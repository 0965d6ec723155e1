#include "mapping/index/reply.h"

#include "mapping/base/number_parse.h"
#include "mapping/input/scan_formats.h"

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && g_ascii_isspace(*at))
        at++;
    return at;
}

/* Just inside the bracket of `"hits": [`, which cannot occur within a string, or NULL. */
static const char *find_hits(const char *at, const char *end)
{
    const str name = STR("\"hits\"");
    while (at < end && (at = memmem(at, (size_t)(end - at), name.data, name.size))) {
        at = skip_space(at + name.size, end);
        if (at < end && *at == ':' && (at = skip_space(at + 1, end)) < end && *at == '[')
            return at + 1;
    }
    return NULL;
}

/* Just past the brace that closes the one at `at`, or NULL. The scanner checks what lies between. */
static const char *skip_object(const char *at, const char *end)
{
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"') {
            at = find_either(at + 1, end, '"', '\\');
            while (end - at >= 2 && *at == '\\')
                at = find_either(at + 2, end, '"', '\\');
            if (at == end)
                return NULL;
        } else if (*at == '{') {
            depth++;
        } else if (*at == '}' && --depth == 0) {
            return at + 1;
        }
    }
    return NULL;
}

bool reply_page_split(reply_page *page, str body)
{
    json_decref(g_steal_pointer(&page->envelope));
    page->hit_count = page->spans.size = page->scratch.size = 0;
    const char *end = body.size ? body.data + body.size : NULL;
    const char *first = end ? find_hits(body.data, end) : NULL;
    if (!first)
        return false;
    const char *at = skip_space(first, end);
    for (bool has_more = at < end && *at != ']'; has_more; page->hit_count++) {
        const char *after = at < end && *at == '{' ? skip_object(at, end) : NULL;
        if (!after)
            return false;
        const str span = str_between(at, after);
        buffer_add(&page->spans, &span, sizeof span);
        at = skip_space(after, end);
        has_more = at < end && *at == ',';
        at = skip_space(at + has_more, end);
    }
    if (at == end || *at != ']')
        return false;
    buffer_add_str(&page->scratch, str_between(body.data, first));
    buffer_add_str(&page->scratch, str_between(at, end));
    page->envelope = json_loadb(page->scratch.data, page->scratch.size, 0, NULL);
    return json_is_object(page->envelope);
}

/* A document may be longer than the scanner's limit for a row of input, so this goes below scanner_next. */
static bool scan_object(scanner *s, str object)
{
    s->dialect = (dialect){.format = FORMAT_JSONL, .newline = '\n'};
    s->at = object.data;
    s->end = object.data + object.size;
    s->count = 0;
    s->problem = NULL;
    arena_reset(&s->decoded);
    return json_scan_row(s) == s->end && !s->problem;
}

/* A document that someone has written by hand keeps its line ends. */
static str on_one_line(buffer *scratch, str json)
{
    if (G_LIKELY(!memchr(json.data, '\n', json.size)))
        return json;
    scratch->size = 0;
    for (size_t i = 0; i < json.size; i++)
        buffer_add_byte(scratch, json.data[i] == '\n' ? ' ' : json.data[i]);
    return buffer_str(scratch);
}

static value scalar_of(const scanner *s, size_t node, value_kind type)
{
    value v = value_missing();
    ts_error ignored;
    if (node >= s->count || s->nodes[node].kind != (type == VALUE_STRING ? NODE_STRING : NODE_NUMBER))
        return v;
    if (type == VALUE_STRING)
        return value_string(s->cells[node]);
    return number_parse(s->cells[node], type, '.', &v, &ignored) == TS_OK ? v : value_missing();
}

bool reply_page_hit(reply_page *page, size_t index, search_hit *hit)
{
    scanner *s = &page->scan;
    str span;
    memcpy(&span, page->spans.data + index * sizeof span, sizeof span);
    *hit = (search_hit){0};
    if (!scan_object(s, on_one_line(&page->scratch, span)))
        return false;
    value position = value_missing();
    for (size_t i = 0; i < s->count; i++) {
        const str name = s->nodes[i].key;
        if (s->nodes[i].parent != NO_PARENT)
            continue;
        /* The user is the second sort value, or else the only field: "fields": {"user_id": [...]}. */
        const bool is_sort = str_equal(name, STR("sort"));
        if (is_sort)
            position = scalar_of(s, i + 1, VALUE_INTEGER);
        if (is_sort || str_equal(name, STR("fields"))) {
            if (i + 2 < s->count && s->nodes[i + 2].kind == NODE_STRING && !s->nodes[i + 2].key.data)
                hit->user = s->cells[i + 2];
        } else if (str_equal(name, STR("_id"))) {
            hit->key = s->cells[i];
        } else if (str_equal(name, STR("_source"))) {
            hit->source = s->cells[i];
        } else if (str_equal(name, STR("_version"))) {
            hit->version = scalar_of(s, i, VALUE_INTEGER).integer;
        }
    }
    hit->position = position.integer;
    return position.kind == VALUE_INTEGER;
}

void reply_page_free(reply_page *page)
{
    json_decref(page->envelope);
    buffer_free(&page->spans);
    buffer_free(&page->scratch);
    scanner_free(&page->scan);
    *page = (reply_page){0};
}

typedef struct {
    uint64_t path;
    size_t index;
} wanted_tag;

struct document_reader {
    const definitions *definitions;
    wanted_tag *wanted; /* sorted by path */
    size_t wanted_count;
    value *values;
    scanner scan;
};

static int compare_paths(const void *a, const void *b)
{
    return COMPARE(((const wanted_tag *)a)->path, ((const wanted_tag *)b)->path);
}

document_reader *document_reader_new(const definitions *d, const bool *wanted)
{
    document_reader *r = g_new0(document_reader, 1);
    r->definitions = d;
    r->wanted = g_new(wanted_tag, d->tag_count + 1);
    r->values = g_new0(value, d->tag_count + 1);
    for (size_t i = 0; wanted && i < d->tag_count; i++)
        if (wanted[i])
            r->wanted[r->wanted_count++] = (wanted_tag){path_hash(str_of(d->tags[i].name), 0), i};
    qsort(r->wanted, r->wanted_count, sizeof *r->wanted, compare_paths);
    return r;
}

void document_reader_free(document_reader *r)
{
    if (!r)
        return;
    scanner_free(&r->scan);
    g_free(r->wanted);
    g_free(r->values);
    g_free(r);
}

/* The node after the last one that lies within `node`. */
static size_t end_of(const scanner *s, size_t node)
{
    size_t end = node + 1;
    while (end < s->count && s->nodes[end].parent != NO_PARENT && s->nodes[end].parent >= node)
        end++;
    return end;
}

static value scalar_or_list(scanner *s, size_t node, value_kind type)
{
    if (s->nodes[node].kind != NODE_ARRAY)
        return scalar_of(s, node, type);
    const size_t count = end_of(s, node) - node - 1;
    value *members = ARENA_NEW(&s->decoded, value, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = scalar_of(s, node + 1 + i, type);
        if (members[i].kind == VALUE_MISSING)
            return value_missing();
    }
    return (value){.kind = VALUE_LIST, .size = (uint32_t)count, .members = members};
}

/* The engine may reorder the two members of {"key": ..., "value": ...} when it filters a document. */
static value map_of(scanner *s, size_t node, value_kind type)
{
    const size_t end = end_of(s, node);
    value *members = ARENA_NEW0(&s->decoded, value, 2 * (end - node));
    uint32_t pairs = 0;
    for (size_t pair = node + 1; pair < end; pair = end_of(s, pair), pairs++) {
        value *slot = &members[2 * pairs];
        for (size_t i = pair + 1; i < end && s->nodes[i].parent == pair; i = end_of(s, i)) {
            if (str_equal(s->nodes[i].key, STR("key")))
                slot[0] = scalar_of(s, i, VALUE_STRING);
            else if (str_equal(s->nodes[i].key, STR("value")))
                slot[1] = scalar_or_list(s, i, type);
        }
        if (slot[0].kind == VALUE_MISSING || slot[1].kind == VALUE_MISSING)
            return value_missing();
    }
    return s->nodes[node].kind == NODE_ARRAY ? (value){.kind = VALUE_MAP, .size = pairs, .members = members}
                                             : value_missing();
}

const value *document_values(document_reader *r, str user, str source)
{
    scanner *s = &r->scan;
    for (size_t i = 0; i < r->wanted_count; i++)
        r->values[r->wanted[i].index] = value_missing();
    r->values[r->definitions->tag_count] = value_string(user);
    if (!source.size)
        return r->values;
    if (!scan_object(s, source))
        return NULL;
    for (size_t i = 0; i < s->count; i++) {
        const wanted_tag sought = {.path = s->nodes[i].path};
        const wanted_tag *found = bsearch(&sought, r->wanted, r->wanted_count, sizeof sought, compare_paths);
        if (!found || s->nodes[i].kind == NODE_NULL)
            continue;
        const tag *t = &r->definitions->tags[found->index];
        r->values[found->index] =
            t->shape == SHAPE_KEYED ? map_of(s, i, t->type) : scalar_or_list(s, i, t->type);
        if (r->values[found->index].kind == VALUE_MISSING)
            return NULL;
    }
    return r->values;
}
