#include "sync/cli/rows_output.h"

static ts_status read_format(const cli *c, row_format *format, ts_error *err)
{
    const char *name = cli_text(c, "format");
    if (name && c->json)
        return error_set(err, TS_ERR_CONFIG, "give --json or --format, not both");
    const char *path = cli_text(c, "output");
    output_format for_programs = OUTPUT_CSV;
    if (g_strcmp0(name, "table") == 0)
        *format = ROWS_AS_TABLE;
    else if (cli_output_format(c, &for_programs, err) != TS_OK)
        return !name ? err->status
                     : error_set(err, TS_ERR_CONFIG, "--format is table, csv or jsonl, not \"%s\"", name);
    else if (c->json || for_programs == OUTPUT_JSONL)
        *format = ROWS_AS_JSON_LINES;
    else if (name || path)
        *format = ROWS_AS_CSV;
    return TS_OK;
}

ts_status rows_output_open(const cli *c, row_format usual, rows_output *out, ts_error *err)
{
    TRY(read_format(c, &usual, err));
    const ts_status status = cli_output_open(cli_text(c, "output"), &out->file, err);
    if (status != TS_OK) {
        cli_output_close(&out->file);
        return status;
    }
    out->rows = (row_text){.format = usual, .write = out->file.sink.write, .context = out->file.sink.context};
    out->sink = row_text_sink(&out->rows);
    return TS_OK;
}

ts_status rows_output_end(rows_output *out, ts_status status, ts_error *err)
{
    status = row_text_end(&out->rows, status, err);
    if (status == TS_OK)
        status = out->file.sink.finish(out->file.sink.context, err);
    cli_output_close(&out->file);
    return status;
}
