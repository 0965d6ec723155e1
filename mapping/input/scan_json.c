/* JSON Lines, by RFC 8259: one object a line. Numbers stay text, so a 19-digit id keeps every digit. */
#include "mapping/base/hash.h"
#include "mapping/base/json_writer.h"
#include "mapping/input/scan_formats.h"

#define NOT_JSON "it is not valid JSON"

enum { REPLACEMENT_CHARACTER = 0xFFFD };

typedef struct {
    scanner *s;
    const char *end; /* of the line */
    int depth;
} parser;

/* Each parse_ function returns the end of what it read, or NULL. */
static const char *parse_container(parser *p, const char *at, uint32_t parent, uint64_t path);

uint64_t path_hash(str dotted, uint64_t parent)
{
    for (const char *dot; dotted.size && (dot = memchr(dotted.data, '.', dotted.size));) {
        parent = hash_seeded(str_between(dotted.data, dot), parent);
        dotted = str_after(dotted, (size_t)(dot + 1 - dotted.data));
    }
    return hash_seeded(dotted, parent);
}

/* Moves past white space, and gives the next byte, or 0 at the line's end. */
static inline char peek(const parser *p, const char **at)
{
    for (; *at < p->end; ++*at)
        if (G_LIKELY((uint8_t) * *at > ' ') || (**at != ' ' && **at != '\t' && **at != '\r'))
            return **at;
    return 0;
}

/* The first quote, backslash, control character or `also`; the line's end is one, unless the block ends. */
static inline const char *find_string_stop(const parser *p, const char *at, char also)
{
    for (size_t i = 0; i < (size_t)(p->end - at); i += LANES) {
        const lanes bytes = lanes_load(at + i, p->s->end);
        const unsigned bits = lanes_bits((bytes == '"') | (bytes == '\\') | (bytes == (signed char)also) |
                                         ((bytes & (signed char)-32) == 0));
        if (bits)
            return at + i + __builtin_ctz(bits);
    }
    return p->end;
}

static bool take_code_unit(str *s, gunichar *unit)
{
    str rest = *s;
    if (!take(&rest, STR("\\u")) || rest.size < 4)
        return false;
    *unit = 0;
    for (int i = 0; i < 4; i++) {
        if (!g_ascii_isxdigit(rest.data[i]))
            return false;
        *unit = *unit * 16 + (gunichar)g_ascii_xdigit_value(rest.data[i]);
    }
    *s = str_after(rest, 4);
    return true;
}

/* Trackers that shorten strings leave half a surrogate pair, which is no reason to lose the event. */
static gunichar join_surrogates(str *s, gunichar first)
{
    str rest = *s;
    gunichar second = 0;
    if (first >> 10 == 0xD800 >> 10 && take_code_unit(&rest, &second) && second >> 10 == 0xDC00 >> 10) {
        *s = rest;
        return 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
    }
    return first && first >> 11 != 0xD800 >> 11 ? first : REPLACEMENT_CHARACTER;
}

static bool unescape(arena *memory, str escaped, str *text)
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    char *start = arena_alloc(memory, escaped.size), *out = start;
    while (escaped.size) {
        gunichar unit = 0;
        if (*escaped.data != '\\') {
            *out++ = *escaped.data;
            escaped = str_after(escaped, 1);
        } else if (take_code_unit(&escaped, &unit)) {
            out += g_unichar_to_utf8(join_surrogates(&escaped, unit), out);
        } else {
            const char *letter = memchr(LETTERS, escaped.data[1], sizeof LETTERS - 1);
            if (!letter)
                return false;
            *out++ = MEANINGS[letter - LETTERS];
            escaped = str_after(escaped, 2);
        }
    }
    *text = str_between(start, out);
    return true;
}

static const char *parse_escaped_string(parser *p, const char *start, const char *stop, str *text)
{
    while (p->end - stop >= 2 && *stop == '\\')
        stop = find_string_stop(p, stop + 2, '"');
    const bool is_closed = stop < p->end && *stop == '"';
    return is_closed && unescape(&p->s->decoded, str_between(start, stop), text) ? stop + 1 : NULL;
}

static inline const char *parse_string(parser *p, const char *quote, str *text)
{
    const char *stop = find_string_stop(p, quote + 1, '"');
    if (G_UNLIKELY(stop == p->end || *stop != '"'))
        return parse_escaped_string(p, quote + 1, stop, text);
    *text = str_between(quote + 1, stop);
    return stop + 1;
}

static inline bool skip_digits(str *s)
{
    const size_t count = count_digits(*s);
    *s = str_after(*s, count);
    return count > 0;
}

static inline const char *parse_number(str s)
{
    take(&s, STR("-"));
    if (!take(&s, STR("0")) && !skip_digits(&s))
        return NULL;
    if (take(&s, STR(".")) && !skip_digits(&s))
        return NULL;
    if (take(&s, STR("e")) || take(&s, STR("E"))) {
        if (!take(&s, STR("+")))
            take(&s, STR("-"));
        if (!skip_digits(&s))
            return NULL;
    }
    return s.data;
}

/* Fills in the last cell, whose node has its place already. */
static inline const char *parse_value(parser *p, const char *at)
{
    scanner *s = p->s;
    const size_t index = s->count - 1;
    const char first = peek(p, &at);
    str rest = str_between(at, p->end);
    const char *end = NULL;
    s->cells[index] = STR("");
    if (first == '"') {
        s->nodes[index].kind = NODE_STRING;
        return parse_string(p, at, &s->cells[index]);
    }
    if (first == '{' || first == '[') {
        s->nodes[index].kind = first == '{' ? NODE_OBJECT : NODE_ARRAY;
        end = parse_container(p, at, (uint32_t)index, s->nodes[index].path);
    } else if (first <= '9' && !(rest.size > 1 && at[1] == 'I')) {
        s->nodes[index].kind = NODE_NUMBER;
        end = parse_number(rest);
    } else if (take(&rest, STR("null"))) {
        return rest.data;
    } else if (take(&rest, STR("true")) || take(&rest, STR("false"))) {
        s->nodes[index].kind = NODE_BOOLEAN;
        end = rest.data;
    } else if (take(&rest, STR("NaN")) || take(&rest, STR("Infinity")) || take(&rest, STR("-Infinity"))) {
        s->nodes[index].kind = NODE_NUMBER; /* not JSON, but Python writes it */
        end = rest.data;
    }
    if (end)
        s->cells[index] = str_between(at, end);
    return end;
}

/* Reads a key and its colon. `node->path` comes as the parent's. */
static inline const char *parse_key(parser *p, const char *at, json_node *node)
{
    if (peek(p, &at) != '"')
        return NULL;
    const char *stop = find_string_stop(p, at + 1, '.');
    if (G_LIKELY(stop < p->end && *stop == '"')) {
        node->key = str_between(at + 1, stop);
        node->path = hash_seeded(node->key, node->path);
        at = stop + 1;
    } else {
        at = parse_string(p, at, &node->key);
        if (!at)
            return NULL;
        node->path = path_hash(node->key, node->path);
    }
    return peek(p, &at) == ':' ? at + 1 : NULL;
}

static uint64_t member_path(uint32_t index, uint64_t parent)
{
    char digits[sizeof "4294967295"], *end = digits + sizeof digits, *at = end;
    do
        *--at = (char)('0' + index % 10);
    while (index /= 10);
    return hash_seeded(str_between(at, end), parent);
}

static const char *refuse(parser *p, const char *problem)
{
    p->s->problem = problem;
    return NULL;
}

static const char *parse_container(parser *p, const char *at, uint32_t parent, uint64_t path)
{
    scanner *s = p->s;
    const char closer = *at++ == '{' ? '}' : ']';
    if (p->depth == JSON_MAX_DEPTH)
        return refuse(p, "it is nested more than 64 deep");
    if (peek(p, &at) == closer)
        return at + 1;
    p->depth++;
    for (uint32_t index = 0;; index++, at++) {
        if (G_UNLIKELY(s->count == ROW_MAX_CELLS))
            return refuse(p, TOO_MANY_CELLS);
        scanner_reserve(s, 1);
        json_node *node = &s->nodes[s->count];
        *node = (json_node){.path = path, .parent = parent, .index = index};
        if (closer == '}')
            at = parse_key(p, at, node);
        else
            node->path = member_path(index, path);
        if (!at)
            return NULL;
        s->count++;
        at = parse_value(p, at);
        if (!at)
            return NULL;
        if (peek(p, &at) != ',')
            break;
    }
    p->depth--;
    return peek(p, &at) == closer ? at + 1 : NULL;
}

const char *json_scan_row(scanner *s)
{
    parser p = {.s = s, .end = scanner_line_end(s)};
    str line = str_between(s->at, p.end);
    take(&line, BYTE_ORDER_MARK); /* of files joined with cat */
    const char *at = line.data;
    if (peek(&p, &at) != '{') {
        s->problem = "it is not a JSON object";
        return p.end;
    }
    at = parse_container(&p, at, NO_PARENT, 0);
    if (at)
        peek(&p, &at);
    if (at != p.end && !s->problem)
        s->problem = NOT_JSON;
    return p.end;
}

void json_write_path(buffer *out, const scanner *s, size_t index)
{
    const json_node *node = &s->nodes[index];
    if (node->parent != NO_PARENT) {
        json_write_path(out, s, node->parent);
        buffer_add_byte(out, '.');
    }
    if (node->key.data)
        buffer_add_str(out, node->key);
    else
        json_write_integer(out, node->index);
}

bool json_is_in_array(const scanner *s, size_t index)
{
    for (; index != NO_PARENT; index = s->nodes[index].parent)
        if (!s->nodes[index].key.data)
            return true;
    return false;
}
