/* Some cells are the same in every event of a source: its name, the event if no column gives one, and the
 * fields that it lacks. A condition that those cells decide can rule the source out. */
#include "mapping/compute/tags/feeds.h"

#include "mapping/compute/tags/profile.h"
#include "mapping/model/alias.h"

typedef struct {
    const definitions *definitions;
    bool *varies; /* by slot */
    expr_context context;
} typical_event;

static bool varies(const typical_event *s, const expr *e)
{
    if (e->op == EXPR_SLOT)
        return s->varies[e->index];
    bool any = e->op != EXPR_LITERAL && !e->operand_count; /* the session, or a part of the time */
    for (size_t i = 0; i < e->operand_count; i++)
        any |= varies(s, e->operands[i]);
    return any;
}

static bool may_be(const typical_event *s, const expr *test, bool truth)
{
    if (test->op == EXPR_NOT)
        return may_be(s, test->operands[0], !truth);
    if (test->op != EXPR_AND && test->op != EXPR_OR)
        return varies(s, test) || expr_holds_tree(test, &s->context) == truth || *s->context.gave_up;
    const bool needs_all = (test->op == EXPR_AND) == truth;
    for (size_t i = 0; i < test->operand_count; i++)
        if (may_be(s, test->operands[i], truth) != needs_all)
            return !needs_all;
    return needs_all;
}

/* Sessions are cut across sources, so any event can join two of them. */
static bool may_count(const typical_event *s, const expr *test)
{
    return !test || expr_uses(test, EXPR_SESSION) || may_be(s, test, true);
}

static bool feeds_measure(const typical_event *s, const measure *m)
{
    bool reads_sessions = m->function->operation == OPERATION_SESSION_SECONDS, has_values = true;
    for (size_t i = 0; i <= m->argument_count; i++) {
        const expr *e = i < m->argument_count ? m->arguments[i] : m->by;
        reads_sessions |= expr_uses(e, EXPR_SESSION);
        has_values &= !e || varies(s, e) || expr_eval_tree(e, &s->context).kind != VALUE_MISSING;
    }
    return reads_sessions || expr_uses(m->where, EXPR_SESSION) || (has_values && may_count(s, m->where));
}

static bool feeds_funnel(const typical_event *s, const funnel *f)
{
    bool feeds = f->strict || f->in_one_session || f->mode == FUNNEL_LAST_VISIT ||
                 expr_uses(f->same, EXPR_SESSION) || (f->exclude && may_count(s, f->exclude));
    for (size_t i = 0; i < f->step_count; i++)
        feeds |= may_count(s, f->steps[i].condition);
    return feeds;
}

static bool feeds_any(const typical_event *s, const bool *wanted)
{
    const definitions *d = s->definitions;
    for (size_t i = 0; i < d->tag_count; i++)
        if (wanted[i] && d->tags[i].origin == TAG_MEASURE && feeds_measure(s, d->tags[i].measure))
            return true;
    for (size_t i = 0; i < d->funnel_count; i++)
        if (profile_wants_funnel(&d->funnels[i], wanted) && feeds_funnel(s, &d->funnels[i]))
            return true;
    return false;
}

bool events_feed_tags(const source_config *source, const definitions *d, const bool *wanted)
{
    g_auto(arena) memory = {0};
    g_auto(text_table) texts = {0};
    cell *cells = ARENA_NEW(&memory, cell, d->slot_count);
    for (size_t i = 0; i < d->slot_count; i++)
        cells[i] = CELL_MISSING;
    cells[SLOT_SOURCE] = text_table_add(&texts, str_of(source->name));
    cells[SLOT_EVENT] = text_table_add(&texts, source_fixed_event(source));

    bool gave_up = false;
    const typical_event s = {d,
                             ARENA_NEW0(&memory, bool, d->slot_count),
                             {.row = &(event){.cells = cells},
                              .texts = &texts,
                              .zone = d->zone,
                              .scratch = &memory,
                              .gave_up = &gave_up}};
    s.varies[SLOT_EVENT] = !source_fixed_event(source).size;
    s.varies[SLOT_SESSION] = true;
    s.varies[d->alias_slot] |= d->alias_slot && source->alias_count;
    for (size_t i = 0; i < source->field_count; i++)
        s.varies[source->fields[i].slot] = true;
    return feeds_any(&s, wanted);
}

static bool rows_feed_tags(const stored_source *source, const definitions *d, const bool *wanted)
{
    if (source->config->kind == SOURCE_EVENTS)
        return events_feed_tags(source->config, d, wanted);
    for (size_t i = 0; i < d->tag_count; i++)
        if (wanted[i] && d->tags[i].origin == TAG_IMPORTED &&
            (!source->columns->len || stored_source_column_of(source, i) != NO_SLOT))
            return true;
    return false;
}

static bool shares_a_kind(const source_config *a, const source_config *b)
{
    for (size_t i = 0; i < a->alias_count; i++)
        if (source_has_alias(b, a->aliases[i].kind))
            return true;
    return false;
}

bool source_feeds_tags(const catalog *c, const stored_source *source, const definitions *d,
                       const bool *wanted)
{
    for (size_t i = 0; source_gives_links(source->config) && i < c->sources->len; i++)
        if (shares_a_kind(source->config, catalog_source(c, i)->config) &&
            rows_feed_tags(catalog_source(c, i), d, wanted))
            return true;
    return rows_feed_tags(source, d, wanted);
}
