/* Splits text into rows, and rows into cells. Blocks that scan_whole_rows has cut can be scanned apart, on
 * any thread, and give the same rows as the whole text would. */
#pragma once

#include "mapping/input/format.h"

enum { ROW_MAX_BYTES = 1 << 20, JSON_MAX_DEPTH = 64, HIVE_DELIMITER = 1 };

typedef struct {
    input_format format; /* never FORMAT_DETECT */
    char delimiter;
    char newline;       /* '\n', with or without a '\r' before it, or '\r' alone */
    size_t least_cells; /* in a whole row of delimited text */
} dialect;

typedef enum { NODE_NULL, NODE_STRING, NODE_NUMBER, NODE_BOOLEAN, NODE_OBJECT, NODE_ARRAY } node_kind;

/* What a cell of JSON is. Every value below the top is a cell, in the order of the text: a string decoded,
 * null empty, and anything else as written. */
typedef struct {
    uint64_t path; /* path_hash of its dotted path; an array's members are 0, 1, ... */
    str key;       /* its `data` is NULL in an array */
    uint32_t parent, index;
    node_kind kind;
} json_node;

#define NO_PARENT UINT32_MAX

/* A zeroed scanner is ready to start. It keeps its memory from block to block. */
typedef struct {
    bool trims; /* drop the spaces around unquoted cells */

    /* The current row, valid until the next. */
    str raw; /* less its line end */
    uint64_t line, line_count;
    const char *problem; /* why it cannot be read, or NULL; `cells` then has those that came before */
    bool is_bad_text;    /* the problem is its encoding */
    str *cells;
    json_node *nodes; /* JSON only: one for each cell */
    size_t count;

    dialect dialect;
    const char *at, *end;
    bool is_all_text;
    size_t capacity;
    arena decoded;
} scanner;

/* Borrows `rows`, of which the last needs no line end. */
void scanner_start(scanner *s, dialect d, str rows, uint64_t first_line);
/* Moves to the next row that is not blank, or returns false. */
bool scanner_next(scanner *s);
void scanner_free(scanner *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scanner, scanner_free)

/* How many bytes of `text`, which starts at a row, are rows with their line ends. `is_last` says that no more
 * text is to come for now; what is left over then holds at most one readable row. */
size_t scan_whole_rows(dialect d, str text, bool is_last);

/* The same for {"a": {"b": 1}}, {"a.b": 1} and a column a.b. The top has the parent 0. */
uint64_t path_hash(str dotted, uint64_t parent);
/* Appends the dotted path of a cell. */
void json_write_path(buffer *out, const scanner *s, size_t index);
bool json_is_in_array(const scanner *s, size_t index);
