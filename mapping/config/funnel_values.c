#include "mapping/config/funnel_values.h"

/* The values that a tag of the funnel can have, or none if there is no such list. */
static GPtrArray *possible_values(const funnel *f, const char *tag_name)
{
    GPtrArray *values = g_ptr_array_new();
    for (size_t i = 0; g_str_has_suffix(tag_name, ".step_s") && i < f->step_count; i++)
        g_ptr_array_add(values, (char *)f->steps[i].name);
    for (size_t i = 0; g_str_has_suffix(tag_name, ".label_s") && i < LABEL_COUNT; i++)
        g_ptr_array_add(values, (char *)FUNNEL_LABELS[f->mode][i]);
    g_ptr_array_add(values, NULL);
    return values;
}

static ts_status check_comparison(const config *c, const expr *comparison, ts_error *err)
{
    const size_t index = comparison->operands[0]->index;
    const funnel *owner = NULL;
    for (const funnel *f = c->funnels; f < c->funnels + c->funnel_count; f++)
        if (f->first_tag <= index && (!owner || f->first_tag > owner->first_tag))
            owner = f;
    if (!owner || index >= c->tag_count || c->tags[index].origin != TAG_FUNNEL)
        return TS_OK;
    g_autoptr(GPtrArray) values = possible_values(owner, c->tags[index].name);
    for (size_t i = 1; values->len > 1 && i < comparison->operand_count; i++) {
        const value compared = comparison->operands[i]->literal;
        g_autofree char *text =
            compared.kind == VALUE_STRING ? g_strndup(compared.text, compared.size) : NULL;
        if (!text || g_strv_contains((const char *const *)values->pdata, text))
            continue;
        g_autofree char *listed = g_strjoinv(", ", (char **)values->pdata);
        error_describe(err, TS_ERR_CONFIG, "%s is never '%s'", c->tags[index].name, text);
        error_hint(err, "its values are %s", listed);
        return TS_ERR_CONFIG;
    }
    return TS_OK;
}

ts_status funnel_values_check(const config *c, const expr *condition, ts_error *err)
{
    if ((condition->op == EXPR_EQUAL || condition->op == EXPR_IN) && condition->operands[0]->op == EXPR_TAG)
        return check_comparison(c, condition, err);
    for (size_t i = 0; i < condition->operand_count; i++)
        TRY(funnel_values_check(c, condition->operands[i], err));
    return TS_OK;
}
