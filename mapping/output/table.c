#include "mapping/output/table.h"

#include <math.h>

#include "mapping/base/json_writer.h"
#include "mapping/output/terminal.h"

enum { BAR_WIDTH = 30, COLUMN_GAP = 2 };

typedef enum { CELL_TEXT, CELL_NUMBER, CELL_BAR } cell_kind;

typedef struct {
    cell_kind kind;
    size_t row, column;
    size_t start, size, width; /* its text, in the table's `texts` */
    double amount;
} table_cell;

typedef struct {
    size_t width;
    bool has_number;
} table_column;

struct table {
    GArray *cells, *columns;
    buffer texts;
    size_t row, column; /* of the next cell */
    double greatest_amount;
};

table *table_new(void)
{
    table *t = g_new0(table, 1);
    t->cells = g_array_new(FALSE, FALSE, sizeof(table_cell));
    t->columns = g_array_new(FALSE, TRUE, sizeof(table_column));
    return t;
}

void table_free(table *t)
{
    if (!t)
        return;
    g_array_unref(t->cells);
    g_array_unref(t->columns);
    buffer_free(&t->texts);
    g_free(t);
}

static void add_cell(table *t, cell_kind kind, str text, double amount)
{
    table_cell cell = {kind, t->row, t->column++, .start = t->texts.size, .amount = amount};
    terminal_write(&t->texts, text);
    cell.size = t->texts.size - cell.start;
    cell.width = terminal_width((str){buffer_text(&t->texts) + cell.start, cell.size});
    g_array_append_val(t->cells, cell);

    if (t->columns->len < t->column)
        g_array_set_size(t->columns, (guint)t->column);
    table_column *column = &g_array_index(t->columns, table_column, cell.column);
    column->width = MAX(column->width, kind == CELL_BAR ? BAR_WIDTH : cell.width);
    column->has_number |= kind == CELL_NUMBER;
}

void table_add_text(table *t, str text)
{
    add_cell(t, CELL_TEXT, text, 0);
}

void table_add_headings(table *t, const char *const *headings)
{
    for (; *headings; headings++)
        table_add_text(t, str_of(*headings));
    table_end_row(t);
}

void table_add_prose(table *t, const char *text)
{
    g_auto(buffer) line = {0};
    for (; *text; text++)
        if (!g_ascii_isspace(*text) || (text[1] && !g_ascii_isspace(text[1])))
            buffer_add_byte(&line, g_ascii_isspace(*text) ? ' ' : *text);
    table_add_text(t, buffer_str(&line));
}

void table_add_number(table *t, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_cell(t, CELL_NUMBER, str_of(text), 0);
}

void table_add_value(table *t, value v)
{
    g_auto(buffer) text = {0};
    if (v.kind == VALUE_STRING)
        buffer_add_str(&text, value_str(v));
    else if (v.kind != VALUE_MISSING)
        json_write_value(&text, v);
    add_cell(t, v.kind == VALUE_INTEGER || v.kind == VALUE_DOUBLE ? CELL_NUMBER : CELL_TEXT,
             buffer_str(&text), 0);
}

void table_add_bar(table *t, double amount)
{
    amount = isfinite(amount) && amount > 0 ? amount : 0;
    t->greatest_amount = MAX(t->greatest_amount, amount);
    add_cell(t, CELL_BAR, STR(""), amount);
}

void table_end_row(table *t)
{
    t->row++;
    t->column = 0;
}

static void repeat(buffer *out, const char *text, size_t times)
{
    while (times--)
        buffer_add_text(out, text);
}

/* Draws in eighths of a column, and at least one for any amount. Returns the columns taken. */
static size_t write_bar(buffer *out, double share)
{
    static const char *const PARTS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const size_t eighths = (size_t)MAX(1, lround(share * BAR_WIDTH * 8));
    repeat(out, "█", eighths / 8);
    buffer_add_text(out, PARTS[eighths % 8]);
    return (eighths + 7) / 8;
}

static void write_cell(const table *t, const table_cell *cell, buffer *out)
{
    const table_column column = g_array_index(t->columns, table_column, cell->column);
    const bool goes_right = cell->kind == CELL_NUMBER || (cell->row == 0 && column.has_number);
    size_t spare = column.width - cell->width;
    if (cell->amount > 0)
        spare -= write_bar(out, cell->amount / t->greatest_amount);
    repeat(out, " ", goes_right ? spare : 0);
    buffer_add(out, t->texts.data + cell->start, cell->size);
    repeat(out, " ", (goes_right ? 0 : spare) + COLUMN_GAP);
}

void table_write(const table *t, buffer *out)
{
    const table_cell *cells = (const table_cell *)(void *)t->cells->data;
    size_t next = 0;
    for (size_t row = 0; row < t->row + (t->column > 0); row++) {
        const size_t start = out->size;
        for (; next < t->cells->len && cells[next].row == row; next++)
            write_cell(t, &cells[next], out);
        while (out->size > start && out->data[out->size - 1] == ' ')
            out->size--;
        buffer_add_byte(out, '\n');
    }
}
