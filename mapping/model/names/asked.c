#include "mapping/model/names/asked.h"

#include "mapping/lang/build.h"

static definitions *start_asking(const definitions *d, arena *memory)
{
    definitions *asked = ARENA_NEW(memory, definitions, 1);
    *asked = *d;
    asked->tags = ARENA_NEW(memory, tag, d->tag_count + 2 + ASKED_MAX_TAGS);
    asked->derived_order = ARENA_NEW(memory, size_t, d->derived_count + ASKED_MAX_TAGS);
    for (size_t i = 0; i < d->tag_count; i++)
        asked->tags[i] = d->tags[i];
    for (size_t i = 0; i < d->derived_count; i++)
        asked->derived_order[i] = d->derived_order[i];
    for (; asked->asked_count < 2; asked->asked_count++)
        asked->tags[asked->tag_count++] = (tag){.name = "user_id", .type = VALUE_STRING, .origin = TAG_PLACE};
    return asked;
}

static ts_status add(compiler *c, const definitions *d, tag t, str text, term *out)
{
    if (!c->owner->asked)
        c->owner->asked = start_asking(d, &c->owner->memory);
    definitions *asked = c->owner->asked;
    if (asked->asked_count == 2 + ASKED_MAX_TAGS)
        return compiler_fail(c, text, "a question has at most %d measures and computed values",
                             ASKED_MAX_TAGS);
    t.name = t.definition = arena_copy(&c->owner->memory, text).data;
    if (t.origin == TAG_DERIVED)
        asked->derived_order[asked->derived_count++] = asked->tag_count;
    *out = build_leaf(c, EXPR_TAG, t.type, asked->tag_count, text);
    out->node->unit = t.unit;
    out->calendar = measure_calendar(t.measure);
    out->is_list = t.shape == SHAPE_LIST;
    asked->tags[asked->tag_count++] = t;
    asked->asked_count++;
    return TS_OK;
}

ts_status ask_measure(compiler *c, const definitions *d, const measure *m, str text, term *out)
{
    const tag t = {.type = m->type,
                   .unit = measure_unit(m),
                   .shape = m->is_list ? SHAPE_LIST : SHAPE_SCALAR,
                   .origin = TAG_MEASURE,
                   .measure = m};
    return add(c, d, t, text, out);
}

ts_status ask_value(compiler *c, const definitions *d, term *t)
{
    if (t->node->op == EXPR_TAG || t->node->op == EXPR_KEYED)
        return TS_OK;
    if (t->node->type == VALUE_MISSING)
        return compiler_fail(c, t->text, "%.*s never has a value", QUOTE(t->text));
    const expr *e = t->node;
    const tag derived = {.type = e->type == VALUE_BOOLEAN ? VALUE_INTEGER : e->type,
                         .unit = e->unit,
                         .origin = TAG_DERIVED,
                         .derived = e};
    return add(c, d, derived, t->text, t);
}
