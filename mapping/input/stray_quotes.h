/* Two stray quotes in one column make a cell that is valid, and holds the rows between them. Such a row is
 * rejected. It is never split, or whoever can type into a cell could forge other people's rows. */
#pragma once

#include "mapping/input/row_map.h"

/* A scanner's `problem`. */
extern const char HIDES_ROWS[];

/* Whether the lines of this row, which has several, are rows. Uses `line` and the mapper to find out. */
bool row_hides_rows(row_mapper *m, const scanner *row, scanner *line);
/* Scans the next line of `*rest`, which starts as a row's text, as if its quotes were ordinary characters. */
bool scan_hidden_row(scanner *line, dialect d, str *rest);
