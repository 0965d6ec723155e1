#include "mapping/input/stray_quotes.h"

#include "mapping/base/take.h"
#include "mapping/input/byte_scan.h"
#include "mapping/model/user_id.h"

const char HIDES_ROWS[] = "two stray quotes join several rows into this one; remove them";

bool scan_hidden_row(scanner *line, dialect d, str *rest)
{
    while (rest->size) {
        const char *end = find_either(rest->data, rest->data + rest->size, d.newline, d.newline);
        const str text = str_between(rest->data, end);
        *rest = str_after(*rest, MIN(text.size + 1, rest->size));
        scanner_start(line, d, text, 0);
        if (scanner_next(line)) {
            line->problem = line->is_bad_text ? line->problem : NULL;
            return true;
        }
    }
    return false;
}

typedef struct {
    size_t digits, spaces, ats;
    bool is_number;
} id_shape;

static id_shape shape_of(str id)
{
    id_shape shape = {.spaces = count_byte(id, ' '), .ats = count_byte(id, '@')};
    for (size_t i = 0; i < id.size; i++)
        shape.digits += g_ascii_isdigit(id.data[i]) != 0;
    shape.is_number = shape.digits == id.size;
    return shape;
}

/* The whole row has a real user whether or not it hides others, and "Springfield" is no peer of 1001. */
static bool has_like_user(const row_plan *plan, const scanner *row, const scanner *line)
{
    const column_ref *user = &plan->source->user;
    const size_t column = !user->is_set || user->computed ? NO_COLUMN : plan->columns[user->input];
    if (column >= row->count || column >= line->count || id_is_missing(row->cells[column]) ||
        id_is_missing(line->cells[column]))
        return true;
    const id_shape known = shape_of(row->cells[column]), found = shape_of(line->cells[column]);
    return (found.digits || !(known.is_number || known.digits >= 3)) && (known.spaces || !found.spaces) &&
           (found.ats || !known.ats);
}

/* A line with a user and a readable time is a row. Without those, only the count of delimiters can tell, and
 * one comma on a second line is as likely an address. */
bool row_hides_rows(row_mapper *m, const scanner *row, scanner *line)
{
    const size_t gaps = row->count - 1, delimiters = count_byte(row->raw, row->dialect.delimiter);
    if (row->problem || !gaps || delimiters < 2 * gaps)
        return false;
    const bool is_dated = m->plan->source->time.is_set;
    const bool is_regular = delimiters == row->line_count * gaps && delimiters > 2;
    size_t rows = 0;
    for (str rest = row->raw; rows < 2 && scan_hidden_row(line, row->dialect, &rest);) {
        const row_outcome outcome = row_map(m, line);
        rows += (is_dated && outcome == ROW_KEPT) ||
                (is_regular && outcome != ROW_REJECTED && has_like_user(m->plan, row, line));
    }
    return rows == 2;
}
