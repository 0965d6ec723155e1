/* What the parser, the type checker and the code that knows names share while text is compiled.
 * There is no untyped tree: each part is resolved, checked and folded as soon as it has been parsed. */
#pragma once

#include "mapping/lang/compiled.h"
#include "mapping/lang/expr.h"

enum {
    EXPR_MAX_BYTES = 4 << 20,
    EXPR_MAX_NESTING = 100, /* parentheses, calls and named conditions inside one another */
    EXPR_MAX_HEIGHT = 400,
    EXPR_MAX_WEIGHT = 200000,
    EXPR_BYTES_PER_WEIGHT = 64, /* long text weighs as much as many nodes */
};

/* Text from a row has no type of its own, and becomes a number where one is needed. */
typedef enum {
    LOOSE_NO,
    LOOSE_UNDECLARED,
    LOOSE_TEXT,   /* declared as a string */
    LOOSE_NUMBER, /* declared as an integer or a double */
    LOOSE_TIME    /* the source's time column */
} looseness;

enum { USES_NOW = 1, USES_TODAY = 2, USES_EVERYONE = 4 };

/* An expression with what only compilation needs to know of it. Nodes may be shared, so they never change. */
typedef struct {
    expr *node;
    str text; /* the part of the source that it came from */
    looseness loose;
    unsigned clock; /* USES_NOW and its kin: what a constant may differ by */
    bool is_list, is_computed;
    expr_op calendar;           /* of a tag that holds a date, a week or a month: which */
    const char *const *choices; /* as in a tag */
} term;

typedef struct {
    str name;         /* without backticks */
    str text;         /* as written, with any key */
    bool is_quoted;   /* in backticks */
    const value *key; /* the string in NAME['key'], or NULL */
} name_use;

typedef enum { ON_ROWS, ON_EVENTS, ON_TAGS, ON_AUDIENCE } compiler_subject;

struct parser;

typedef struct compiler {
    compiler_subject subject;
    compiled *owner;
    const time_zone *zone;
    const char *time_format; /* of the source, on rows */
    bool gives_user;         /* the expression is a source's `user` */
    bool has_clock;          /* `now` and `today` are allowed */
    int64_t now_us;

    /* Sets out->node, and may compile a named condition with this same compiler. */
    ts_status (*resolve)(struct compiler *c, const name_use *use, term *out);
    /* Whether `resolve` might take this name. */
    bool (*knows)(const struct compiler *c, str name);
    /* For audiences; else NULL. The first goes on after a measure's name and "(". */
    ts_status (*parse_measure)(struct parser *p, str name, term *out);
    ts_status (*find_percentile)(struct compiler *c, const term *subject, double percent, value *out);
    void *scope;                  /* for those four */
    bool (*is_measure)(str name); /* for the message about a call that expressions do not have */

    str source; /* being parsed now */
    int nesting;
    const struct named *culprit; /* after a failure: the named expression that err->position is in, if any */
    ts_error *err;
} compiler;

typedef enum {
    WANT_ANY,
    WANT_CONDITION,
    WANT_VALUE /* one value: a list is refused, and a condition becomes 1 or 0 */
} wanted_result;

/* Compiles a whole text. The result keeps no pointer into it, except for each `text`. */
ts_status parse_expression(compiler *c, str text, wanted_result want, term *out);

/* Gives the position of `place`, a part of c->source, to the error that is already in c->err. Yields
 * TS_ERR_CONFIG. */
ts_status compiler_locate(compiler *c, str place);
void compiler_describe(compiler *c, str place, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Each yields TS_ERR_CONFIG. compiler_hint follows a compiler_describe. */
#define compiler_fail(c, place, ...) (compiler_describe((c), (place), __VA_ARGS__), TS_ERR_CONFIG)
#define compiler_hint(c, ...) (error_hint((c)->err, __VA_ARGS__), TS_ERR_CONFIG)

/* The arguments of a "%.*s" that quotes source text, cut so that the rest of the message still fits. */
#define QUOTE(s) (int)MIN((s).size, 120), (s).data
