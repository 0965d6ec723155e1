/* Adds tags to someone's table. Rows wait in a batch, already written out up to their last own cell, while
 * the store is asked for all of the batch's users at once. */
#include "mapping/base/json_writer.h"
#include "mapping/model/alias.h"
#include "mapping/output/csv.h"
#include "sync/query/columns.h"
#include "sync/source/table.h"

enum { BATCH_ROWS = 4096, BATCH_BYTES = 16 << 20, REJECTS_NOTED = 20 };

typedef struct {
    store_view *view;
    const enrich_request *request;

    compiled owner;
    column_list columns;
    table_reader *table;
    size_t user_column, own_columns;

    /* The batch. Only rows that have a user are asked for. */
    arena memory;
    str *rows, *users;
    size_t *row_of_user;
    size_t row_count, user_count, rows_written, bytes;

    buffer scratch;
    line_writer out;
    enrich_totals *totals;
} enricher;

static void enricher_free(enricher *e)
{
    compiled_free(&e->owner);
    table_close(e->table);
    arena_free(&e->memory);
    buffer_free(&e->scratch);
    buffer_free(&e->out.pending);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(enricher, enricher_free)

/* Readers of the result would take one of two like-named columns, and perhaps the stale one. */
static ts_status check_new_columns(enricher *e, ts_error *err)
{
    size_t count = 0;
    const str *names = table_columns(e->table, &count);
    for (; e->own_columns < count; e->own_columns++)
        for (size_t i = 0; i < e->columns.count; i++)
            if (str_equal(names[e->own_columns], str_of(e->columns.items[i].name))) {
                error_describe(err, TS_ERR_CONFIG, "%s has a column %s already", e->request->path,
                               e->columns.items[i].name);
                error_hint(err, "leave it out of --tags, or rename the column");
                return TS_ERR_CONFIG;
            }
    return TS_OK;
}

static void copy_cells(buffer *out, const str *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i ? "," : "");
        csv_copy_cell(out, cells[i]);
    }
}

static void write_own_cells(enricher *e, const table_row *row, buffer *out)
{
    size_t count = 0;
    const str *names = table_columns(e->table, &count);
    if (e->out.format == OUTPUT_CSV) {
        copy_cells(out, row->cells, row->cell_count);
    } else if (table_format(e->table) == FORMAT_JSONL) {
        const char *open = memchr(row->raw.data, '{', row->raw.size);
        const char *close = memrchr(row->raw.data, '}', row->raw.size);
        buffer_add_str(out, str_trim((str){open, (size_t)(close - open)}));
    } else {
        for (size_t i = 0; i < row->cell_count; i++) {
            buffer_add_byte(out, i ? ',' : '{');
            json_write_string(out, names[i]);
            buffer_add_byte(out, ':');
            json_write_string(out, row->cells[i]);
        }
    }
}

static ts_status write_next_row(enricher *e, const value *values, ts_error *err)
{
    buffer *out = &e->out.pending;
    const str own = e->rows[e->rows_written++];
    buffer_add_str(out, own);
    const size_t comma = out->size;
    columns_write(out, e->out.format, &e->columns, values);
    if (e->out.format == OUTPUT_JSONL && own.size == 1 && out->size > comma)
        out->data[comma] = ' '; /* the row was {} */
    e->totals->rows++;
    e->totals->matched += values != NULL;
    return line_end(&e->out, err);
}

static ts_status write_rows_until(enricher *e, size_t end, ts_error *err)
{
    while (e->rows_written < end)
        TRY(write_next_row(e, NULL, err));
    return TS_OK;
}

static ts_status take_profile(void *context, size_t position, const profile *user, ts_error *err)
{
    enricher *e = context;

    TRY(write_rows_until(e, e->row_of_user[position], err));
    return write_next_row(e, user ? user->values : NULL, err);
}

static void start_batch(enricher *e)
{
    arena_reset(&e->memory);
    e->rows = ARENA_NEW(&e->memory, str, BATCH_ROWS);
    e->users = ARENA_NEW(&e->memory, str, BATCH_ROWS);
    e->row_of_user = ARENA_NEW(&e->memory, size_t, BATCH_ROWS);
    e->row_count = e->user_count = e->rows_written = e->bytes = 0;
}

static ts_status finish_batch(enricher *e, ts_error *err)
{
    const observer *o = e->view->workspace->observer;
    TRY(observer_check(o, err));
    if (e->user_count)
        if (e->owner.asked)
            store_view_ask(e->view, e->owner.asked);
    const ts_status status =
        store_view_get(e->view, VIEW_AS_IT_IS, e->users, e->user_count, take_profile, e, err);
    if (e->owner.asked)
        store_view_ask(e->view, NULL);
    TRY(status);
    TRY(write_rows_until(e, e->row_count, err));
    observer_progress(o, "adding tags", e->totals->rows, 0);
    start_batch(e);
    return TS_OK;
}

static void reject(enricher *e, const table_row *row, const char *outcome, const char *why)
{
    if (e->totals->rejected++ < REJECTS_NOTED)
        observer_note(e->view->workspace->observer, "%s:%" G_GUINT64_FORMAT ": %s: %s", e->request->path,
                      row->line, outcome, why);
}

static ts_status take_row(enricher *e, const table_row *row, ts_error *err)
{
    if (row->problem) {
        reject(e, row, "the row is left out", row->problem);
        return TS_OK;
    }
    if (row->cell_count > e->own_columns && e->out.format == OUTPUT_CSV) {
        error_describe(err, TS_ERR_DATA,
                       "%s:%" G_GUINT64_FORMAT ": a new field appears too late for the CSV header",
                       e->request->path, row->line);
        error_hint(err, "use --format jsonl");
        return TS_ERR_DATA;
    }
    TRY(check_new_columns(e, err));
    str user;
    if (id_from_cell(row->cells[e->user_column], table_format(e->table), &user, err) != TS_OK ||
        (e->request->alias && user.size &&
         alias_name_of_typed(e->request->alias, user, &e->memory, &user, err) != TS_OK)) {
        reject(e, row, "the row gets no tags", err->message);
    } else if (user.size) {
        e->row_of_user[e->user_count] = e->row_count;
        e->users[e->user_count++] = arena_copy(&e->memory, user);
    }
    e->scratch.size = 0;
    write_own_cells(e, row, &e->scratch);
    e->rows[e->row_count++] = arena_copy(&e->memory, buffer_str(&e->scratch));
    e->bytes += e->scratch.size;
    return e->row_count == BATCH_ROWS || e->bytes > BATCH_BYTES ? finish_batch(e, err) : TS_OK;
}

static ts_status open_table(enricher *e, ts_error *err)
{
    const enrich_request *r = e->request;
    const table_options options = {.encoding = r->encoding,
                                   .encoding_hint =
                                       "name its encoding with --encoding, such as GBK or Windows-1252",
                                   .columns = r->columns,
                                   .needed = r->on,
                                   .observer = e->view->workspace->observer};
    size_t count = 0;
    TRY(table_open(r->path, &options, &e->table, err));
    TRY(table_find_column(e->table, r->on, &e->user_column, err));
    TRY(check_new_columns(e, err));
    const output_format as_input = table_format(e->table) == FORMAT_JSONL ? OUTPUT_JSONL : OUTPUT_CSV;
    e->out.format = r->format == OUTPUT_AUTOMATIC ? as_input : r->format;
    if (e->out.format == OUTPUT_JSONL)
        return TS_OK;
    const str *names = table_columns(e->table, &count);
    copy_cells(&e->out.pending, names, count);
    columns_write_names(&e->out.pending, &e->columns);
    return line_end(&e->out, err);
}

ts_status audience_enrich(store_view *v, const enrich_request *request, const output_sink *sink,
                          enrich_totals *totals, ts_error *err)
{
    *totals = (enrich_totals){0};
    g_auto(enricher) e = {.view = v, .request = request, .out.sink = sink, .totals = totals};
    TRY(columns_parse(v, request->tags ? request->tags : "*", &e.owner, &e.columns, err));
    TRY(open_table(&e, err));
    start_batch(&e);
    for (;;) {
        table_row row;
        TRY(table_next(e.table, &row, err));
        if (row.is_end)
            break;
        TRY(take_row(&e, &row, err));
    }
    TRY(finish_batch(&e, err));
    return lines_finish(&e.out, err);
}
