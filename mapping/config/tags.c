/* The `tags` section. All names are listed first, then measures are compiled, and then derived tags, which
 * need to know the others' shapes. */
#include "mapping/config/sections.h"
#include "mapping/lang/units.h"
#include "mapping/model/names/event_scope.h"
#include "mapping/model/names/tag_scope.h"
#include "mapping/model/tag_list.h"

typedef enum { UNVISITED, VISITING, VISITED } visit_state;

typedef struct {
    const entry *written;
    GArray *reads; /* of a derived tag: the derived tags that it names, as positions among the drafts */
    visit_state visit;
} tag_draft;

typedef struct {
    loader *l;
    tag_draft *drafts; /* drafts[i] is definitions->tags[first + i] */
    size_t first, count;
    tag_draft *current;
} tag_section;

static void check_suffix(loader *l, const tag *t, const node *key, value_kind result)
{
    if (result == t->type || (result == VALUE_INTEGER && t->type == VALUE_DOUBLE))
        return;
    const char *kind = result == VALUE_STRING ? "string" : result == VALUE_DOUBLE ? "double" : "integer";
    g_autofree char *hint = g_strdup_printf("rename it %.*s%c", (int)strlen(t->name) - 1, t->name, kind[0]);
    loader_mistake(l, key, hint, "the suffix of %s does not fit its value, which is of type %s", t->name,
                   kind);
}

static void load_measure(loader *l, size_t index, const entry *e)
{
    ts_error err;
    compiler with = event_compiler(l->d, &l->d->private->owner, &err);
    measure *m = ARENA_NEW(l->memory, measure, 1);
    if (!loader_can_compile(l, e->value) ||
        !loader_check(l, parse_measure(&with, str_of(e->value->text), m), &with, e->value))
        return;
    tag *t = &l->d->tags[index];
    t->measure = m;
    t->unit = measure_unit(m);
    t->shape = m->is_list ? SHAPE_LIST : SHAPE_SCALAR;
    check_suffix(l, t, e->key, m->type);
    check_fits_keep(l, e->value, "over", m->over_us);
    if (m->by && tag_list_make_keyed(l->d, index, &err) != TS_OK)
        loader_report(l, e->key->where, &err);
}

static ts_status import_unknown(compiler *c, definitions *known, const name_use *use, size_t *index)
{
    g_autofree char *name = g_strndup(use->name.data, use->name.size);
    if (!tag_list_may_import(known, use->name))
        tag_list_describe_unknown(known, use->name, NULL, c->err);
    else if (tag_list_add_imported(known, use->name, index, c->err) == TS_OK)
        return TS_OK;
    if (is_built_in_name(name) || find_field(known, use->name))
        error_hint(c->err, "events are read through a measure, as in last(%s)", name);
    return compiler_locate(c, use->text);
}

static ts_status resolve(compiler *c, const name_use *use, term *out)
{
    const tag_section *s = c->scope;
    definitions *known = s->l->d;
    size_t index = 0;
    if (!tag_list_find(known, use->name, &index))
        TRY(import_unknown(c, known, use, &index));
    if (known->tags[index].origin == TAG_DERIVED) {
        const size_t position = index - s->first;
        g_array_append_val(s->current->reads, position);
    }
    return build_tag_use(c, known, index, use, out);
}

static bool knows(const compiler *c, str name)
{
    size_t index = 0;
    return tag_list_find(((const tag_section *)c->scope)->l->d, name, &index);
}

static void load_derived(tag_section *s, size_t position)
{
    definitions *d = s->l->d;
    ts_error err;
    compiler with = {.subject = ON_TAGS,
                     .is_measure = measure_is_function,
                     .owner = &d->private->owner,
                     .zone = d->zone,
                     .resolve = resolve,
                     .knows = knows,
                     .scope = s,
                     .err = &err};
    s->current = &s->drafts[position];
    s->current->reads = g_array_new(FALSE, FALSE, sizeof(size_t));
    const expr *derived = loader_compile(s->l, &with, s->current->written->value, WANT_VALUE);
    tag *t = &d->tags[s->first + position]; /* only now: compiling may have moved the tags */
    t->derived = derived;
    if (derived)
        check_suffix(s->l, t, s->current->written->key, derived->type);
}

/* It was compiled before the units of the derived tags that it reads were known. */
static number_unit settle_units(const definitions *d, expr *e)
{
    for (size_t i = 0; i < e->operand_count; i++)
        settle_units(d, e->operands[i]);
    if (e->op != EXPR_LITERAL)
        e->unit = e->operand_count ? unit_of_operation(e) : d->tags[e->index].unit;
    return e->unit;
}

/* Puts a derived tag in order after those that it reads. */
static void order_derived(tag_section *s, size_t position)
{
    tag_draft *draft = &s->drafts[position];
    if (!draft->reads || draft->visit != UNVISITED)
        return;
    draft->visit = VISITING;
    for (size_t i = 0; i < draft->reads->len; i++) {
        const size_t read = g_array_index(draft->reads, size_t, i);
        if (s->drafts[read].visit == VISITING)
            loader_mistake(s->l, draft->written->key,
                           "a derived tag may read any tag that does not depend on it",
                           "%s is defined in terms of itself, in a cycle through %s", draft->written->name,
                           s->drafts[read].written->name);
        order_derived(s, read);
    }
    draft->visit = VISITED;
    tag *t = &s->l->d->tags[s->first + position];
    t->unit = t->derived ? settle_units(s->l->d, (expr *)t->derived) : UNIT_UNKNOWN;
    s->l->d->derived_order[s->l->d->derived_count++] = s->first + position;
}

static void list_tag(tag_section *s, const entry *e)
{
    const tag t = {.origin = looks_like_measure(str_of(e->value->text)) ? TAG_MEASURE : TAG_DERIVED,
                   .definition = arena_copy(s->l->memory, str_trim(str_of(e->value->text))).data};
    size_t index = 0;
    ts_error err;
    if (tag_list_add(s->l->d, str_of(e->name), t, &index, &err) == TS_OK)
        s->drafts[s->count++] = (tag_draft){.written = e};
    else
        loader_report(s->l, e->key->where, &err);
}

void load_tags(loader *l, const entry *section)
{
    const size_t written = section_size(l, section);
    tag_section s = {.l = l, .drafts = ARENA_NEW(l->memory, tag_draft, written), .first = l->d->tag_count};
    for (size_t i = 0; i < written; i++)
        list_tag(&s, &section->value->entries[i]);
    for (size_t i = 0; i < s.count; i++)
        if (l->d->tags[s.first + i].origin == TAG_MEASURE)
            load_measure(l, s.first + i, s.drafts[i].written);
    for (size_t i = 0; i < s.count; i++)
        if (l->d->tags[s.first + i].origin == TAG_DERIVED)
            load_derived(&s, i);

    l->d->derived_order = ARENA_NEW(l->memory, size_t, s.count);
    for (size_t i = 0; i < s.count; i++)
        order_derived(&s, i);
    for (size_t i = 0; i < s.count; i++)
        g_clear_pointer(&s.drafts[i].reads, g_array_unref);
}
