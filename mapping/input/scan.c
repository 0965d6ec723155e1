/* What all formats share: lines, blank rows, the limit on a row, and checking that bytes are text. */
#include "mapping/input/scan_formats.h"

static size_t whole_lines(dialect d, str text, bool is_last)
{
    (void)is_last;
    return (size_t)(after_last_line(text.data, text.data + text.size, d.newline, text.data) - text.data);
}

/* A new format is a name in input_format, a row here and its scanner. Configuration and detection follow. */
static const struct {
    const char *name;
    const char *(*scan_row)(scanner *s);
    size_t (*whole_rows)(dialect d, str text, bool is_last);
    const char *const *columns;
} FORMATS[FORMAT_COUNT] = {
    [FORMAT_CSV] = {"csv", csv_scan_row, csv_whole_rows, NULL},
    [FORMAT_JSONL] = {"jsonl", json_scan_row, whole_lines, NULL},
    [FORMAT_ACCESS_LOG] = {"access_log", access_scan_row, whole_lines, ACCESS_LOG_COLUMNS},
};

const char *format_name(input_format format)
{
    return FORMATS[format].name;
}

const char *const *format_columns(input_format format)
{
    return FORMATS[format].columns;
}

size_t scan_whole_rows(dialect d, str text, bool is_last)
{
    return text.size ? FORMATS[d.format].whole_rows(d, text, is_last) : 0;
}

/* UTF-8 with no NUL. Only the runs of bytes that are not ASCII go to the slower, full check. */
static bool is_text(const char *at, const char *end)
{
    for (lanes unusual = {0}; end - at >= 4 * LANES; at += 4 * LANES) {
        for (int i = 0; i < 4 * LANES; i += LANES)
            unusual |= lanes_load(at + i, at + i + LANES) <= 0;
        if (lanes_bits(unusual))
            break;
    }
    while (at < end) {
        const unsigned unusual = lanes_bits(lanes_load(at, end) <= 0);
        if (!unusual) {
            at += MIN(LANES, end - at);
            continue;
        }
        const char *run = at + __builtin_ctz(unusual);
        for (at = run; at < end && (signed char)*at <= 0;)
            at++;
        if (!g_utf8_validate_len(run, (size_t)(at - run), NULL))
            return false;
    }
    return true;
}

void scanner_start(scanner *s, dialect d, str rows, uint64_t first_line)
{
    s->dialect = d;
    s->at = rows.size ? rows.data : "";
    s->end = s->at + rows.size;
    s->is_all_text = is_text(s->at, s->end);
    s->line = first_line;
    s->line_count = 0;
    arena_reset(&s->decoded);
}

void scanner_grow(scanner *s)
{
    s->capacity = s->capacity * 2 + (size_t)4 * LANES;
    s->cells = g_renew(str, s->cells, s->capacity);
    s->nodes = g_renew(json_node, s->nodes, s->capacity);
}

/* A row of nothing but delimiters is blank too, and so is the end-of-file byte of old Windows tools. */
static bool is_blank(const scanner *s)
{
    if (s->dialect.format != FORMAT_CSV)
        return !str_trim(s->raw).size;
    for (size_t i = 0; i < s->count; i++)
        if (s->cells[i].size && ((uint8_t)*s->cells[i].data > ' ' || str_trim(s->cells[i]).size))
            return str_equal(s->raw, STR("\x1A"));
    return !s->problem;
}

bool scanner_next(scanner *s)
{
    while (s->at < s->end) {
        s->line += s->line_count;
        s->line_count = 1;
        s->count = 0;
        s->problem = NULL;
        const char *row_end = FORMATS[s->dialect.format].scan_row(s);
        s->raw = str_between(s->at, row_end - (row_end > s->at && row_end[-1] == '\r'));
        s->is_bad_text = !s->is_all_text && !is_text(s->at, row_end);
        s->at = row_end + (row_end < s->end);
        if (G_UNLIKELY(s->is_bad_text))
            s->problem = "it has bytes that are not UTF-8 text";
        else if (G_UNLIKELY(s->raw.size > ROW_MAX_BYTES))
            s->problem = "it is longer than 1 MiB";
        if (!is_blank(s))
            return true;
    }
    return false;
}

void scanner_free(scanner *s)
{
    g_free(s->cells);
    g_free(s->nodes);
    arena_free(&s->decoded);
    *s = (scanner){0};
}
