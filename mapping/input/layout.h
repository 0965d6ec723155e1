/* Works out from the start of a file how it is written, what its columns are, and where its rows begin. */
#pragma once

#include "mapping/input/column_names.h"
#include "mapping/input/scan.h"

#define ENCODING_HINT                                                                                        \
    "if it is in another encoding, name that in the source's `encoding`, such as GBK or Windows-1252"

/* What the user has said. Zeroes leave it to detection. */
typedef struct {
    input_format format;
    char delimiter;
    const char *const *columns;
    const source_input *wanted; /* columns that the header should have, which tell it from a title */
    size_t wanted_count;
    const char *encoding_hint; /* for text that is not UTF-8, in place of advice to set `encoding` */
} layout_hints;

/* Owns its texts. Free it even after a failure. */
typedef struct {
    dialect dialect;
    str *names; /* trimmed, each ending in NUL; none for JSON Lines */
    size_t name_count;
    str header;             /* as written; empty if the file has none */
    size_t body_offset;     /* where the rows begin */
    uint64_t body_line;     /* and on which line */
    size_t rows_above;      /* lines above the body that are as full as rows */
    bool is_empty;          /* there is nothing but white space */
    bool is_header_unended; /* the file stops before the header's line end */
    arena memory;
} layout;

layout_hints layout_hints_of(const source_config *source);
/* `start` is the first bytes of the text, and `is_whole` says there are no more. Fails with TS_ERR_DATA. */
ts_status layout_detect(str start, bool is_whole, const layout_hints *hints, layout *out, ts_error *err);
void layout_free(layout *l);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(layout, layout_free)

/* Whether the row is the header again, as when files were joined. */
bool layout_is_header(const layout *l, const scanner *row);
/* Whether a row without a problem of its own has the cells that the columns need. */
ts_status layout_check_width(const layout *l, const scanner *row, ts_error *err);
