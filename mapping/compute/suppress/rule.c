#include "mapping/compute/suppress/rule.h"

#include <stdlib.h>

#include "mapping/base/hash.h"
#include "mapping/base/json_writer.h"
#include "mapping/compute/tags/profile.h"
#include "mapping/lang/expr_write.h"
#include "mapping/model/names/asked.h"

static int by_tag_and_key(const void *a, const void *b)
{
    const expr *x = ((const suppress_subject *)a)->leaf, *y = ((const suppress_subject *)b)->leaf;
    return x->index != y->index ? COMPARE(x->index, y->index) : value_compare(x->literal, y->literal);
}

static void collect(const definitions *d, const expr *e, bool *is_entered, GArray *found)
{
    for (size_t i = 0; i < e->operand_count; i++)
        collect(d, e->operands[i], is_entered, found);
    if (!definitions_has_tag(d, e))
        return;
    const tag *t = &d->tags[e->index];
    if (t->origin != TAG_DERIVED && t->shape != SHAPE_LIST && !(t->measure && t->measure->is_list))
        g_array_append_vals(found, &(suppress_subject){.leaf = e, .measure = t->measure}, 1);
    if (t->origin != TAG_DERIVED || is_entered[e->index])
        return;
    is_entered[e->index] = true;
    collect(d, t->derived, is_entered, found);
}

static const funnel *funnel_of(const definitions *d, size_t tag_index)
{
    const funnel *found = NULL;
    for (const funnel *f = d->funnels; f < d->funnels + d->funnel_count; f++)
        if (f->first_tag <= tag_index && (!found || f->first_tag > found->first_tag))
            found = f;
    return found;
}

static void write_slot(buffer *out, const expr *leaf, const void *d)
{
    buffer_add_text(out, ((const definitions *)d)->slots[leaf->index].name);
}

static void write_part(buffer *out, const definitions *d, const expr *part)
{
    buffer_add_byte(out, ' ');
    if (part)
        expr_write(out, part, write_slot, d);
}

static void describe_measure(suppress_subject *s, const definitions *d, buffer *out)
{
    const measure *m = s->measure;
    buffer_add_text(out, m->function->name);
    write_part(out, d, m->where);
    write_part(out, d, m->by);
    s->over_us = m->over_us;
    s->is_selective = m->where || m->by;
    for (size_t i = 0; i < m->argument_count; i++) {
        const expr *argument = m->arguments[i];
        write_part(out, d, argument);
        s->is_selective |=
            argument->operand_count || (argument->op == EXPR_SLOT && argument->index >= SLOT_FIRST_FIELD);
    }
}

static void describe(suppress_subject *s, const definitions *d)
{
    const tag *t = &d->tags[s->leaf->index];
    g_auto(buffer) text = {0};
    if (s->leaf->index < definitions_own_count(d))
        buffer_add_text(&text, t->name);
    else /* a measure that is written out is known by what it does, however it is spelt */
        describe_measure(s, d, &text);
    if (s->leaf->op == EXPR_KEYED)
        json_write_value(&text, s->leaf->literal);
    s->bit = (subject_set)1 << hash_str(buffer_str(&text)) % 32;
    if (s->measure)
        describe_measure(s, d, &text);
    s->funnel = t->origin == TAG_FUNNEL ? funnel_of(d, s->leaf->index) : NULL;
    for (size_t i = 0; s->funnel && i < s->funnel->step_count; i++) {
        write_part(&text, d, s->funnel->steps[i].condition);
        s->over_us = s->funnel->over_us;
        s->is_selective = true;
    }
    json_write_integer(&text, s->over_us);
    s->key = (uint32_t)hash_str(buffer_str(&text));
}

static void take_apart(suppress_rule *rule)
{
    const definitions *d = rule->definitions = asked_definitions(rule->definitions, &rule->owner);
    g_autofree bool *is_entered = g_new0(bool, d->tag_count + 1);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(suppress_subject));
    rule->wanted = ARENA_NEW0(&rule->owner.memory, bool, d->tag_count + 1);
    profile_mark_tags(d, rule->condition, rule->wanted);
    collect(d, rule->condition, is_entered, found);
    g_array_sort(found, by_tag_and_key);
    rule->subjects = ARENA_NEW(&rule->owner.memory, suppress_subject, found->len);
    for (size_t i = 0; i < found->len; i++) {
        suppress_subject *s = &g_array_index(found, suppress_subject, i);
        describe(s, d);
        if (!i || by_tag_and_key(s - 1, s) != 0)
            rule->subjects[rule->subject_count++] = *s;
    }
}

ts_status suppress_rule_new(const definitions *d, audience_set audiences, const char *text, int64_t now_us,
                            suppress_rule **out, ts_error *err)
{
    g_autoptr(suppress_rule) rule = g_new0(suppress_rule, 1);
    rule->definitions = d;
    TRY(compile_audience(d, audiences, text, now_us, &rule->owner, &rule->condition, err));
    take_apart(rule);
    *out = g_steal_pointer(&rule);
    return TS_OK;
}

suppress_rule *suppress_rule_of_text(const definitions *d, const char *text, int64_t now_us)
{
    g_autoptr(suppress_rule) rule = g_new0(suppress_rule, 1);
    rule->definitions = d;
    if (!text ||
        compile_suppress_text(d, text, now_us, &rule->owner, &rule->condition, &(ts_error){0}) != TS_OK)
        return NULL;
    take_apart(rule);
    return g_steal_pointer(&rule);
}

void suppress_rule_free(suppress_rule *rule)
{
    if (rule)
        compiled_free(&rule->owner);
    g_free(rule);
}

static bool has_key(const suppress_subject *s, const expr_context *context)
{
    const value key = expr_eval(s->measure->by, context);
    if (key.kind == VALUE_STRING || key.kind == VALUE_MISSING)
        return value_compare(key, s->leaf->literal) == 0;
    g_auto(buffer) text = {0};
    json_write_value(&text, key);
    return str_equal(buffer_str(&text), value_str(s->leaf->literal));
}

/* Sessions are cut later, so any event may yet meet a condition on them. */
static bool may_hold(const expr *condition, const expr_context *context)
{
    return expr_holds(condition, context) ||
           (condition->shortcut == SHORTCUT_NONE && expr_uses(condition, EXPR_SESSION));
}

bool subject_reads(const suppress_rule *rule, const suppress_subject *s, record *r, const event_row *row)
{
    const event e = {row->time_us, row->cells, row->cells[SLOT_SESSION]};
    const expr_context context = {.row = &e,
                                  .texts = &r->texts,
                                  .zone = rule->definitions->zone,
                                  .scratch = &r->memory,
                                  .gave_up = &(bool){false}};
    const measure *m = s->measure;
    if (!time_is_possible(row->time_us)) /* a retraction */
        return false;
    if (!m) {
        bool reads = s->funnel && s->funnel->exclude && may_hold(s->funnel->exclude, &context);
        for (size_t i = 0; s->funnel && i < s->funnel->step_count; i++)
            reads = reads || may_hold(s->funnel->steps[i].condition, &context);
        return reads;
    }
    if (m->where && !may_hold(m->where, &context))
        return false;
    for (size_t i = 0; i < m->argument_count; i++)
        if (expr_eval(m->arguments[i], &context).kind == VALUE_MISSING &&
            !expr_uses(m->arguments[i], EXPR_SESSION))
            return false;
    return !m->by || has_key(s, &context);
}

static bool spares_row(const void *context, record *r, const event_row *row)
{
    const suppress_rule *rule = context;
    for (const suppress_subject *s = rule->subjects; s < rule->subjects + rule->subject_count; s++)
        if (row->copies && subject_outlasts_keep(s) && subject_reads(rule, s, r, row))
            return true;
    return false;
}

spared_data suppress_rule_spares(const suppress_rule *rule)
{
    return rule ? (spared_data){spares_row, rule, .tags = rule->wanted} : (spared_data){0};
}
