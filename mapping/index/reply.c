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
        if (is_sort && i + 2 < s->count && !s->nodes[i + 2].key.data)
            hit->tiebreak = scalar_of(s, i + 2, VALUE_INTEGER).integer;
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

static void add_part(GString *text, const json_t *part)
{
    if (json_is_string(part))
        g_string_append_printf(text, "%s%s", text->len ? ": " : "", json_string_value(part));
}

char *engine_error_text(const json_t *error)
{
    GString *text = g_string_new(NULL);
    add_part(text, error);
    /* A search that failed on its shards gives the reason only here. */
    const json_t *root = json_array_get(json_object_get(error, "root_cause"), 0);
    for (; json_is_object(error); error = json_object_get(error, "caused_by")) {
        add_part(text, json_object_get(error, "type"));
        add_part(text, json_object_get(error, "reason"));
    }
    const json_t *root_reason = json_object_get(root, "reason");
    if (json_is_string(root_reason) && !strstr(text->str, json_string_value(root_reason)))
        add_part(text, root_reason);
    for (char *at = text->str; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return g_string_free(text, FALSE);
}
