/* Lines of CSV or JSON on their way to a sink. */
#pragma once

#include "sync/query/export.h"

typedef struct {
    const output_sink *sink;
    output_format format;
    buffer pending;
} line_writer;

/* Ends the line in `pending`, closing its object in JSON, and passes the lines on when there are enough. */
ts_status line_end(line_writer *w, ts_error *err);
/* Passes on the rest, and tells the sink that it is all. */
ts_status lines_finish(line_writer *w, ts_error *err);
