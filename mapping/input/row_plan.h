/* Binds a source's settings to the columns of one file, once, so mapping a row looks nothing up by name. */
#pragma once

#include "mapping/base/number_parse.h"
#include "mapping/input/layout.h"
#include "mapping/model/imported_tags.h"

/* Borrows the definitions, the imports, the layout and `file`. Free it even after a failure. */
typedef struct {
    const definitions *definitions;
    imported_tags *imports; /* gains those that the input names */
    const source_config *source;
    const layout *layout;
    const char *file;
    int64_t undated_us; /* the time of imported tags that have none */
    number_style numbers;
    bool uses_file, has_expressions;
    bool lacks_links; /* it is a table without the column of an alias */
    bool retracts;    /* `where` can skip the correction of a row that it kept */

    /* By input: its column, or in JSON itself. NO_COLUMN for `file`, and where the file lacks it. */
    size_t *columns;
    uint64_t *names; /* a hash of each column's name, 0 if it has none; in JSON, of each input's path */
    /* Rows are compared by user and time anyway, so however those are spelt they are no part of a
     * fingerprint. */
    uint64_t user_name, time_name;                         /* as in `names`; 0 if computed */
    size_t *fingerprint_columns, fingerprint_column_count; /* the other named ones */
    size_t *tag_columns, *tags; /* imported tags: where each is, and its number in `imports` */
    size_t tag_count;
    size_t ignored_column; /* the first that is neither a tag nor an input, or NO_COLUMN */
    arena memory;
} row_plan;

/* The caller has set the members up to `undated_us`, and zeroed the rest. `excused` is NULL, or says for each
 * input whether the file may lack it. Fails with TS_ERR_DATA. */
ts_status row_plan_bind(row_plan *plan, const bool *excused, ts_error *err);
void row_plan_free(row_plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_plan, row_plan_free)

bool source_uses_file(const source_config *source);
/* Whether the input feeds only fields and links, so that a row means the same without it. */
bool source_input_is_optional(const source_config *source, size_t input);

/* The imported tag that a column sets, as in crm.age_i or cf:crm.agei, or NO_TAG if its name is not like a
 * tag's. */
ts_status import_column(const row_plan *plan, str column, size_t *number, ts_error *err);
/* Appends the name of that tag, or returns false. */
bool tag_name_of_column(buffer *out, str column);
