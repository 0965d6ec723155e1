/* Properties of the scanners that hold for any bytes. Fuzz targets and seeded unit tests share them. */
#pragma once

#include "mapping/base/take.h"
#include "mapping/config/config.h"
#include "mapping/input/row_map.h"

/* Appends the rows as "LINE:cell|cell\n", or "LINE!\n" for one that cannot be read. Returns the next line. */
static inline uint64_t spell_rows(buffer *out, dialect d, str text, uint64_t first_line)
{
    g_auto(scanner) s = {.trims = true};
    for (scanner_start(&s, d, text, first_line); scanner_next(&s); buffer_add_byte(out, '\n')) {
        char line[24];
        buffer_add(
            out, line,
            (size_t)g_snprintf(line, sizeof line, "%" G_GUINT64_FORMAT "%c", s.line, s.problem ? '!' : ':'));
        for (size_t i = 0; i < s.count && !s.problem; i++) {
            g_assert(!s.cells[i].size || g_utf8_validate_len(s.cells[i].data, s.cells[i].size, NULL));
            buffer_add_text(out, i ? "|" : "");
            buffer_add_str(out, s.cells[i]);
        }
    }
    return s.line + s.line_count;
}

/* Text that arrives `step` bytes at a time, cut into blocks on the way, gives the rows of the whole. */
static inline bool blocks_agree_with_whole(dialect d, str text, size_t step)
{
    g_auto(buffer) whole = {0}, pieces = {0};
    spell_rows(&whole, d, text, 1);
    uint64_t line = 1;
    for (size_t arrived = step; arrived < text.size; arrived += step) {
        g_autofree char *exact = g_memdup2(text.data, arrived); /* so that a sanitizer sees any read beyond */
        const size_t cut = scan_whole_rows(d, (str){exact, arrived}, false);
        line = spell_rows(&pieces, d, (str){exact, cut}, line);
        text = str_after(text, cut);
        arrived -= cut;
    }
    const size_t cut = scan_whole_rows(d, text, true);
    line = spell_rows(&pieces, d, (str){text.data, cut}, line);
    spell_rows(&pieces, d, str_after(text, cut), line);
    return str_equal(buffer_str(&whole), buffer_str(&pieces));
}

/* Whether the cells from `*next` on are the members of `container`, which it moves past. */
static inline bool members_agree(const scanner *s, size_t *next, json_t *container)
{
    void *member = json_object_iter(container);
    for (size_t i = 0; member || i < json_array_size(container); i++) {
        json_t *expected = member ? json_object_iter_value(member) : json_array_get(container, i);
        if (*next == s->count ||
            (member && !str_equal(s->nodes[*next].key, str_of(json_object_iter_key(member)))))
            return false;
        g_auto(buffer) path = {0};
        json_write_path(&path, s, *next);
        const json_node *node = &s->nodes[*next];
        const str text = s->cells[(*next)++];
        json_auto_t *found = node->kind == NODE_STRING ? json_stringn(text.data, text.size)
                             : node->kind == NODE_NULL
                                 ? json_null()
                                 : json_loadb(text.data, text.size, JSON_DECODE_ANY, NULL);
        if (!json_equal(found, expected) || node->path != path_hash(buffer_str(&path), 0) ||
            !members_agree(s, next, expected))
            return false;
        member = member ? json_object_iter_next(container, member) : NULL;
    }
    return true;
}

/* On purpose the scanner also takes huge numbers, repeated keys, \u0000 and half a surrogate pair. */
static inline bool is_taken_on_purpose(const json_error_t *refusal)
{
    const enum json_error_code code = json_error_code(refusal);
    return code == json_error_numeric_overflow || code == json_error_duplicate_key ||
           code == json_error_null_character || code == json_error_null_byte_in_key ||
           strstr(refusal->text, "invalid Unicode") || strstr(refusal->text, "'NaN") ||
           strstr(refusal->text, "'Infinity");
}

static inline bool json_agrees_with_jansson(str text)
{
    g_auto(scanner) s = {0};
    for (scanner_start(&s, (dialect){.format = FORMAT_JSONL, .newline = '\n'}, text, 1); scanner_next(&s);) {
        str line = s.raw;
        take(&line, BYTE_ORDER_MARK);
        json_error_t refusal;
        json_auto_t *expected = json_loadb(line.data, line.size, JSON_REJECT_DUPLICATES, &refusal);
        size_t next = 0;
        /* jansson passes over a NUL that follows a number or a word. */
        const bool may_differ =
            expected ? s.is_bad_text || (s.problem && strstr(s.problem, "deep"))
                     : is_taken_on_purpose(&refusal) || memmem(line.data, line.size, "-Infinity", 9);
        if (!may_differ &&
            (json_is_object(expected) ? s.problem || !members_agree(&s, &next, expected) || next != s.count
                                      : !s.problem))
            return false;
    }
    return true;
}

/* Takes the text through layout, binding and mapping, for every source of the configuration. */
static inline void map_rows(config *c, str text)
{
    for (const source_config *source = c->definitions->sources;
         source < c->definitions->sources + c->definitions->source_count; source++) {
        const layout_hints hints = layout_hints_of(source);
        g_auto(layout) l = {0};
        g_auto(imported_tags) imports = {0};
        g_auto(row_plan) plan = {.definitions = c->definitions,
                                 .imports = &imports,
                                 .source = source,
                                 .layout = &l,
                                 .file = "dt=2026-09-01/a"};
        ts_error err;
        if (layout_detect(text, true, &hints, &l, &err) != TS_OK || l.is_empty ||
            row_plan_bind(&plan, NULL, &err) != TS_OK)
            continue;
        g_auto(scanner) s = {.trims = true};
        g_auto(row_mapper) m = {0};
        row_mapper_init(&m, &plan);
        for (scanner_start(&s, l.dialect, str_after(text, l.body_offset), l.body_line); scanner_next(&s);) {
            const row_outcome outcome = row_map(&m, &s);
            g_assert(outcome != ROW_KEPT || (m.row.user.size && m.row.value_count + m.cells_rejected));
            g_assert(outcome != ROW_REJECTED || *m.problem.message);
        }
    }
}

/* Sources that use most settings between them. */
static inline void map_rows_every_way(str text)
{
    const str yaml =
        STR("name: fuzz\nsources:\n"
            "  a: {user: u, time: t, event: e, session: s, fields: {n: integer, x.y: double}}\n"
            "  b: {user: u, time: [t, e], id: [s, n], where: n > 1, columns: [u, t, e, s, n]}\n"
            "  c: {user: u, kind: tags, user_format: rowkey}\n"
            "  d: {user: {expr: 'coalesce(user, address)'}, time: time, event: path,\n"
            "      fields: {kb: {type: double, expr: bytes / 1024}, f: {type: string, expr: file}}}\n");
    static config *c;
    ts_error err;
    if (!c && config_parse(yaml, "fuzz.yaml", "/", &c, NULL, &err) != TS_OK)
        g_error("%s", err.message);
    map_rows(c, text);
}
