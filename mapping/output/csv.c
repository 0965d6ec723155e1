#include "mapping/output/csv.h"

#include "mapping/base/json_writer.h"

static bool starts_formula(str text)
{
    /* East Asian versions of Excel take the full-width signs too. */
    static const char *const WIDE_SIGNS[] = {"＝", "＋", "－", "＠"};
    if (!text.size || g_ascii_isalnum(text.data[0]))
        return false;
    text = str_trim(text);
    if (!text.size)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(WIDE_SIGNS) && text.size >= 3; i++)
        if (memcmp(text.data, WIDE_SIGNS[i], 3) == 0)
            return true;
    const char first = text.data[0];
    return first == '=' || first == '+' || first == '-' || first == '@';
}

static bool needs_guard(str text)
{
    while (text.size && text.data[0] == '\'')
        text = (str){text.data + 1, text.size - 1};
    return starts_formula(text);
}

/* Semicolons and tabs count, because spreadsheets in many countries split on them. */
static bool needs_quotes(str text)
{
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        if (c == ',' || c == '"' || c == ';' || (uint8_t)c < ' ')
            return true;
    }
    return false;
}

static void write_cell(buffer *out, str text, bool is_guarded)
{
    const bool is_quoted = needs_quotes(text);
    char *at = buffer_reserve(out, 2 * text.size + 3);
    if (is_quoted)
        *at++ = '"';
    if (is_guarded)
        *at++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            *at++ = '"';
        *at++ = text.data[i];
    }
    if (is_quoted)
        *at++ = '"';
    buffer_end_at(out, at);
}

void csv_write_text(buffer *out, str text)
{
    write_cell(out, text, needs_guard(text));
}

static void write_as_json(buffer *out, value v)
{
    const size_t start = out->size;
    json_write_value(out, v);
    const size_t size = out->size - start;
    buffer_reserve(out, 2 * size + 3); /* so that the JSON does not move while it is quoted */
    write_cell(out, (str){out->data + start, size}, false);
    out->size -= size;
    memmove(out->data + start, out->data + start + size, out->size - start);
}

void csv_write_value(buffer *out, value v)
{
    if (v.kind == VALUE_STRING)
        csv_write_text(out, value_str(v));
    else if (v.kind == VALUE_LIST || v.kind == VALUE_MAP)
        write_as_json(out, v);
    else if (v.kind != VALUE_MISSING)
        json_write_value(out, v);
}

/* A minus, then only digits, separators and an exponent, as in -1,234.50 or -1e-5. A plus starts a phone
 * number. */
static bool is_negative_number(str text)
{
    text = str_trim(text);
    if (text.data[0] != '-')
        return false;
    for (size_t i = 1; i < text.size; i++) {
        const char c = text.data[i];
        const bool is_exponent = g_ascii_tolower(c) == 'e' && g_ascii_isdigit(text.data[i - 1]);
        const bool is_its_sign = (c == '-' || c == '+') && g_ascii_tolower(text.data[i - 1]) == 'e';
        if (!g_ascii_isdigit(c) && c != '.' && c != ',' && c != ' ' && c != '%' && !is_exponent &&
            !is_its_sign)
            return false;
    }
    return true;
}

void csv_copy_cell(buffer *out, str cell)
{
    write_cell(out, cell, starts_formula(cell) && !is_negative_number(cell));
}

str csv_unguard(str cell)
{
    return cell.size && cell.data[0] == '\'' && needs_guard(cell) ? (str){cell.data + 1, cell.size - 1}
                                                                  : cell;
}
