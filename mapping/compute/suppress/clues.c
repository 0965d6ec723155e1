#include "mapping/compute/suppress/clues.h"

#include "mapping/base/take.h"
#include "mapping/compute/tags/feeds.h"
#include "mapping/compute/tags/profile.h"

typedef struct {
    str text;
    subject_set subject;
} clue;

struct row_clues {
    const source_config *source;
    VECTOR(clue) names;
    subject_set nameless;
    subject_set *readers; /* by field */
};

static void add_name(row_clues *c, const suppress_subject *s, str text)
{
    *VECTOR_PUSH(&c->names) = (clue){text, s->bit};
}

/* A computed cell may stand for any text that its expression has. */
static void add_literals(row_clues *c, const suppress_subject *s, const expr *e)
{
    if (e && e->op == EXPR_LITERAL && e->literal.kind == VALUE_STRING && e->literal.size)
        add_name(c, s, value_str(e->literal));
    for (size_t i = 0; e && i < e->operand_count; i++)
        add_literals(c, s, e->operands[i]);
}

/* Adds a text that the slot is to have. False if a row would not show it. */
static bool add_cell_text(row_clues *c, const suppress_subject *s, const expr *slot, str text)
{
    const column_ref *column = NULL;
    if (slot->op != EXPR_SLOT || slot->type != VALUE_STRING)
        return false;
    if (slot->index == SLOT_EVENT && !source_fixed_event(c->source).size)
        column = &c->source->event;
    for (size_t i = 0; i < c->source->field_count; i++)
        column = c->source->fields[i].slot == slot->index ? &c->source->fields[i].column : column;
    if (!column || !text.size)
        return false;
    add_name(c, s, text);
    add_literals(c, s, column->computed);
    return true;
}

static str longest_plain_part(str pattern)
{
    str longest = {0};
    for (size_t start = 0, i = 0; i <= pattern.size; i++) {
        if (i < pattern.size && !strchr("%_\\", pattern.data[i]))
            continue;
        longest = i - start > longest.size ? (str){pattern.data + start, i - start} : longest;
        start = i + 1;
    }
    return longest;
}

/* `e` compares something with texts, and `slot` is the cell that would then have one of them. */
static bool add_compared(row_clues *c, const suppress_subject *s, const expr *e, const expr *slot)
{
    bool shows = e->op == EXPR_EQUAL || e->op == EXPR_IN || e->op == EXPR_LIKE;
    for (size_t i = 1; shows && i < e->operand_count; i++) {
        const value v = e->operands[i]->literal;
        shows =
            e->operands[i]->op == EXPR_LITERAL && v.kind == VALUE_STRING &&
            add_cell_text(c, s, slot, e->op == EXPR_LIKE ? longest_plain_part(value_str(v)) : value_str(v));
    }
    return shows;
}

/* Returns whether a row that meets the condition must have one of the names that this adds. */
static bool add_condition(row_clues *c, const suppress_subject *s, const expr *e)
{
    if (!e || !e->operand_count)
        return false;
    if (e->op != EXPR_AND && e->op != EXPR_OR)
        return add_compared(c, s, e, e->operands[0]);
    size_t named = 0;
    for (size_t i = 0; i < e->operand_count; i++)
        named += add_condition(c, s, e->operands[i]);
    return e->op == EXPR_AND ? named > 0 : named == e->operand_count;
}

/* Likewise for the uses of a tag such as last(status) in a part of `suppress`. */
static bool add_uses(row_clues *c, const suppress_rule *rule, const suppress_subject *s, const expr *e)
{
    if (e->operand_count && e->operands[0]->op == EXPR_TAG && e->operands[0]->index == s->leaf->index)
        return add_compared(c, s, e, s->measure->arguments[0]);
    if (e->op != EXPR_AND && e->op != EXPR_OR) {
        g_autofree bool *read = g_new0(bool, rule->definitions->tag_count);
        profile_mark_tags(rule->definitions, e, read);
        return !read[s->leaf->index];
    }
    bool are_named = true;
    for (size_t i = 0; i < e->operand_count; i++)
        are_named &= add_uses(c, rule, s, e->operands[i]);
    return are_named;
}

static bool add_names(row_clues *c, const suppress_rule *rule, const suppress_subject *s)
{
    const measure *m = s->measure;
    if (m)
        return add_condition(c, s, m->where) ||
               (m->by && add_cell_text(c, s, m->by, value_str(s->leaf->literal))) ||
               (m->function->operation == OPERATION_PICK && add_uses(c, rule, s, rule->condition));
    bool are_named = !s->funnel->exclude || add_condition(c, s, s->funnel->exclude);
    for (size_t i = 0; i < s->funnel->step_count; i++)
        are_named &= add_condition(c, s, s->funnel->steps[i].condition);
    return are_named;
}

static bool reads_slot(const expr *e, size_t slot)
{
    bool reads = e && e->op == EXPR_SLOT && e->index == slot;
    for (size_t i = 0; e && i < e->operand_count; i++)
        reads |= reads_slot(e->operands[i], slot);
    return reads;
}

static bool subject_reads_slot(const suppress_subject *s, size_t slot)
{
    const measure *m = s->measure;
    bool reads =
        m ? reads_slot(m->where, slot) || reads_slot(m->by, slot) : reads_slot(s->funnel->exclude, slot);
    for (size_t i = 0; i < (m ? m->argument_count : s->funnel->step_count); i++)
        reads |= reads_slot(m ? m->arguments[i] : s->funnel->steps[i].condition, slot);
    return reads;
}

row_clues *row_clues_new(const suppress_rule *rule, const source_config *source)
{
    g_autoptr(row_clues) c = g_new(row_clues, 1);
    *c = (row_clues){source, .readers = g_new0(subject_set, source->field_count)};
    subject_set of_every_event = 0;
    for (size_t i = 0; rule && i < rule->subject_count; i++) {
        const suppress_subject *s = &rule->subjects[i];
        g_autofree bool *wanted = g_new0(bool, rule->definitions->tag_count);
        wanted[s->leaf->index] = true;
        if (!events_feed_tags(source, rule->definitions, wanted))
            continue;
        if (!add_names(c, rule, s))
            *(s->is_selective ? &c->nameless : &of_every_event) |= s->bit;
        for (size_t k = 0; k < source->field_count; k++)
            c->readers[k] |= subject_reads_slot(s, source->fields[k].slot) ? s->bit : 0;
    }
    /* Beside a tag that tells an unsubscription, one such as the time of the last visit is not about consent.
     */
    if (!c->names.count && !c->nameless)
        c->nameless = of_every_event;
    return c->names.count || c->nameless ? g_steal_pointer(&c) : NULL;
}

void row_clues_free(row_clues *clues)
{
    if (!clues)
        return;
    g_free(clues->names.items);
    g_free(clues->readers);
    g_free(clues);
}

/* In any letter case. JSON may have escaped a name that is not plain ASCII. */
static bool mentions(str text, str name)
{
    for (size_t i = 0; i + name.size <= text.size; i++)
        if (str_equal_any_case((str){text.data + i, name.size}, name))
            return true;
    for (size_t i = 0; i < name.size; i++)
        if (!g_ascii_isprint(name.data[i]) || strchr("/\"\\", name.data[i]))
            return memchr(text.data, '\\', text.size) != NULL;
    return false;
}

subject_set row_clues_match(const row_clues *clues, str text)
{
    subject_set found = clues->nameless;
    for (const clue *c = clues->names.items; c < VECTOR_END(&clues->names); c++)
        found |= mentions(text, c->text) ? c->subject : 0;
    return found;
}

subject_set row_clues_readers(const row_clues *clues, size_t field)
{
    return clues->readers[field];
}
