#include "mapping/lang/function_eval.h"

#include <math.h>

#include "mapping/base/json_writer.h"

/* Empty text is no value, as an empty cell is none. */
static value text_or_missing(str text)
{
    return text.size ? value_string(text) : value_missing();
}

static value change_case(expr_op op, str text, arena *memory)
{
    g_autofree char *changed =
        (op == EXPR_LOWER ? g_utf8_strdown : g_utf8_strup)(text.data, (gssize)text.size);
    return text_or_missing(arena_copy(memory, str_of(changed)));
}

static value concatenate(const expr *e, const expr_context *context)
{
    g_auto(buffer) whole = {0};
    for (size_t i = 0; i < e->operand_count; i++) {
        const value part = expr_eval(e->operands[i], context);
        if (part.kind == VALUE_STRING)
            buffer_add_str(&whole, value_str(part));
        else if (part.kind != VALUE_MISSING)
            json_write_value(&whole, part);
    }
    return whole.size ? value_string(arena_copy(context->scratch, buffer_str(&whole))) : value_missing();
}

static value extreme(const expr *e, const expr_context *context)
{
    const int direction = e->op == EXPR_LEAST ? -1 : 1;
    value best = value_missing();
    for (size_t i = 0; i < e->operand_count; i++) {
        const value v = expr_eval(e->operands[i], context);
        if (v.kind != VALUE_MISSING && (best.kind == VALUE_MISSING || value_compare(v, best) * direction > 0))
            best = v;
    }
    return best;
}

static value whole_number(double x)
{
    return fabs(x) < 0x1p63 ? value_integer((int64_t)x) : value_missing();
}

/* At the 15 digits that are shown, so that 1.005 is half way and 0.3 / 0.1 is 3. */
static double as_shown(double x)
{
    return fabs(x) < 1e15 ? round_to_15_digits(x) : x;
}

static value round_to(const expr *e, value number, const expr_context *context)
{
    enum { MOST_DECIMALS = 30 };
    const value decimals = e->operand_count > 1 ? expr_eval(e->operands[1], context) : value_integer(0);
    if (decimals.kind == VALUE_MISSING)
        return decimals;
    if (number.kind == VALUE_INTEGER && decimals.integer >= 0)
        return number;
    const double x = value_real(number), scale = pow(10, fmin(fabs(value_real(decimals)), MOST_DECIMALS));
    const double rounded =
        decimals.integer < 0 ? round(as_shown(x / scale)) * scale : round(as_shown(x * scale)) / scale;
    return e->type == VALUE_INTEGER ? whole_number(rounded) : value_double(isfinite(rounded) ? rounded : x);
}

value function_eval(const expr *e, const expr_context *context)
{
    if (e->op == EXPR_CONCAT)
        return concatenate(e, context);
    if (e->op == EXPR_LEAST || e->op == EXPR_GREATEST)
        return extreme(e, context);
    const value v = expr_eval(e->operands[0], context);
    if (v.kind == VALUE_MISSING)
        return v;
    switch (e->op) {
    case EXPR_TRIM:
        return text_or_missing(str_trim(value_str(v)));
    case EXPR_ROUND_TO:
        return round_to(e, v, context);
    case EXPR_FLOOR:
        return v.kind == VALUE_INTEGER ? v : whole_number(floor(as_shown(v.real)));
    case EXPR_ABS:
        return v.kind == VALUE_INTEGER ? value_integer(ABS(v.integer)) : value_double(fabs(v.real));
    default:
        return change_case(e->op, value_str(v), context->scratch);
    }
}
