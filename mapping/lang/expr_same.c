#include "mapping/base/hash.h"
#include "mapping/lang/expr.h"

bool expr_same(const expr *a, const expr *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->op != b->op || a->type != b->type || a->index != b->index ||
        a->operand_count != b->operand_count || value_compare(a->literal, b->literal) != 0)
        return false;
    for (size_t i = 0; i < a->operand_count; i++)
        if (!expr_same(a->operands[i], b->operands[i]))
            return false;
    return true;
}

bool expr_find_only_field(const expr *e, const expr **field)
{
    if (e->operand_count == 0 && e->op != EXPR_LITERAL) {
        if (*field && !expr_same(*field, e))
            return false;
        *field = e;
    }
    for (size_t i = 0; i < e->operand_count; i++)
        if (!expr_find_only_field(e->operands[i], field))
            return false;
    return true;
}

static guint hash_of(gconstpointer key)
{
    const expr *e = key;
    const double number = e->literal.kind == VALUE_STRING ? 0 : value_real(e->literal);
    uint64_t hash =
        e->literal.kind == VALUE_STRING ? hash_str(value_str(e->literal)) : g_double_hash(&number);
    hash = scramble(hash + (e->index << 8) + e->op);
    for (size_t i = 0; i < e->operand_count; i++)
        hash = scramble(hash + hash_of(e->operands[i]));
    return (guint)hash;
}

static gboolean are_same(gconstpointer a, gconstpointer b)
{
    return expr_same(a, b);
}

GHashTable *expr_table_new(void)
{
    return g_hash_table_new(hash_of, are_same);
}
