/* Makes typed nodes from typed operands: checks them, adds conversions, and folds what is constant.
 * `text` is the source of the whole; `parts` are the operands, which a builder may overwrite. */
#pragma once

#include "mapping/lang/compiler.h"

/* "a number", "text", ... */
const char *type_description(value_kind type);

term build_literal(compiler *c, value v, str text);
term build_leaf(compiler *c, expr_op op, value_kind type, size_t index, str text);
/* Checks no types: only the limits on size. */
ts_status build_node(compiler *c, expr_op op, value_kind type, const term *parts, size_t count, str text,
                     term *out);

/* AND, OR and NOT. */
ts_status build_logic(compiler *c, expr_op op, term *parts, size_t count, str text, term *out);
ts_status build_arithmetic(compiler *c, expr_op op, term parts[2], str text, term *out);
/* CASE, COALESCE, LEAST and GREATEST. */
ts_status build_choice(compiler *c, expr_op op, term *parts, size_t count, str text, term *out);
/* LIKE, MATCHES and EXTRACT. */
ts_status build_match(compiler *c, expr_op op, term parts[2], str text, term *out);
/* EQUAL to IN, and PRESENT. */
ts_status build_comparison(compiler *c, expr_op op, term *parts, size_t count, str text, term *out);

/* In a long OR, makes one IN of the parts that compare the same thing with constants; likewise their
 * negations in an AND. Lowers *count. */
ts_status merge_choices(compiler *c, expr_op op, term *parts, size_t *count);

/* Refuses to compare lower(x) with text that has capitals, and the reverse. */
ts_status check_letter_case(compiler *c, const term *subject, const term *t);
ts_status require_condition(compiler *c, const term *t);
/* Refuses a list. */
ts_status require_single(compiler *c, const term *t);
/* Converts loose text, and refuses all else that is not a number. */
ts_status require_number(compiler *c, term *t);
/* Makes a condition 1 or 0, and leaves anything else alone. */
ts_status condition_to_integer(compiler *c, term *t);

static inline bool term_is_literal(const term *t)
{
    return t->node->op == EXPR_LITERAL;
}

static inline bool type_is_number(value_kind type)
{
    return type == VALUE_INTEGER || type == VALUE_DOUBLE;
}
