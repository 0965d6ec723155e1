#include "mapping/lang/expr_write.h"

#include "mapping/base/json_writer.h"

static const char *const OPERATOR_NAMES[] = {
    [EXPR_SESSION] = "session", [EXPR_TIME] = "time",
    [EXPR_DATE] = "date",       [EXPR_WEEK] = "week",
    [EXPR_MONTH] = "month",     [EXPR_HOUR] = "hour",
    [EXPR_WEEKDAY] = "weekday", [EXPR_EQUAL] = "=",
    [EXPR_LESS] = "<",          [EXPR_LESS_EQUAL] = "<=",
    [EXPR_GREATER] = ">",       [EXPR_GREATER_EQUAL] = ">=",
    [EXPR_BETWEEN] = "between", [EXPR_IN] = "in",
    [EXPR_LIKE] = "like",       [EXPR_MATCHES] = "matches",
    [EXPR_PRESENT] = "present", [EXPR_AND] = "and",
    [EXPR_OR] = "or",           [EXPR_NOT] = "not",
    [EXPR_ADD] = "+",           [EXPR_SUBTRACT] = "-",
    [EXPR_MULTIPLY] = "*",      [EXPR_DIVIDE] = "/",
    [EXPR_CASE] = "case",       [EXPR_COALESCE] = "coalesce",
    [EXPR_EXTRACT] = "extract", [EXPR_LOWER] = "lower",
    [EXPR_UPPER] = "upper",     [EXPR_TRIM] = "trim",
    [EXPR_CONCAT] = "concat",   [EXPR_ROUND_TO] = "round_to",
    [EXPR_FLOOR] = "floor",     [EXPR_ABS] = "abs",
    [EXPR_LEAST] = "least",     [EXPR_GREATEST] = "greatest",
    [EXPR_NUMBER] = "number",   [EXPR_ROW_TIME] = "seconds",
    [EXPR_ROUND] = "round",     [EXPR_USER_ID] = "id",
};

void expr_write(buffer *out, const expr *e, name_writer write_name, const void *data)
{
    if (e->literal.kind == VALUE_DOUBLE && round_to_15_digits(e->literal.real) != e->literal.real) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        buffer_add_text(out, g_ascii_dtostr(digits, sizeof digits, e->literal.real));
    } else if (e->op == EXPR_LITERAL) {
        json_write_value(out, e->literal);
    } else if (!OPERATOR_NAMES[e->op]) {
        write_name(out, e, data);
    } else if (!e->operand_count) {
        buffer_add_text(out, OPERATOR_NAMES[e->op]);
    } else {
        buffer_add_byte(out, '(');
        buffer_add_text(out, OPERATOR_NAMES[e->op]);
        for (size_t i = 0; i < e->operand_count; i++) {
            buffer_add_byte(out, ' ');
            expr_write(out, e->operands[i], write_name, data);
        }
        buffer_add_byte(out, ')');
    }
}
