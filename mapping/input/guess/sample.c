#include "mapping/input/guess/sample.h"

#include "mapping/base/number_parse.h"
#include "mapping/base/time_parse.h"

enum { MAX_ROWS = 100000, MAX_CELLS = 2000000, MAX_BYTES = 32 << 20, MAX_COLUMNS = 2000 };

static void add_column(sample *s, str name)
{
    const char *copy = arena_copy(&s->memory, name).data, *last_part = strrchr(copy, '.');
    char *key = arena_alloc(&s->memory, name.size + 1), *end = key;
    for (const char *at = last_part ? last_part : copy; *at; at++)
        if (g_ascii_isalnum(*at) || (signed char)*at < 0)
            *end++ = g_ascii_tolower(*at);
    *end = '\0';
    s->columns = g_renew(sample_column, s->columns, s->column_count + 1);
    s->columns[s->column_count++] = (sample_column){.name = copy,
                                                    .key = key,
                                                    .cells = g_array_new(false, false, sizeof(uint32_t)),
                                                    .uses = g_array_new(false, true, sizeof(uint32_t))};
}

static void add_cell(sample *s, sample_column *c, str text)
{
    uint32_t number = text_table_find(&c->values, text);
    if (number == TEXT_NONE) {
        number = text_table_append(&c->values, arena_copy(&s->memory, text));
        g_array_set_size(c->uses, number + 1);
        s->bytes += text.size;
    }
    for (const uint32_t none = TEXT_NONE; c->cells->len < s->row_count;)
        g_array_append_val(c->cells, none);
    g_array_append_val(c->cells, number);
    g_array_index(c->uses, uint32_t, number)++;
    c->filled++;
    c->bytes += text.size;
}

bool sample_add(sample *s, const str *names, const str *cells, size_t count)
{
    for (size_t i = 0; i < MIN(count, MAX_COLUMNS); i++) {
        if (i == s->column_count)
            add_column(s, names[i]);
        const str text = str_trim(cells[i]);
        if (text.size && !is_null_spelling(text))
            add_cell(s, &s->columns[i], text);
    }
    s->row_count++;
    return s->row_count < MAX_ROWS && s->row_count * s->column_count < MAX_CELLS && s->bytes < MAX_BYTES;
}

void sample_free(sample *s)
{
    for (size_t i = 0; i < s->column_count; i++) {
        text_table_free(&s->columns[i].values);
        g_array_unref(s->columns[i].cells);
        g_array_unref(s->columns[i].uses);
    }
    g_free(s->columns);
    arena_free(&s->memory);
    *s = (sample){0};
}

bool sample_name_is_unique(const sample *s, const sample_column *c)
{
    for (const sample_column *other = s->columns; other < s->columns + s->column_count; other++)
        if (other != c && g_str_equal(other->name, c->name))
            return false;
    return *c->name;
}

bool sample_is_row(const str *cells, size_t count)
{
    ts_error ignored;
    const time_zone *utc = NULL;
    size_t numbers = 0;
    if (zone_find("UTC", &utc, &ignored) != TS_OK)
        return false;
    for (size_t i = 0; i < count; i++) {
        value number;
        int64_t time_us = 0;
        if (time_parse(cells[i], NULL, utc, &time_us, &ignored) == TS_OK ||
            g_regex_match_simple("^\\d+[/.-]\\d+[/.-]\\d+", cells[i].data, G_REGEX_RAW, 0))
            return true;
        numbers += number_parse(cells[i], VALUE_DOUBLE, '.', &number, &ignored) == TS_OK &&
                   number.kind != VALUE_MISSING;
    }
    return numbers * 2 >= count && numbers;
}
