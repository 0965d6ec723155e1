/* Writes a tree in a prefix form that does not depend on spacing, letter case of keywords or spelling. */
#pragma once

#include "mapping/lang/expr.h"

/* Writes the name of a COLUMN, TAG, KEYED or SLOT node. */
typedef void (*name_writer)(buffer *out, const expr *leaf, const void *data);

/* As in (and (= event "pay") (> amount 5)). Sources' signatures use this, so it is a stored format. */
void expr_write(buffer *out, const expr *e, name_writer write_name, const void *data);
