#include "sync/query/columns.h"

#include "mapping/base/json_writer.h"
#include "mapping/base/take.h"
#include "mapping/index/query.h"
#include "mapping/lang/lexer.h"
#include "mapping/model/names/asked.h"
#include "mapping/model/tag_list.h"
#include "mapping/output/csv.h"

enum { LINES_BYTES = 64 << 10 };

static column whole_tag(const config *c, size_t index, arena *memory)
{
    expr *subject = ARENA_NEW(memory, expr, 1);
    *subject = (expr){.op = EXPR_TAG, .index = index};
    subject->type = query_tag(c->definitions, subject)->type;
    return (column){.name = query_tag(c->definitions, subject)->name, .subject = subject};
}

/* Of NAME=EXPRESSION; otherwise empty. A tag's name has a dot, so a comparison is not taken for one. */
static str given_name(const char *text)
{
    const char *sign = strchr(text, '=');
    const str name = sign && sign[1] != '=' ? str_trim(str_between(text, sign)) : STR("");
    return name_is_plain(name) ? name : STR("");
}

ts_status column_parse(const store_view *v, const char *item, bool is_single, compiled *owner, column *out,
                       ts_error *err)
{
    const config *c = v->config;
    const str name = given_name(item);
    const char *text = name.size ? strchr(item, '=') + 1 : item;
    if (str_equal(name, STR("user_id")))
        return error_set(err, TS_ERR_CONFIG, "the first column is user_id, so no other can have that name");
    *out = whole_tag(c, c->definitions->tag_count, &owner->memory);
    if (strcmp(text, out->name) == 0)
        return TS_OK;
    size_t index = 0;
    if (definitions_find_tag(c->definitions, str_of(text), &index, err) == TS_OK &&
        c->definitions->tags[index].shape == SHAPE_KEYED) {
        *out = whole_tag(c, index, &owner->memory); /* the language itself wants a key */
    } else if (compile_user_value(c->definitions, c->audiences, text, v->root.clock_us, owner, &out->subject,
                                  err) != TS_OK) {
        err->position = 0; /* a position would be taken for one in the audience's condition */
        return err->status;
    }
    const tag *t = query_tag(asked_definitions(c->definitions, owner), out->subject);
    const bool is_key = out->subject->op == EXPR_KEYED;
    out->name =
        name.size || is_key ? arena_copy(&owner->memory, name.size ? name : str_of(text)).data : t->name;
    const bool has_lists = t->shape == SHAPE_LIST || (t->measure && t->measure->is_list);
    if (!is_single || (!has_lists && (is_key || t->shape == SHAPE_SCALAR)))
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "%s has several values for a user, so it cannot rank users", text);
    if (!has_lists)
        error_hint(err, "name one key, as in %s['KEY']", t->name);
    return TS_ERR_CONFIG;
}

const column *columns_find(const column_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

static void add_once(column_list *list, column added)
{
    if (!columns_find(list, added.name) && strcmp(added.name, "user_id") != 0)
        list->items[list->count++] = added;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const column *)a)->name, ((const column *)b)->name);
}

static ts_status add_matches(const config *c, const char *pattern, arena *memory, column_list *list,
                             ts_error *err)
{
    const size_t first = list->count;
    bool has_matched = strcmp(pattern, "*") == 0;
    for (size_t i = 0; i < c->definitions->tag_count; i++) {
        const tag *t = &c->definitions->tags[i];
        if ((t->origin != TAG_IMPORTED || t->is_seen) && g_pattern_match_simple(pattern, t->name)) {
            has_matched = true;
            add_once(list, whole_tag(c, i, memory));
        }
    }
    qsort(list->items + first, list->count - first, sizeof(column), compare_names);
    if (has_matched)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "no tag matches \"%s\"", pattern);
    error_hint(err, "tagsync tags lists them");
    return TS_ERR_CONFIG;
}

ts_status columns_parse(const store_view *v, const char *text, compiled *owner, column_list *out,
                        ts_error *err)
{
    const config *c = v->config;
    size_t count = 0;
    if (text && !g_utf8_validate(text, -1, NULL))
        return error_set(err, TS_ERR_CONFIG, "the list of tags is not UTF-8 text");
    char **items = split_at_commas(text, &owner->memory, &count);
    *out = (column_list){.items = ARENA_NEW(&owner->memory, column, count + c->definitions->tag_count)};
    for (; *items; items++) {
        column one;
        if (!**items)
            continue;
        if (strchr(*items, '*') && !strpbrk(*items, "[=( ")) {
            TRY(add_matches(c, *items, &owner->memory, out, err));
            continue;
        }
        TRY(column_parse(v, *items, false, owner, &one, err));
        if (given_name(*items).size && columns_find(out, one.name))
            return error_set(err, TS_ERR_CONFIG, "two columns are called %s", one.name);
        add_once(out, one);
    }
    return TS_OK;
}

/* Cuts a last word off the item, if it is this one. */
static bool cut_word(char *item, const char *word)
{
    char *space = strrchr(item, ' ');
    if (!space || g_ascii_strcasecmp(space + 1, word) != 0)
        return false;
    *space = '\0';
    g_strchomp(item);
    return true;
}

ts_status order_parse(const store_view *v, const char *text, const column_list *shown, compiled *owner,
                      column_list *out, ts_error *err)
{
    char **items = split_at_commas(text, &owner->memory, &out->count);
    out->items = ARENA_NEW(&owner->memory, column, out->count);
    if (text && !**items)
        return error_set(err, TS_ERR_CONFIG, "the order names no tag");
    for (size_t i = 0; i < out->count; i++) {
        const bool is_descending = !cut_word(items[i], "asc") && cut_word(items[i], "desc");
        const column *known = columns_find(shown, items[i]);
        const tag *t =
            known ? query_tag(asked_definitions(v->config->definitions, owner), known->subject) : NULL;
        if (t && t->shape == SHAPE_SCALAR)
            out->items[i] = *known;
        else
            TRY(column_parse(v, t && !strchr(known->name, '.') ? t->name : items[i], true, owner,
                             &out->items[i], err));
        const expr *key =
            query_tag(asked_definitions(v->config->definitions, owner), out->items[i].subject)->derived;
        if (key && key->op == EXPR_LITERAL) {
            error_describe(err, TS_ERR_CONFIG, "%s is the same for every user, so it cannot rank them",
                           items[i]);
            error_hint(err, "name a tag or a column, with no quotes");
            return TS_ERR_CONFIG;
        }
        out->items[i].is_descending = is_descending;
    }
    return TS_OK;
}

value column_value(const column *c, const value *values)
{
    return values ? expr_eval(c->subject, &(expr_context){.values = values}) : value_missing();
}

void cell_write(buffer *out, output_format format, const char *name, value v)
{
    buffer_add_byte(out, ',');
    if (format == OUTPUT_CSV) {
        csv_write_value(out, v);
        return;
    }
    json_write_string(out, str_of(name));
    buffer_add_byte(out, ':');
    json_write_value(out, v);
}

void columns_write(buffer *out, output_format format, const column_list *list, const value *values)
{
    for (size_t i = 0; i < list->count; i++)
        cell_write(out, format, list->items[i].name, column_value(&list->items[i], values));
}

void columns_write_names(buffer *out, const column_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        cell_write(out, OUTPUT_CSV, NULL, value_string(str_of(list->items[i].name)));
}

uint64_t value_sortable_bits(value v, value_kind type)
{
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = (uint64_t)v.integer ^ sign;
    if (type == VALUE_DOUBLE) {
        const double real = value_real(v);
        memcpy(&bits, &real, sizeof bits);
        bits = bits & sign ? ~bits : bits | sign;
    }
    return bits;
}

void value_write_sortable(buffer *out, value v, value_kind type)
{
    if (v.kind == VALUE_STRING) {
        /* UTF-8 has no byte 0xFF, so adding one frees 0 to end the text. */
        for (size_t i = 0; i < v.size; i++)
            buffer_add_byte(out, (uint8_t)v.text[i] + 1);
        buffer_add_byte(out, 0);
        return;
    }
    buffer_add_fixed(out, __builtin_bswap64(value_sortable_bits(v, type)), sizeof(uint64_t));
}

void order_write_key(buffer *out, const column_list *order, const value *values)
{
    for (const column *c = order->items; c < order->items + order->count; c++) {
        const value v = column_value(c, values);
        buffer_add_byte(out, v.kind == VALUE_MISSING);
        const size_t start = out->size;
        if (v.kind != VALUE_MISSING)
            value_write_sortable(out, v, c->subject->type);
        for (size_t i = start; c->is_descending && i < out->size; i++)
            out->data[i] = (char)~out->data[i];
    }
}

ts_status output_format_parse(const char *name, output_format *out, ts_error *err)
{
    if (g_ascii_strcasecmp(name, "csv") != 0 && g_ascii_strcasecmp(name, "jsonl") != 0)
        return error_set(err, TS_ERR_CONFIG, "the format must be csv or jsonl, not \"%s\"", name);
    *out = g_ascii_strcasecmp(name, "csv") == 0 ? OUTPUT_CSV : OUTPUT_JSONL;
    return TS_OK;
}

static ts_status pass_on(line_writer *w, ts_error *err)
{
    const str lines = buffer_str(&w->pending);
    w->pending.size = 0;
    return lines.size ? w->sink->write(w->sink->context, lines, err) : TS_OK;
}

ts_status line_end(line_writer *w, ts_error *err)
{
    if (w->format == OUTPUT_JSONL)
        buffer_add_byte(&w->pending, '}');
    buffer_add_byte(&w->pending, '\n');
    return w->pending.size >= LINES_BYTES ? pass_on(w, err) : TS_OK;
}

ts_status lines_finish(line_writer *w, ts_error *err)
{
    TRY(pass_on(w, err));
    return w->sink->finish ? w->sink->finish(w->sink->context, err) : TS_OK;
}
