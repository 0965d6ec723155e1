/* Delimited text, as RFC 4180 has it. A quote opens a cell only at the cell's start, and only if its closing
 * quote ends the cell. Any other is an ordinary byte, so that a stray one costs its own row and no more.
 * Cutting blocks and scanning rows both decide this through find_closing_quote, and so agree. */
#include "mapping/input/scan_formats.h"

enum { STRIDE = 4 * LANES };

typedef struct {
    enum { QUOTE_CLOSED, QUOTE_STRAY, QUOTE_STILL_OPEN } state;
    const char *close, *cell_end;
    size_t line_ends;
    bool has_doubled_quotes;
} quoted_cell;

static bool is_padding(dialect d, char byte)
{
    return (byte == ' ' || byte == '\r') && byte != d.delimiter && byte != d.newline;
}

static inline quoted_cell find_closing_quote(dialect d, const char *open, const char *end)
{
    const bool is_bounded = end - open > ROW_MAX_BYTES;
    const char *limit = is_bounded ? open + ROW_MAX_BYTES : end;
    quoted_cell q = {.state = is_bounded ? QUOTE_STRAY : QUOTE_STILL_OPEN};
    for (const char *at = open + 1; at < limit && (at = find_either(at, limit, '"', d.newline)) < limit;
         at++) {
        if (*at == d.newline) {
            q.line_ends++;
        } else if (at + 1 < end && at[1] == '"') {
            q.has_doubled_quotes = true;
            at++;
        } else {
            for (q.close = at++; at < end && is_padding(d, *at);)
                at++;
            q.cell_end = at;
            q.state = at == end || *at == d.delimiter || *at == d.newline ? QUOTE_CLOSED : QUOTE_STRAY;
            break;
        }
    }
    return q;
}

static bool starts_cell(dialect d, const char *text, const char *quote)
{
    while (quote > text && is_padding(d, quote[-1]))
        quote--;
    return quote == text || quote[-1] == d.delimiter || quote[-1] == d.newline;
}

/* Tells a stray quote from a cell that is still being written. */
static bool has_rows_below(dialect d, const char *at, const char *end)
{
    for (at = find_either(at, end, d.newline, d.newline); at < end;) {
        const char *line = at + 1;
        at = find_either(line, end, d.newline, d.newline);
        if (at > line && count_byte(str_between(line, at), d.delimiter) + 1 >= d.least_cells)
            return true;
    }
    return false;
}

/* One bit for each of the STRIDE bytes at `at` that is `a` or `b`. */
static inline uint64_t find_all(const char *at, char a, char b)
{
    uint64_t bits = 0;
    for (int i = 0; i < STRIDE; i += LANES) {
        const lanes bytes = lanes_load(at + i, at + i + LANES);
        bits |= (uint64_t)lanes_bits((bytes == (signed char)a) | (bytes == (signed char)b)) << i;
    }
    return bits;
}

/* Each bit becomes the parity of those up to it, which for quotes is whether that byte is inside a pair. */
static inline uint64_t running_parity(uint64_t bits)
{
    for (int shift = 1; shift < STRIDE; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* The start of the first row that has more than tidy quoted cells on one line, or of one near the end.
 * Cutting is the one step that threads cannot share, and this spares it a visit to each quote. */
static const char *skip_simple_rows(dialect d, const char *at, const char *end)
{
    const char *row = at;
    for (uint64_t was_inside = 0, may_open = 1; end - at >= STRIDE + 2; at += STRIDE) {
        const uint64_t quotes = find_all(at, '"', '"'), newlines = find_all(at, d.newline, d.newline);
        const uint64_t bounds = quotes | newlines | find_all(at, d.delimiter, d.delimiter);
        const uint64_t inside = running_parity(quotes) ^ was_inside;
        const uint64_t may_close = find_all(at + 1, d.delimiter, '"') |
                                   find_all(at + 1, d.newline, d.newline) |
                                   (find_all(at + 1, '\r', '\r') & find_all(at + 2, d.newline, d.newline));
        if ((newlines & inside) | (quotes & inside & ~(bounds << 1 | may_open)) |
            (quotes & ~inside & ~may_close))
            break;
        row = newlines ? at + STRIDE - __builtin_clzll(newlines) : row;
        was_inside = 0 - (inside >> (STRIDE - 1));
        may_open = bounds >> (STRIDE - 1);
    }
    return row;
}

size_t csv_whole_rows(dialect d, str text, bool is_last)
{
    const char *end = text.data + text.size, *cut = text.data;
    const char *unquoted = text.data; /* from here to `at`, every line end ends a row */
    const char *at = d.delimiter == HIVE_DELIMITER ? NULL : memchr(text.data, '"', text.size);
    if (at)
        at = find_either(skip_simple_rows(d, text.data, end), end, '"', '"');
    for (; at && at < end; at = find_either(at + 1, end, '"', '"')) {
        if (!starts_cell(d, text.data, at))
            continue;
        const quoted_cell q = find_closing_quote(d, at, end);
        if (q.state == QUOTE_STILL_OPEN && !(is_last && has_rows_below(d, at, end)))
            return (size_t)(after_last_line(unquoted, at, d.newline, cut) - text.data);
        if (q.state != QUOTE_CLOSED)
            continue;
        if (q.line_ends) {
            cut = after_last_line(unquoted, at, d.newline, cut);
            unquoted = q.close;
        }
        at = q.close;
    }
    return (size_t)(after_last_line(unquoted, end, d.newline, cut) - text.data);
}

static str undouble_quotes(arena *memory, str quoted)
{
    char *text = arena_alloc(memory, quoted.size);
    size_t size = 0;
    for (size_t i = 0; i < quoted.size; i += 1 + (quoted.data[i] == '"'))
        text[size++] = quoted.data[i];
    return (str){text, size};
}

static str tidy(const scanner *s, str text)
{
    if (s->trims)
        text = str_trim(text);
    return str_equal(text, STR("\\N")) ? STR("") : text;
}

static inline str unquoted_cell(const scanner *s, const char *start, const char *end, bool ends_row)
{
    end -= ends_row && end > start && end[-1] == '\r';
    const bool is_tidy = start == end || ((uint8_t)*start > ' ' && (uint8_t)end[-1] > ' ' && *start != '\\');
    return G_LIKELY(is_tidy) ? str_between(start, end) : tidy(s, str_between(start, end));
}

/* Returns the cell's end. */
static const char *scan_cell(scanner *s, const char *start, str *text)
{
    const dialect d = s->dialect;
    const char *open = start;
    while (open < s->end && is_padding(d, *open))
        open++;
    if (open < s->end && *open == '"' && d.delimiter != HIVE_DELIMITER) {
        const quoted_cell q = find_closing_quote(d, open, s->end);
        if (q.state == QUOTE_CLOSED) {
            *text = str_between(open + 1, q.close);
            if (q.has_doubled_quotes)
                *text = undouble_quotes(&s->decoded, *text);
            s->line_count += q.line_ends;
            return q.cell_end;
        }
        if (d.delimiter != '\t') /* most programs that write tabs quote nothing */
            s->problem = "a quote opens a cell and does not close it (a quote inside is written \"\")";
    }
    const char *end = find_either(start, s->end, d.delimiter, d.newline);
    *text = unquoted_cell(s, start, end, end == s->end || *end == d.newline);
    return end;
}

static const char *scan_cell_by_cell(scanner *s, const char *at)
{
    for (;; at++) {
        str text;
        at = scan_cell(s, at, &text);
        scanner_reserve(s, 1);
        if (s->count < ROW_MAX_CELLS)
            s->cells[s->count++] = text;
        else
            s->problem = TOO_MANY_CELLS;
        if (at == s->end || *at != s->dialect.delimiter)
            return at;
    }
}

/* A bit for each byte of a stride. */
typedef struct {
    uint64_t delimiters, stops; /* a line end or a quote stops the quick scan */
    uint64_t untidy;            /* those that make a cell need tidying if they are at its edge */
} stride_bits;

static inline stride_bits classify(dialect d, const char *at)
{
    typedef unsigned char unsigned_lanes __attribute__((vector_size(LANES)));
    stride_bits bits = {0};
    for (int i = 0; i < STRIDE; i += LANES) {
        const lanes bytes = lanes_load(at + i, at + i + LANES);
        bits.delimiters |= (uint64_t)lanes_bits(bytes == (signed char)d.delimiter) << i;
        bits.stops |= (uint64_t)lanes_bits((bytes == (signed char)d.newline) | (bytes == '"')) << i;
        bits.untidy |= (uint64_t)lanes_bits(((unsigned_lanes)bytes <= ' ') | (bytes == '\\')) << i;
    }
    return bits;
}

/* Until it meets a quote, takes all the delimiters of a stride at once. Which cells are empty cannot be
 * predicted, so nothing here branches on a cell. */
const char *csv_scan_row(scanner *s)
{
    const dialect d = s->dialect;
    const char *start = s->at, *stop = NULL;
    bool is_untidy = false;
    for (const char *at = start; !stop && s->end - at >= STRIDE && s->count < ROW_MAX_CELLS - STRIDE;
         at += STRIDE) {
        const stride_bits bits = classify(d, at);
        const uint64_t stops = bits.stops, before_stop = (stops - 1) & ~stops;
        scanner_reserve(s, STRIDE);
        str *next = s->cells + s->count;
        uint64_t marks = bits.delimiters & before_stop;
        const uint64_t edges = marks << 1 | marks >> 1 | 1 | UINT64_C(1) << (STRIDE - 1);
        is_untidy |= (bits.untidy & edges & ~marks & before_stop) != 0;
        for (; marks; marks &= marks - 1) {
            const char *mark = at + __builtin_ctzll(marks);
            *next++ = str_between(start, mark);
            start = mark + 1;
        }
        s->count = (size_t)(next - s->cells);
        stop = stops ? at + __builtin_ctzll(stops) : NULL;
    }
    for (size_t i = 0; is_untidy && i < s->count; i++)
        s->cells[i] = tidy(s, s->cells[i]);
    if (!stop || *stop == '"')
        return scan_cell_by_cell(s, start);
    s->cells[s->count++] = unquoted_cell(s, start, stop, true);
    return stop;
}
