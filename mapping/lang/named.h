/* Expressions that others use by name: actions, audiences and a source's computed fields.
 * Each is compiled once, on first use, and its tree is shared. */
#pragma once

#include "mapping/lang/compiler.h"

typedef struct named {
    const char *name, *text;
    const void *origin; /* the caller's, to say where a mistake is */
    bool is_open;       /* being compiled, so that a use of it now is a cycle */
    term result;        /* has a node once it is compiled; after that nothing here changes */
} named;

/* `use` is where the current source names it. Sets c->culprit if the mistake is in a named expression. */
ts_status named_compile(compiler *c, named *n, wanted_result want, str use, term *out);

/* For an array of structs, sorted by the `const char *name` that each starts with. NULL if there is none. */
void *find_by_name(const void *rows, size_t count, size_t row_size, str name);
#define FIND_BY_NAME(rows, count, name) find_by_name((rows), (count), sizeof *(rows), (name))
