/* Measures: FUNCTION(arguments) [where CONDITION] [by FIELD] [over DURATION]. */
#pragma once

#include "mapping/lang/compiler.h"

enum { MEASURE_MAX_ARGUMENTS = 2 };

typedef enum {
    OPERATION_COUNT,
    OPERATION_DISTINCT,
    OPERATION_SUM,
    OPERATION_MEAN,
    OPERATION_PICK,
    OPERATION_RANK,
    OPERATION_SESSION_SECONDS
} measure_operation;

struct function {
    const char *name, *usage;
    measure_operation operation;
    size_t min_arguments, max_arguments;
    size_t number_argument; /* which one must be a number, counted from 1; 0 for none */
    enum { GIVES_INTEGER, GIVES_DOUBLE, GIVES_ARGUMENT } result;
    bool zero_when_empty; /* otherwise absent */
    bool picks_by_time;
    int direction; /* of OPERATION_PICK: -1 for the least, 1 for the greatest */
};

typedef struct {
    const struct function *function;
    size_t leading; /* the N of topN; 0 otherwise */
    const expr *arguments[MEASURE_MAX_ARGUMENTS];
    size_t argument_count;
    const expr *where, *by; /* NULL when not given */
    int64_t over_us;        /* 0 for all time */
    value_kind type;        /* of the result, or of its members */
    bool is_list;
} measure;

/* Given the parsed arguments and clauses, looks `name` up (ignoring case) in the table of functions, checks
 * their number and types, and sets the other members. Fails with TS_ERR_CONFIG and the nearest name. */
ts_status measure_bind(measure *m, str name, ts_error *err);
number_unit measure_unit(const measure *m);
/* The operator of its argument if it gives a date, a week or a month; else EXPR_LITERAL. Accepts NULL. */
expr_op measure_calendar(const measure *m);
/* Whether `name` is a function of that table. */
bool measure_is_function(str name);

/* Whether the text opens as a measure does, with a call that is not one of the language's own. */
bool looks_like_measure(str text);
ts_status parse_measure(compiler *c, str text, measure *out);

/* Goes on after the name and its "(", as far as there are clauses. */
ts_status parse_inner_measure(struct parser *p, str name, measure *out);
