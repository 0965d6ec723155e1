/* Measures: FUNCTION(arguments) [where CONDITION] [by FIELD] [over DURATION]. */
#pragma once

#include "mapping/lang/expr.h"

enum { MEASURE_MAX_ARGUMENTS = 2 };

typedef struct {
    const struct function *function;
    size_t leading; /* the N of topN; 0 otherwise */
    const expr *arguments[MEASURE_MAX_ARGUMENTS];
    size_t argument_count;
    const expr *where, *by; /* NULL when not given */
    int64_t over_us;        /* 0 for all time */
    value_kind type;        /* of the result, or of its members */
    bool is_list;
    bool zero_when_empty; /* otherwise absent */
} measure;

/* Given the parsed arguments and clauses, looks `name` up (ignoring case) in the table of functions, checks
 * their number and types, and sets the other members. Fails with TS_ERR_CONFIG and the nearest name. */
ts_status measure_bind(measure *m, str name, ts_error *err);
/* Whether `name` is a function of that table. */
bool measure_is_function(str name);
