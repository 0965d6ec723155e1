#include "sync/source/table.h"

#include <unistd.h>

#include "mapping/base/take.h"
#include "sync/source/feed.h"

enum { JSON_MAX_COLUMNS = 10000 };

struct table_reader {
    char *name;
    feed feed;
    block block;
    scanner rows;
    bool is_on_tail;
    text_table paths; /* JSON: the columns */
    buffer path, cells;
    ts_error problem;
    arena memory;
};

static bool is_json(const table_reader *t)
{
    return t->feed.layout.dialect.format == FORMAT_JSONL;
}

/* Puts the values of a row of JSON under their columns, and adds the columns that are new. */
static void spread_json(table_reader *t)
{
    const scanner *s = &t->rows;
    t->cells.size = 0;
    for (size_t i = 0; i < s->count; i++) {
        if (s->nodes[i].kind == NODE_OBJECT || json_is_in_array(s, i))
            continue;
        t->path.size = 0;
        json_write_path(&t->path, s, i);
        uint32_t column = text_table_find(&t->paths, buffer_str(&t->path));
        if (column == TEXT_NONE && t->paths.count < JSON_MAX_COLUMNS)
            column = text_table_append(&t->paths, arena_copy(&t->memory, buffer_str(&t->path)));
        if (column == TEXT_NONE)
            continue;
        while (t->cells.size <= column * sizeof(str))
            buffer_add(&t->cells, &STR(""), sizeof(str));
        memcpy(t->cells.data + column * sizeof(str), &s->cells[i], sizeof(str));
    }
}

static ts_status next_block(table_reader *t, ts_error *err)
{
    TRY(feed_take(&t->feed, &t->block, err));
    t->is_on_tail = !t->block.rows.size;
    if (t->is_on_tail)
        feed_take_tail(&t->feed, &t->block);
    scanner_start(&t->rows, t->feed.layout.dialect, buffer_str(&t->block.rows), t->block.line);
    return TS_OK;
}

static ts_status start(table_reader *t, const char *path, const table_options *options, ts_error *err)
{
    const stream_origin origin = {.path = g_str_equal(path, "-") ? NULL : t->name,
                                  .fd = STDIN_FILENO,
                                  .encoding = options->encoding,
                                  .encoding_hint = options->encoding_hint,
                                  .observer = options->observer};
    const source_input needed = {.name = options->needed};
    const layout_hints hints = {options->format, options->delimiter,  options->columns,
                                &needed,         needed.name != NULL, options->encoding_hint};
    TRY(feed_open(&t->feed, &origin, err));
    TRY(feed_detect(&t->feed, &hints, err));
    TRY(next_block(t, err));
    if (!is_json(t))
        return TS_OK;
    while (scanner_next(&t->rows))
        if (!t->rows.problem)
            spread_json(t);
    /* When the file goes on, the column may yet come. */
    if (needed.name && (!t->feed.is_drained || t->feed.ahead.size))
        text_table_add(&t->paths, arena_copy(&t->memory, str_of(needed.name)));
    scanner_start(&t->rows, t->feed.layout.dialect, buffer_str(&t->block.rows), t->block.line);
    return TS_OK;
}

static ts_status name_failure(const table_reader *t, ts_status status, ts_error *err)
{
    if (status != TS_OK && status != TS_ERR_STOPPED)
        error_prefix(err, "%s: ", t->name);
    return status;
}

ts_status table_open(const char *path, const table_options *options, table_reader **out, ts_error *err)
{
    table_reader *t = g_new0(table_reader, 1);
    t->name = g_strdup(g_str_equal(path, "-") ? "standard input" : path);
    const ts_status status = name_failure(t, start(t, path, options, err), err);
    if (status != TS_OK)
        g_clear_pointer(&t, table_close);
    *out = t;
    return status;
}

void table_close(table_reader *t)
{
    if (!t)
        return;
    feed_close(&t->feed);
    scanner_free(&t->rows);
    text_table_free(&t->paths);
    buffer_free(&t->block.rows);
    buffer_free(&t->path);
    buffer_free(&t->cells);
    arena_free(&t->memory);
    g_free(t->name);
    g_free(t);
}

input_format table_format(const table_reader *t)
{
    return t->feed.layout.dialect.format;
}

char table_delimiter(const table_reader *t)
{
    return t->feed.layout.dialect.delimiter;
}

const str *table_columns(const table_reader *t, size_t *count)
{
    *count = is_json(t) ? t->paths.count : t->feed.layout.name_count;
    return is_json(t) ? t->paths.texts : t->feed.layout.names;
}

ts_status table_find_column(const table_reader *t, const char *name, size_t *index, ts_error *err)
{
    size_t count = 0;
    const str *names = table_columns(t, &count);
    if (column_find(names, count, name, index, err) == TS_OK)
        return TS_OK;
    err->status = TS_ERR_CONFIG;
    return name_failure(t, TS_ERR_CONFIG, err);
}

static void describe_row(table_reader *t, table_row *row)
{
    const scanner *s = &t->rows;
    *row = (table_row){.line = s->line, .raw = s->raw, .problem = s->problem, .is_bad_text = s->is_bad_text};
    if (!row->problem && layout_check_width(&t->feed.layout, s, &t->problem) != TS_OK)
        row->problem = t->problem.message;
    if (row->problem)
        return;
    t->cells.size = 0;
    if (is_json(t))
        spread_json(t);
    else
        buffer_add(&t->cells, s->cells, s->count * sizeof(str));
    table_columns(t, &row->cell_count);
    while (t->cells.size < row->cell_count * sizeof(str))
        buffer_add(&t->cells, &STR(""), sizeof(str));
    row->cells = (const str *)(const void *)t->cells.data;
}

ts_status table_next(table_reader *t, table_row *row, ts_error *err)
{
    for (;;) {
        while (scanner_next(&t->rows))
            if (!layout_is_header(&t->feed.layout, &t->rows)) {
                describe_row(t, row);
                return TS_OK;
            }
        *row = (table_row){.is_end = t->is_on_tail};
        if (t->is_on_tail)
            return TS_OK;
        TRY(name_failure(t, next_block(t, err), err));
    }
}
