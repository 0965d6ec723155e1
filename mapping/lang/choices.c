/* Programs write `x = 1 or x = 2 or ...` by the thousand. As one list it is searched rather than walked. */
#include "mapping/lang/build.h"
#include "mapping/lang/grammar.h"

enum { FEW_PARTS = 16 };

/* NULL unless the part is one that can be merged. */
static const expr *choice_in(expr_op op, const expr *e)
{
    if ((op == EXPR_AND) != (e->op == EXPR_NOT))
        return NULL;
    e = op == EXPR_AND ? e->operands[0] : e;
    bool merges = e->op == EXPR_EQUAL || e->op == EXPR_IN;
    for (size_t i = 1; merges && i < e->operand_count; i++)
        merges = e->operands[i]->op == EXPR_LITERAL;
    return merges ? e : NULL;
}

static ts_status merge(compiler *c, expr_op op, GArray *list, term *part)
{
    const str text = term_array_data(list)->text;
    TRY(build_comparison(c, EXPR_IN, term_array_data(list), list->len, part->text, part));
    if (op == EXPR_AND)
        TRY(build_node(c, EXPR_NOT, VALUE_BOOLEAN, &(term){.node = part->node}, 1, part->text, part));
    g_autofree char *name =
        g_strdup_printf("%.*s %sin (%u values)", QUOTE(text), op == EXPR_AND ? "not " : "", list->len - 1);
    part->node->text = arena_copy(&c->owner->memory, str_of(name));
    return TS_OK;
}

static void free_list(void *list)
{
    if (list)
        g_array_unref(list);
}

ts_status merge_choices(compiler *c, expr_op op, term *parts, size_t *count)
{
    if (*count <= FEW_PARTS ||
        c->subject == ON_ROWS) /* a source's signature has its expressions as written */
        return TS_OK;
    g_autoptr(GHashTable) by_subject = expr_table_new();
    g_autoptr(GPtrArray) lists =
        g_ptr_array_new_with_free_func(free_list); /* by kept part: subject, choices */
    for (size_t i = 0; i < *count; i++) {
        const expr *e = choice_in(op, parts[i].node);
        GArray *list = e ? g_hash_table_lookup(by_subject, e->operands[0]) : NULL;
        if (!list) {
            list = e ? term_array_new() : NULL;
            parts[lists->len] = parts[i];
            g_ptr_array_add(lists, list);
        }
        if (!e)
            continue;
        if (!list->len) {
            g_hash_table_insert(by_subject, e->operands[0], list);
            g_array_append_vals(list, &(term){.node = e->operands[0], .text = e->operands[0]->text}, 1);
        }
        for (size_t k = 1; k < e->operand_count; k++)
            g_array_append_vals(list, &(term){.node = e->operands[k], .text = parts[i].text}, 1);
    }
    *count = lists->len;
    for (size_t i = 0; i < *count; i++) {
        GArray *list = g_ptr_array_index(lists, i);
        if (list && list->len > choice_in(op, parts[i].node)->operand_count)
            TRY(merge(c, op, list, &parts[i]));
    }
    return TS_OK;
}
