#include "mapping/output/row_text.h"

#include "mapping/base/json_writer.h"
#include "mapping/output/csv.h"

enum {
    PIECE_BYTES = 32 << 10,
    TABLE_ROWS = 20000, /* a table must be held whole to be aligned, so a longer one starts anew */
};

/* Retention's figures, counted back from the end of a row. */
enum { BACK_TO_UNFINISHED = 1, BACK_TO_RATE = 2, BACK_TO_SIZE = 4, BACK_TO_PERIOD = 5 };

static void start_table(row_text *out)
{
    out->table = table_new();
    for (size_t i = 0; i < out->column_count; i++)
        table_add_text(out->table, str_of(out->columns[i].name));
    table_end_row(out->table);
}

static void end_table(row_text *out)
{
    table_write(out->table, &out->text);
    g_clear_pointer(&out->table, table_free);
}

static ts_status begin(void *context, const row_column *columns, size_t count, ts_error *err G_GNUC_UNUSED)
{
    row_text *out = context;
    out->column_count = count;
    out->columns = ARENA_NEW(&out->memory, row_column, count);
    for (size_t i = 0; i < count; i++) {
        out->columns[i] =
            (row_column){arena_copy(&out->memory, str_of(columns[i].name)).data, columns[i].role};
        if (out->format == ROWS_AS_CSV) {
            csv_write_text(&out->text, str_of(columns[i].name));
            buffer_add_byte(&out->text, i + 1 < count ? ',' : '\n');
        }
    }
    if (out->format == ROWS_AS_TABLE && columns[count - 1].role == ROLE_UNFINISHED)
        out->triangle = g_array_new(FALSE, FALSE, sizeof(value));
    else if (out->format == ROWS_AS_TABLE)
        start_table(out);
    return TS_OK;
}

/* The result may point into `spelled`. */
static value spell_route(const row_column *column, value v, buffer *spelled)
{
    if (column->role != ROLE_ROUTE)
        return v;
    for (size_t i = 0; i < v.size; i++) {
        buffer_add_text(spelled, i ? " > " : "");
        if (v.members[i].kind == VALUE_STRING)
            buffer_add_str(spelled, value_str(v.members[i]));
        else
            json_write_value(spelled, v.members[i]);
    }
    return value_string(buffer_str(spelled));
}

static void add_csv_row(row_text *out, const value *cells)
{
    g_auto(buffer) route = {0};
    for (size_t i = 0; i < out->column_count; i++) {
        csv_write_value(&out->text, spell_route(&out->columns[i], cells[i], &route));
        buffer_add_byte(&out->text, i + 1 < out->column_count ? ',' : '\n');
    }
}

static void add_json_row(row_text *out, const value *cells)
{
    for (size_t i = 0; i < out->column_count; i++) {
        buffer_add_byte(&out->text, i ? ',' : '{');
        json_write_string(&out->text, str_of(out->columns[i].name));
        buffer_add_byte(&out->text, ':');
        json_write_value(&out->text, cells[i]);
    }
    buffer_add_text(&out->text, "}\n");
}

static void add_table_row(row_text *out, const value *cells)
{
    if (out->row_count && out->row_count % TABLE_ROWS == 0) {
        end_table(out);
        buffer_add_byte(&out->text, '\n');
        start_table(out);
    }
    g_auto(buffer) route = {0};
    double amount = 0;
    for (size_t i = 0; i < out->column_count; i++) {
        const bool is_number = cells[i].kind == VALUE_INTEGER || cells[i].kind == VALUE_DOUBLE;
        if (is_number && out->columns[i].role == ROLE_SHARE)
            table_add_number(out->table, "%.1f%%", 100 * value_real(cells[i]));
        else
            table_add_value(out->table, spell_route(&out->columns[i], cells[i], &route));
        if (is_number && out->columns[i].role == ROLE_AMOUNT)
            amount = value_real(cells[i]);
    }
    if (amount > 0)
        table_add_bar(out->table, amount);
    table_end_row(out->table);
}

static void keep_triangle_row(row_text *out, const value *cells)
{
    for (size_t i = 0; i < out->column_count; i++) {
        const value kept = cells[i].kind == VALUE_STRING
                               ? value_string(arena_copy(&out->memory, value_str(cells[i])))
                               : cells[i];
        g_array_append_val(out->triangle, kept);
    }
}

/* A line for each cohort, and a column for each period. */
static void write_triangle(row_text *out)
{
    const size_t width = out->column_count, name_count = width - BACK_TO_PERIOD;
    const value *cells = (const value *)(void *)out->triangle->data;
    int64_t last_period = -1;
    for (size_t end = width; end <= out->triangle->len; end += width)
        last_period = MAX(last_period, cells[end - BACK_TO_PERIOD].integer);
    out->table = table_new();
    for (size_t i = 0; i < name_count; i++)
        table_add_text(out->table, str_of(out->columns[i].name));
    table_add_text(out->table, STR("users"));
    for (int64_t period = 0; period <= last_period; period++)
        table_add_number(out->table, "%" G_GINT64_FORMAT " ", period);

    bool has_unfinished = false;
    for (size_t end = width; end <= out->triangle->len; end += width) {
        if (cells[end - BACK_TO_PERIOD].integer == 0) {
            table_end_row(out->table);
            for (size_t i = 0; i < name_count; i++)
                table_add_value(out->table, cells[end - width + i]);
            table_add_value(out->table, cells[end - BACK_TO_SIZE]);
        }
        const bool is_unfinished = cells[end - BACK_TO_UNFINISHED].integer;
        table_add_number(out->table, "%.1f%%%c", 100 * cells[end - BACK_TO_RATE].real,
                         is_unfinished ? '*' : ' ');
        has_unfinished |= is_unfinished;
    }
    end_table(out);
    if (has_unfinished)
        buffer_add_text(&out->text, "* the period is not over\n");
}

static ts_status flush(row_text *out, ts_error *err)
{
    const str lines = buffer_str(&out->text);
    out->text.size = 0;
    return lines.size ? out->write(out->context, lines, err) : TS_OK;
}

static ts_status add_row(void *context, const value *cells, ts_error *err)
{
    row_text *out = context;
    if (out->format == ROWS_AS_CSV)
        add_csv_row(out, cells);
    else if (out->format == ROWS_AS_JSON_LINES)
        add_json_row(out, cells);
    else if (out->triangle)
        keep_triangle_row(out, cells);
    else
        add_table_row(out, cells);
    out->row_count++;
    return out->text.size < PIECE_BYTES ? TS_OK : flush(out, err);
}

row_sink row_text_sink(row_text *out)
{
    return (row_sink){begin, add_row, out};
}

ts_status row_text_end(row_text *out, ts_status status, ts_error *err)
{
    if (out->triangle) {
        write_triangle(out);
        g_array_unref(out->triangle);
    } else if (out->table) {
        end_table(out);
    }
    buffer_add_str(&out->text, buffer_str(&out->closing));
    buffer_free(&out->closing);
    if (status == TS_OK)
        status = flush(out, err);
    buffer_free(&out->text);
    arena_free(&out->memory);
    return status;
}
