/* The header is the line, among the first few, that has the most wanted columns under some delimiter. When no
 * columns are wanted or none is found, the shape of the rows decides. */
#include "mapping/input/layout.h"

#include "mapping/base/take.h"
#include "mapping/input/byte_scan.h"

enum { SAMPLE_ROWS = 50 };

static const char DELIMITERS[] = {',', '\t', ';', '|', HIVE_DELIMITER, '\0'};

typedef struct {
    str text;
    dialect dialect;
    const layout_hints *hints;
    scanner rows;
} sample;

/* Where the header is, under one delimiter. The greatest score wins. */
typedef struct {
    char delimiter;
    uint64_t line;
    size_t score;
} candidate;

layout_hints layout_hints_of(const source_config *source)
{
    return (layout_hints){source->format, source->delimiter,   source->columns,
                          source->inputs, source->input_count, NULL};
}

static void restart(sample *s, char delimiter)
{
    s->dialect.delimiter = delimiter;
    scanner_start(&s->rows, s->dialect, s->text, 1);
}

static bool row_has(const scanner *row, str name)
{
    for (size_t i = 0; i < row->count; i++)
        if (column_names_match(str_trim(row->cells[i]), name))
            return true;
    return false;
}

static size_t filled_cells(const scanner *row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++)
        filled += row->cells[i].size > 0;
    return filled;
}

/* The cells up to the last that is not empty. */
static size_t used_width(const str *cells, size_t count)
{
    while (count && !str_trim(cells[count - 1]).size)
        count--;
    return count;
}

static size_t wanted_columns(const layout_hints *hints)
{
    size_t count = 0;
    for (size_t i = 0; i < hints->wanted_count; i++)
        count += !hints->wanted[i].is_file;
    return count;
}

/* Two points for each wanted column, and one for having a delimiter at all. */
static candidate by_names(sample *s)
{
    const size_t perfect = wanted_columns(s->hints) * 2 + 1;
    candidate best = {0};
    for (int row = 0; row < SAMPLE_ROWS && best.score < perfect && scanner_next(&s->rows); row++) {
        size_t found = 0;
        for (size_t i = 0; i < s->hints->wanted_count; i++)
            found += !s->hints->wanted[i].is_file && row_has(&s->rows, str_of(s->hints->wanted[i].name));
        const size_t score = found ? found * 2 + (s->rows.count > 1) : 0;
        if (score > best.score)
            best = (candidate){.line = s->rows.line, .score = score};
    }
    return best;
}

static candidate by_given_columns(sample *s)
{
    const size_t width = g_strv_length((char **)s->hints->columns);
    candidate result = {0};
    for (int row = 0; row < SAMPLE_ROWS && scanner_next(&s->rows); row++)
        result.score += (s->rows.count > 1) + (size_t)(s->rows.count == width) * SAMPLE_ROWS;
    return result;
}

/* The right delimiter gives many rows one width. A title is narrower than they are, or mostly empty. */
static candidate by_shape(sample *s)
{
    struct {
        size_t count, used, filled;
        uint64_t line;
    } rows[SAMPLE_ROWS];
    size_t row_count = 0, commonest = 0, votes = 0, used = 0;
    for (const scanner *r = &s->rows; row_count < SAMPLE_ROWS && scanner_next(&s->rows); row_count++) {
        rows[row_count].count = r->count;
        rows[row_count].used = used_width(r->cells, r->count);
        rows[row_count].filled = filled_cells(r);
        rows[row_count].line = r->line;
        size_t same = 0;
        for (size_t i = 0; i <= row_count; i++)
            same += rows[i].count == r->count;
        if (r->count > 1 && same >= votes) {
            votes = same;
            commonest = r->count;
        }
    }
    for (size_t i = 0; i < row_count; i++)
        used = MAX(used, rows[i].count == commonest ? rows[i].used : 0);
    for (size_t i = 0; i < row_count && (votes > 1 || row_count <= 2); i++)
        if (rows[i].count >= used && rows[i].filled * 2 > used)
            return (candidate){.line = rows[i].line, .score = votes * ROW_MAX_BYTES + commonest};
    return (candidate){0};
}

static candidate best_delimiter(sample *s, candidate (*judge)(sample *s), size_t enough)
{
    const char given[] = {s->hints->delimiter, '\0'};
    const char *choices = *given ? given : DELIMITERS;
    candidate best = {.delimiter = *choices};
    for (; *choices && best.score < enough; choices++) {
        restart(s, *choices);
        const candidate c = judge(s);
        if (c.score > best.score)
            best = (candidate){*choices, c.line, c.score};
    }
    return best;
}

static void set_given_names(layout *l, const char *const *names)
{
    l->name_count = g_strv_length((char **)names);
    l->names = ARENA_NEW(&l->memory, str, l->name_count);
    for (size_t i = 0; i < l->name_count; i++)
        l->names[i] = arena_copy(&l->memory, str_trim(str_of(names[i])));
}

static ts_status take_header(layout *l, const sample *s, ts_error *err)
{
    const scanner *row = &s->rows;
    l->is_header_unended = row->at == row->end && row->end[-1] != s->dialect.newline;
    if (row->problem) {
        error_describe(err, TS_ERR_DATA, "the header cannot be read: %s", row->problem);
        if (row->is_bad_text)
            error_hint(err, "%s", s->hints->encoding_hint ? s->hints->encoding_hint : ENCODING_HINT);
        return TS_ERR_DATA;
    }
    l->name_count = row->count;
    l->names = ARENA_NEW(&l->memory, str, row->count);
    for (size_t i = 0; i < row->count; i++)
        l->names[i] = arena_copy(&l->memory, str_trim(row->cells[i]));
    l->header = arena_copy(&l->memory, row->raw);
    l->body_offset += (size_t)(row->at - s->text.data);
    l->body_line = row->line + row->line_count;
    return TS_OK;
}

/* A file that has the given columns as a header after all may have them in any order. */
static ts_status read_given_columns(layout *l, sample *s, ts_error *err)
{
    set_given_names(l, s->hints->columns);
    restart(s, best_delimiter(s, by_given_columns, SIZE_MAX).delimiter);
    bool is_header = scanner_next(&s->rows);
    for (size_t i = 0; i < l->name_count && is_header; i++)
        is_header = !l->names[i].size || row_has(&s->rows, l->names[i]);
    return is_header ? take_header(l, s, err) : TS_OK;
}

static bool has_figure(const scanner *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (count_digits(row->cells[i]))
            return true;
    return false;
}

/* Sorting a file, or restarting a log, leaves rows above the header. The body then starts with the first of
 * them, and the header counts as repeated. A line of two cells may as well be a title and its date. */
static void take_rows_above(layout *l, sample *s, uint64_t header_line, size_t text_offset)
{
    const scanner *row = &s->rows;
    for (restart(s, s->dialect.delimiter); scanner_next(&s->rows) && row->line < header_line;) {
        const bool is_full = row->count == l->name_count && filled_cells(row) * 2 > row->count;
        if (is_full && filled_cells(row) > 2 && has_figure(row)) {
            l->body_offset = text_offset + (size_t)(row->raw.data - s->text.data);
            l->body_line = row->line;
            return;
        }
        l->rows_above += filled_cells(row) >= MAX(l->name_count, 2);
    }
}

static ts_status read_header(layout *l, sample *s, ts_error *err)
{
    candidate best = best_delimiter(s, by_names, wanted_columns(s->hints) * 2 + 1);
    const bool is_named = best.score > 0;
    if (!is_named)
        best = best_delimiter(s, by_shape, SIZE_MAX);
    restart(s, best.delimiter);
    while (!(l->is_empty = !scanner_next(&s->rows)) && s->rows.line < best.line)
        continue;
    if (l->is_empty)
        return TS_OK;
    const size_t text_offset = l->body_offset;
    TRY(take_header(l, s, err));
    if (is_named)
        take_rows_above(l, s, best.line, text_offset);
    return TS_OK;
}

/* A log that was truncated in mid-line starts with the rest of it, so the second line counts too. */
static bool starts_as(sample *s, input_format format)
{
    s->dialect.format = format;
    restart(s, 0);
    for (int row = 0; row < 2 && scanner_next(&s->rows); row++)
        if (!s->rows.problem)
            return true;
    return false;
}

static input_format detect_format(sample *s)
{
    if (s->hints->format != FORMAT_DETECT)
        return s->hints->format;
    if (*str_trim(s->text).data == '{') /* even if it is broken */
        return FORMAT_JSONL;
    for (input_format format = FORMAT_CSV + 1; format < FORMAT_COUNT; format++)
        if (starts_as(s, format))
            return format;
    return FORMAT_CSV;
}

static ts_status refuse_other_kinds(str text, const char *encoding_hint, ts_error *err)
{
    static const char TWICE[] = "it is compressed twice", UNPACK_ONCE[] = "unpack it once";
    const char *to_utf16 = encoding_hint ? encoding_hint : "set the source's `encoding` to UTF-16";
    const struct {
        const char *start, *problem, *hint;
    } KINDS[] = {
        {"\xFF\xFE", "it is in UTF-16", to_utf16},
        {"\xFE\xFF", "it is in UTF-16", to_utf16},
        {"PAR1\x15", "it is a Parquet file", "read it through a `command`, such as DuckDB"},
        {"\xD0\xCF\x11\xE0", "it is a spreadsheet", "save it as CSV"},
        {"\x1F\x8B", TWICE, UNPACK_ONCE},
        {"\x28\xB5\x2F\xFD", TWICE, UNPACK_ONCE},
        {"\3757zXZ", TWICE, UNPACK_ONCE},
        {"BZh91AY&SY", TWICE, UNPACK_ONCE},
        {"PK\x03\x04", TWICE, UNPACK_ONCE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (take(&text, str_of(KINDS[i].start))) {
            error_describe(err, TS_ERR_DATA, "%s", KINDS[i].problem);
            error_hint(err, "%s", KINDS[i].hint);
            return TS_ERR_DATA;
        }
    str rest = str_trim(text);
    const bool is_array = take(&rest, STR("[")) && (rest = str_trim(rest), take(&rest, STR("{")));
    if (!is_array && !take(&rest, STR("{\n")) && !take(&rest, STR("{\r")))
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "it is JSON, but not one object a line");
    error_hint(err, "convert it with jq -c '%s'", is_array ? ".[]" : ".");
    return TS_ERR_DATA;
}

static char detect_newline(str text)
{
    const char *end = text.data + text.size, *first = find_either(text.data, end, '\n', '\r');
    const bool is_lone_return = end - first >= 2 && *first == '\r' && first[1] != '\n' && first[1] != '\r';
    return is_lone_return ? '\r' : '\n';
}

ts_status layout_detect(str start, bool is_whole, const layout_hints *hints, layout *out, ts_error *err)
{
    *out = (layout){.dialect = {.format = FORMAT_CSV, .delimiter = ',', .newline = '\n'}, .body_line = 1};
    sample s = {.text = start, .hints = hints, .rows.trims = true};
    out->body_offset = take(&s.text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.size : 0;
    if (!str_trim(s.text).size) {
        out->is_empty = true;
        return is_whole ? TS_OK : error_set(err, TS_ERR_DATA, "it starts with a great deal of white space");
    }
    TRY(refuse_other_kinds(s.text, hints->encoding_hint, err));
    s.dialect.newline = detect_newline(s.text);
    s.dialect.format = detect_format(&s);
    ts_status status = TS_OK;
    if (format_columns(s.dialect.format))
        set_given_names(out, format_columns(s.dialect.format));
    else if (s.dialect.format == FORMAT_CSV)
        status = hints->columns ? read_given_columns(out, &s, err) : read_header(out, &s, err);
    scanner_free(&s.rows);
    out->dialect = s.dialect;
    out->dialect.least_cells = used_width(out->names, out->name_count);
    if (!is_whole && (out->is_header_unended || out->is_empty)) {
        out->is_header_unended = false;
        return error_set(err, TS_ERR_DATA, "it has no header line in its first %zu KiB", start.size / 1024);
    }
    return status;
}

void layout_free(layout *l)
{
    arena_free(&l->memory);
}

bool layout_is_header(const layout *l, const scanner *row)
{
    str raw = row->raw;
    take(&raw, BYTE_ORDER_MARK);
    return raw.size == l->header.size && raw.size && *raw.data == *l->header.data &&
           str_equal(raw, l->header);
}

ts_status layout_check_width(const layout *l, const scanner *row, ts_error *err)
{
    if (l->dialect.format == FORMAT_JSONL ||
        (row->count >= l->dialect.least_cells && used_width(row->cells, row->count) <= l->name_count))
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "it has %zu cell%s for %zu columns", row->count,
                   row->count == 1 ? "" : "s", l->name_count);
    if (row->line_count > 1)
        error_hint(err, "a quote carries it over %" G_GUINT64_FORMAT " lines", row->line_count);
    return TS_ERR_DATA;
}
