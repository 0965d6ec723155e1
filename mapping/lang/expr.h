/* The one small language: parsed, resolved and type-checked expressions, and their evaluation. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/calendar.h"
#include "mapping/base/cell.h"

typedef enum {
    EXPR_LITERAL, /* `literal`; durations, `now`, `today` and quoted times have become numbers of seconds */
    EXPR_COLUMN,  /* context->values[index]: a column of a row */
    EXPR_TAG,     /* context->values[index]: a value that has a name */
    EXPR_KEYED,   /* one key of a `by` tag: values[index] at the string `literal`, else `fallback` */
    EXPR_SLOT,    /* context->row->cells[index] */
    EXPR_SESSION,
    EXPR_TIME,
    EXPR_DATE,
    EXPR_WEEK, /* the date of its Monday */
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
    EXPR_EXTRACT,
    EXPR_LOWER, /* from here to EXPR_GREATEST, function_eval.c has the code */
    EXPR_UPPER,
    EXPR_TRIM,
    EXPR_CONCAT,
    EXPR_ROUND_TO, /* a number, and perhaps how many decimals to keep */
    EXPR_FLOOR,
    EXPR_ABS,
    EXPR_LEAST,
    EXPR_GREATEST,
    /* Conversions that type checking adds. */
    EXPR_NUMBER,  /* text or an integer as a number of the value_kind `index`; VALUE_MISSING is either kind */
    EXPR_USER_ID, /* text, or missing if it is blank or spells null */
    EXPR_ROW_TIME, /* text as epoch seconds; `literal` is the time format, if any */
    EXPR_ROUND     /* a computed double at 15 digits, so that 0.1 + 0.2 = 0.3 holds */
} expr_op;

/* Shapes of comparison that are decided without evaluating the operands. */
typedef enum {
    SHORTCUT_NONE,
    SHORTCUT_SLOT_IS,  /* the string slot `index` equals `literal` */
    SHORTCUT_SLOT_IN,  /* the string slot `index` equals one of a few literals */
    SHORTCUT_RANGE,    /* an integer of the event lies from `literal` to `fallback`, which is no less */
    SHORTCUT_SORTED_IN /* the choices are literals in ascending order */
} expr_shortcut;

/* What a number stands for, as far as its definition shows. Times are epoch seconds, and durations seconds.
 */
typedef enum { UNIT_UNKNOWN, UNIT_TIME, UNIT_DURATION, UNIT_COUNT } number_unit;

/* Immutable once compiled, so threads share it. Named actions and audiences are inlined, and constant parts
 * folded. */
typedef struct expr {
    expr_op op;
    value_kind type; /* of the result, or of its members if it is a list */
    expr_shortcut shortcut;
    number_unit unit;
    int position;
    str text; /* as written; valid only while the source is */
    size_t index;
    value literal, fallback;
    struct expr **operands;
    size_t operand_count;
    const struct pattern *pattern;
    uint32_t weight, height; /* what it adds to its parent, with shared nodes each time; levels below it */
} expr;

typedef struct {
    const timed_cells *row; /* for expressions on slots, the time and the session */
    const text_table *texts;
    const value *values; /* for expressions on rows and on tags */
    const time_zone *zone;
    arena *scratch;           /* holds strings that evaluation makes */
    bool decimal_is_stated;   /* rows: by the user, rather than guessed */
    bool allows_placeholders; /* NaN, n/a and their kin are missing numbers, and no failure */
    char decimal;             /* rows: the decimal mark of their numbers; 0 for '.' */
    /* Optional. Filled in when a result is missing or false only because text was not the number or time that
     * it had to be, or a pattern ran past its limit. Left alone otherwise. */
    ts_error *failure;
    /* Set when a pattern ran past its limit. The result is then a guess, and must not be used. May be NULL
     * for audiences, which have no patterns. */
    bool *gave_up;
} expr_context;

static inline cell expr_cell(const expr *e, const expr_context *context)
{
    if (!context->row)
        __builtin_unreachable(); /* whoever compiles a slot gives a row */
    return context->row->cells[e->index];
}

value expr_eval_tree(const expr *e, const expr_context *context);
bool expr_holds_tree(const expr *condition, const expr_context *context);

/* The result has the expression's `type`, or is missing. On rows alone, where the text decides, an expression
 * of type VALUE_DOUBLE may give an integer. */
static inline value expr_eval(const expr *e, const expr_context *context)
{
    if (e->op == EXPR_SLOT)
        return cell_value(expr_cell(e, context), e->type, context->texts);
    return expr_eval_tree(e, context);
}

static inline bool expr_holds(const expr *condition, const expr_context *context)
{
    if (condition->shortcut != SHORTCUT_SLOT_IS)
        return expr_holds_tree(condition, context);
    const cell c = expr_cell(condition, context);
    return c != CELL_MISSING && str_equal(context->texts->texts[c], value_str(condition->literal));
}

/* Whether any node of the tree has this operator. NULL has none. */
bool expr_uses(const expr *e, expr_op op);

/* Whether two expressions are written alike; either may be NULL. Those that are have the same hash. */
bool expr_same(const expr *a, const expr *b);
/* Sets *field, which starts as NULL, to what `e` reads, if anything. False if it reads two different things.
 */
bool expr_find_only_field(const expr *e, const expr **field);
/* A table whose keys are expressions, told apart by expr_same. */
GHashTable *expr_table_new(void);
