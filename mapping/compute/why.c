#include "mapping/compute/why.h"

static bool is_comparison(const expr *e)
{
    return e->op >= EXPR_EQUAL && e->op <= EXPR_PRESENT;
}

/* Rather than worked out, as `now - 7d` and a percentile are. */
static bool is_written_out(const expr *e)
{
    if (e->op != EXPR_LITERAL)
        return false;
    bool is_plain = true;
    for (size_t i = 0; i < e->text.size; i++)
        is_plain &= g_ascii_isdigit(e->text.data[i]) || strchr(".-", e->text.data[i]);
    return is_plain || e->type == VALUE_STRING;
}

static json_t *describe(const expr *side, const expr_context *user)
{
    return value_to_json(expr_eval(side, user));
}

static void add_clauses(const expr *e, const expr_context *user, json_t *clauses)
{
    const expr *test = e->op == EXPR_NOT ? e->operands[0] : e;
    if (test->op == EXPR_AND || test->op == EXPR_OR) {
        for (size_t i = 0; i < test->operand_count; i++)
            add_clauses(test->operands[i], user, clauses);
        return;
    }
    json_t *clause = json_pack("{ss% so sb}", "clause", e->text.data, e->text.size, "value",
                               describe(is_comparison(test) ? test->operands[0] : test, user), "holds",
                               expr_holds(e, user));
    if (is_comparison(test) && test->operands[0]->unit == UNIT_TIME)
        json_object_set_new(clause, "unit", json_string("time"));
    if (is_comparison(test) && test->operand_count == 2 && !is_written_out(test->operands[1]))
        json_object_set_new(clause, "against", describe(test->operands[1], user));
    json_array_append_new(clauses, clause);
}

json_t *why_clauses(const expr *condition, const expr_context *user)
{
    json_t *clauses = json_array();
    if (condition)
        add_clauses(condition, user, clauses);
    return clauses;
}
