#include "mapping/lang/units.h"

/* From 1973 to the year 5138. A date written as digits lies below that, and milliseconds above. */
#define LEAST_EPOCH 1e8
#define GREATEST_EPOCH 1e11

static bool is_plain_constant(const expr *e)
{
    return e->op == EXPR_LITERAL && e->unit == UNIT_UNKNOWN && e->literal.kind != VALUE_MISSING;
}

static bool may_be_time(const expr *e)
{
    if (!is_plain_constant(e))
        return e->unit == UNIT_TIME || e->unit == UNIT_UNKNOWN;
    return value_real(e->literal) >= LEAST_EPOCH && value_real(e->literal) < GREATEST_EPOCH;
}

static number_unit unit_of_arithmetic(expr_op op, const expr *a, const expr *b)
{
    const bool has_time = a->unit == UNIT_TIME || b->unit == UNIT_TIME;
    if (op == EXPR_SUBTRACT && a->unit == b->unit)
        return a->unit == UNIT_TIME ? UNIT_DURATION : a->unit;
    if (op == EXPR_SUBTRACT && has_time)
        return may_be_time(b) ? UNIT_UNKNOWN : UNIT_TIME;
    if (op == EXPR_ADD && has_time)
        return a->unit == b->unit ? UNIT_UNKNOWN : UNIT_TIME;
    if (op == EXPR_DIVIDE)
        return a->unit == UNIT_DURATION && b->unit == UNIT_COUNT ? UNIT_DURATION : UNIT_UNKNOWN;
    if (op == EXPR_MULTIPLY)
        return !has_time && (a->unit == UNIT_DURATION) != (b->unit == UNIT_DURATION) ? UNIT_DURATION
                                                                                     : UNIT_UNKNOWN;
    if (may_be_time(a) || may_be_time(b))
        return UNIT_UNKNOWN;
    return a->unit == UNIT_DURATION || b->unit == UNIT_DURATION ? UNIT_DURATION : UNIT_COUNT;
}

/* A plain constant among them, as in coalesce(x, 0), goes with any unit. */
static number_unit unit_of_choice(const expr *e)
{
    const expr *first = NULL;
    for (size_t i = 0; i < e->operand_count; i++) {
        const expr *result = e->operands[i];
        if (result->type == VALUE_BOOLEAN || (result->op == EXPR_LITERAL && !result->unit))
            continue;
        if (first && first->unit != result->unit)
            return UNIT_UNKNOWN;
        first = result;
    }
    return first ? first->unit : UNIT_UNKNOWN;
}

number_unit unit_of_operation(const expr *e)
{
    switch (e->op) {
    case EXPR_ADD:
    case EXPR_SUBTRACT:
    case EXPR_MULTIPLY:
    case EXPR_DIVIDE:
        return unit_of_arithmetic(e->op, e->operands[0], e->operands[1]);
    case EXPR_CASE:
    case EXPR_COALESCE:
    case EXPR_LEAST:
    case EXPR_GREATEST:
        return unit_of_choice(e);
    case EXPR_NUMBER:
    case EXPR_ROUND:
    case EXPR_ROUND_TO:
    case EXPR_FLOOR:
    case EXPR_ABS:
        return e->operands[0]->unit;
    default:
        return UNIT_UNKNOWN;
    }
}

ts_status units_check(compiler *c, const term *a, const term *b)
{
    const term *time = a->node->unit == UNIT_TIME ? a : b, *other = time == a ? b : a;
    const expr *e = other->node;
    const bool asks_for_any = is_plain_constant(e) && !other->is_computed && value_real(e->literal) == 0;
    if (time->node->unit != UNIT_TIME || may_be_time(e) || asks_for_any)
        return TS_OK;
    compiler_describe(c, b->text, "%.*s is a time, and %.*s is %s", QUOTE(time->text), QUOTE(other->text),
                      e->unit == UNIT_DURATION ? "a duration"
                      : e->unit == UNIT_COUNT  ? "a count"
                                               : "not one");
    if (e->unit == UNIT_DURATION && e->op == EXPR_LITERAL)
        return compiler_hint(c, "for that long ago, write now - %.*s", QUOTE(other->text));
    return compiler_hint(c, "write a time as '2026-12-20', '2026-12-20 08:00' or now - 7d");
}
