/* Evaluates typed trees. This runs many times for every event, so it neither checks types nor allocates.
 * Recursion is bounded by the height that compilation allows. */
#include "mapping/base/json_writer.h"
#include "mapping/base/number_parse.h"
#include "mapping/base/placeholder.h"
#include "mapping/base/time_parse.h"
#include "mapping/lang/date_parts.h"
#include "mapping/lang/function_eval.h"
#include "mapping/lang/pattern.h"

static inline int64_t row_seconds(const expr_context *context)
{
    return floor_divide(context->row->time_us, SECOND_US);
}

static inline int64_t local_seconds(const expr_context *context)
{
    return zone_to_local(context->zone, row_seconds(context));
}

/* The value of a TIME, HOUR or WEEKDAY node. */
static inline int64_t clock_part(expr_op op, const expr_context *context)
{
    if (op == EXPR_TIME)
        return row_seconds(context);
    return op == EXPR_HOUR ? hour_of(local_seconds(context)) : weekday_of(day_of(local_seconds(context)));
}

static value look_up_key(const expr *e, value map)
{
    size_t low = 0, high = map.kind == VALUE_MAP ? map.size : 0;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const int order = str_compare(value_str(map.members[2 * middle]), value_str(e->literal));
        if (order == 0)
            return map.members[2 * middle + 1];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return e->fallback;
}

static value integer_arithmetic(expr_op op, int64_t a, int64_t b)
{
    int64_t result = 0;
    const bool overflows = op == EXPR_ADD        ? __builtin_add_overflow(a, b, &result)
                           : op == EXPR_SUBTRACT ? __builtin_sub_overflow(a, b, &result)
                                                 : __builtin_mul_overflow(a, b, &result);
    /* A cell cannot hold INT64_MIN. */
    return overflows || result == INT64_MIN ? value_missing() : value_integer(result);
}

static value arithmetic(expr_op op, value a, value b)
{
    if (a.kind == VALUE_MISSING || b.kind == VALUE_MISSING)
        return value_missing();
    if (op != EXPR_DIVIDE && a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER)
        return integer_arithmetic(op, a.integer, b.integer);
    const double x = value_real(a), y = value_real(b);
    if (op == EXPR_DIVIDE)
        return y == 0 ? value_missing() : value_double(x / y);
    return value_double(op == EXPR_ADD ? x + y : op == EXPR_SUBTRACT ? x - y : x * y);
}

static value choose_case(const expr *e, const expr_context *context)
{
    size_t i = 0;
    for (; i + 1 < e->operand_count; i += 2)
        if (expr_holds(e->operands[i], context))
            return expr_eval(e->operands[i + 1], context);
    return i < e->operand_count ? expr_eval(e->operands[i], context) : value_missing();
}

static value first_present(const expr *e, const expr_context *context)
{
    value found = value_missing();
    for (size_t i = 0; i < e->operand_count && found.kind == VALUE_MISSING; i++)
        found = expr_eval(e->operands[i], context);
    return found;
}

/* A condition is never missing, not even a `case` with no `else`. */
static value two_valued(const expr *e, value result)
{
    return e->type == VALUE_BOOLEAN && result.kind == VALUE_MISSING ? value_boolean(false) : result;
}

/* Apart, so that its ts_error does not swell every frame of the recursion. */
G_GNUC_NO_INLINE static value read_text(const expr *e, str text, const expr_context *context)
{
    ts_error ignored;
    ts_error *err = context->failure ? context->failure : &ignored;
    if (e->op == EXPR_NUMBER) {
        value number;
        const number_style style = {context->decimal == ',' ? ',' : '.', context->decimal_is_stated,
                                    context->allows_placeholders};
        const ts_status status = number_parse_styled(text, (value_kind)e->index, style, &number, err);
        return status == TS_OK ? number : value_missing();
    }
    int64_t time_us = 0;
    if (time_parse(text, e->literal.text, context->zone, &time_us, err) != TS_OK)
        return value_missing();
    return value_integer(floor_divide(time_us, SECOND_US));
}

static bool find_pattern(const expr *e, value text, str *part, const expr_context *context)
{
    const pattern_outcome outcome = pattern_find(e->pattern, value_str(text), part);
    if (outcome == PATTERN_GAVE_UP && context->gave_up)
        *context->gave_up = true;
    if (outcome == PATTERN_GAVE_UP && context->failure) {
        error_describe(context->failure, TS_ERR_DATA, PATTERN_GAVE_UP_MESSAGE);
        error_hint(context->failure, PATTERN_GAVE_UP_HINT);
    }
    return outcome == PATTERN_FOUND;
}

/* The operators that work on their first operand alone, and pass a missing one on. */
static value convert(const expr *e, const expr_context *context)
{
    const value v = expr_eval(e->operands[0], context);
    if (v.kind == VALUE_MISSING)
        return v;
    if (e->op == EXPR_ROUND)
        return v.kind == VALUE_DOUBLE ? value_double(round_to_15_digits(v.real)) : v;
    if (e->op == EXPR_USER_ID)
        return id_is_missing(str_trim(value_str(v))) ? value_missing() : v;
    if (e->op != EXPR_EXTRACT)
        return v.kind == VALUE_STRING ? read_text(e, value_str(v), context) : value_double(value_real(v));
    str part;
    const bool is_found = find_pattern(e, v, &part, context) && part.size;
    return is_found ? value_string(part) : value_missing();
}

value expr_eval_tree(const expr *e, const expr_context *context)
{
    switch (e->op) {
    case EXPR_LITERAL:
        return e->literal;
    case EXPR_COLUMN:
    case EXPR_TAG:
        return context->values[e->index];
    case EXPR_KEYED:
        return look_up_key(e, context->values[e->index]);
    case EXPR_SLOT:
        return cell_value(expr_cell(e, context), e->type, context->texts);
    case EXPR_SESSION:
        return cell_value(context->row->session, VALUE_STRING, context->texts);
    case EXPR_TIME:
    case EXPR_HOUR:
    case EXPR_WEEKDAY:
        return value_integer(clock_part(e->op, context));
    case EXPR_DATE:
    case EXPR_WEEK:
    case EXPR_MONTH:
        return date_value(day_of(local_seconds(context)), e->op, context->scratch);
    case EXPR_ADD:
    case EXPR_SUBTRACT:
    case EXPR_MULTIPLY:
    case EXPR_DIVIDE:
        return arithmetic(e->op, expr_eval(e->operands[0], context), expr_eval(e->operands[1], context));
    case EXPR_CASE:
        return two_valued(e, choose_case(e, context));
    case EXPR_COALESCE:
        return two_valued(e, first_present(e, context));
    case EXPR_EXTRACT:
    case EXPR_NUMBER:
    case EXPR_USER_ID:
    case EXPR_ROW_TIME:
    case EXPR_ROUND:
        return convert(e, context);
    default:
        return e->op >= EXPR_LOWER ? function_eval(e, context) : value_boolean(expr_holds(e, context));
    }
}

/* Whether `subject op other` holds, where `other` may be missing or a list. */
static bool relates(expr_op op, value subject, value other)
{
    if (other.kind == VALUE_LIST) {
        for (size_t i = 0; i < other.size; i++)
            if (relates(op, subject, other.members[i]))
                return true;
        return false;
    }
    if (other.kind == VALUE_MISSING)
        return false;
    const int order = value_compare(subject, other);
    if (order == 0)
        return op != EXPR_LESS && op != EXPR_GREATER;
    return order < 0 ? op == EXPR_LESS || op == EXPR_LESS_EQUAL
                     : op == EXPR_GREATER || op == EXPR_GREATER_EQUAL;
}

static inline bool relates_to_operand(expr_op op, value subject, const expr *operand,
                                      const expr_context *context)
{
    return relates(op, subject, operand->op == EXPR_LITERAL ? operand->literal : expr_eval(operand, context));
}

static int compare_with_choice(const void *subject, const void *choice)
{
    return value_compare(*(const value *)subject, (*(const expr *const *)choice)->literal);
}

static bool is_among_choices(const expr *e, value subject, const expr_context *context)
{
    if (e->shortcut == SHORTCUT_SORTED_IN)
        return bsearch(&subject, (const void *)(e->operands + 1), e->operand_count - 1, sizeof(expr *),
                       compare_with_choice);
    for (size_t i = 1; i < e->operand_count; i++)
        if (relates_to_operand(EXPR_EQUAL, subject, e->operands[i], context))
            return true;
    return false;
}

static bool comparison_holds(const expr *e, value subject, const expr_context *context)
{
    if (subject.kind == VALUE_MISSING)
        return false;
    if (subject.kind == VALUE_LIST) {
        for (size_t i = 0; i < subject.size; i++)
            if (comparison_holds(e, subject.members[i], context))
                return true;
        return false;
    }
    str part;
    switch (e->op) {
    case EXPR_PRESENT:
        return true;
    case EXPR_BETWEEN:
        return relates_to_operand(EXPR_GREATER_EQUAL, subject, e->operands[1], context) &&
               relates_to_operand(EXPR_LESS_EQUAL, subject, e->operands[2], context);
    case EXPR_IN:
        return is_among_choices(e, subject, context);
    case EXPR_LIKE:
        return like_matches(value_str(subject), value_str(e->operands[1]->literal));
    case EXPR_MATCHES:
        return find_pattern(e, subject, &part, context);
    default:
        return relates_to_operand(e->op, subject, e->operands[1], context);
    }
}

static inline bool slot_is_among(const expr *e, const expr_context *context)
{
    const cell c = expr_cell(e, context);
    if (c == CELL_MISSING)
        return false;
    const str text = context->texts->texts[c];
    for (size_t i = 1; i < e->operand_count; i++)
        if (str_equal(text, value_str(e->operands[i]->literal)))
            return true;
    return false;
}

/* A missing cell reads as INT64_MIN, which lies below every range. */
static inline bool is_in_range(const expr *e, const expr_context *context)
{
    const expr *subject = e->operands[0];
    const int64_t n =
        subject->op == EXPR_SLOT ? (int64_t)expr_cell(subject, context) : clock_part(subject->op, context);
    return n >= e->literal.integer && n <= e->fallback.integer;
}

bool expr_holds_tree(const expr *condition, const expr_context *context)
{
    if (condition->shortcut == SHORTCUT_RANGE)
        return is_in_range(condition, context);
    if (condition->shortcut == SHORTCUT_SLOT_IN)
        return slot_is_among(condition, context);
    if (condition->op == EXPR_NOT)
        return !expr_holds(condition->operands[0], context);
    if (condition->op == EXPR_AND || condition->op == EXPR_OR) {
        const bool deciding = condition->op == EXPR_OR;
        for (size_t i = 0; i < condition->operand_count; i++)
            if (expr_holds(condition->operands[i], context) == deciding)
                return deciding;
        return !deciding;
    }
    if (condition->op >= EXPR_EQUAL && condition->op <= EXPR_PRESENT)
        return comparison_holds(condition, expr_eval(condition->operands[0], context), context);
    const value v = expr_eval_tree(condition, context);
    return v.kind == VALUE_BOOLEAN && v.integer;
}

bool expr_uses(const expr *e, expr_op op)
{
    for (size_t i = 0; e && i < e->operand_count; i++)
        if (expr_uses(e->operands[i], op))
            return true;
    return e && e->op == op;
}
