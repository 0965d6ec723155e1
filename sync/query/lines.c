#include "sync/query/lines.h"

enum { LINES_BYTES = 64 << 10 };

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
