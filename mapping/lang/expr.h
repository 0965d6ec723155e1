/* The one small language: parsed, resolved and type-checked expressions, and their evaluation. */
#pragma once

#include "mapping/base/calendar.h"
#include "mapping/timeline/event.h"

typedef enum {
    EXPR_LITERAL, /* `literal`; durations, `now`, `today` and quoted times have become numbers of seconds */
    EXPR_COLUMN,  /* context->values[index]: a column of a row */
    EXPR_TAG,     /* context->values[index]: config->tags[index] */
    EXPR_KEYED,   /* one key of a `by` tag: values[index] at the string `literal`, else `fallback` */
    EXPR_SLOT,    /* context->event->cells[index] */
    EXPR_SESSION,
    EXPR_TIME,
    EXPR_DATE,
    EXPR_MONTH,
    EXPR_HOUR,
    EXPR_WEEKDAY,
    EXPR_EQUAL, /* `a != b` is NOT(EQUAL); `is null` is NOT(PRESENT) */
    EXPR_LESS,
    EXPR_LESS_EQUAL,
    EXPR_GREATER,
    EXPR_GREATER_EQUAL,
    EXPR_BETWEEN, /* subject, low, high: on a list, one member must lie in the range */
    EXPR_IN,      /* subject, then the choices */
    EXPR_LIKE,    /* subject, pattern literal: % is any text, _ one character, and \ escapes */
    EXPR_MATCHES,
    EXPR_PRESENT,
    EXPR_AND, /* any number of operands */
    EXPR_OR,
    EXPR_NOT,
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_CASE, /* condition, result, ..., then the else if the count is odd */
    EXPR_COALESCE,
    EXPR_EXTRACT
} expr_op;

/* Immutable once compiled, so threads share it. Named actions and audiences are inlined, and constant parts
 * folded. In an audience, every comparison has a TAG or KEYED first and only literals after it. */
typedef struct expr {
    expr_op op;
    value_kind type; /* of the result, or of its members if it is a list */
    int position;
    size_t index;
    value literal, fallback;
    struct expr **operands;
    size_t operand_count;
    const struct pattern *pattern;
} expr;

typedef struct {
    const event *event; /* for expressions on events */
    const text_table *texts;
    const value *values; /* for expressions on rows and on tags */
    const time_zone *zone;
    arena *scratch; /* holds strings that evaluation makes */
} expr_context;

/* The result has the expression's `type`, or is missing. */
value expr_eval(const expr *e, const expr_context *context);
bool expr_holds(const expr *condition, const expr_context *context);
/* Whether any node of the tree has this operator. NULL has none. */
bool expr_uses(const expr *e, expr_op op);
