/* The links that a source of tags gives. They are entries as values are, so that a daily dump takes no more
 * room, but they add up rather than replace each other. */
#include "mapping/base/sort.h"
#include "mapping/timeline/imports.h"

static int by_alias(const void *a, const void *b)
{
    const import_entry *x = a, *y = b;
    const int order = str_compare(value_str(x->value), value_str(y->value));
    return order ? order : COMPARE(x->is_echo, y->is_echo);
}

static int by_alias_then_time(const void *a, const void *b)
{
    const import_entry *x = a, *y = b;
    const int order = by_alias(x, y);
    if (order || !x->dump_count != !y->dump_count)
        return order ? order : COMPARE(x->dump_count, y->dump_count);
    if (x->dump_count ? x->first_dump != y->first_dump : x->time_us != y->time_us)
        return x->dump_count ? COMPARE(x->first_dump, y->first_dump) : COMPARE(x->time_us, y->time_us);
    return COMPARE(x->tail_input_id, y->tail_input_id);
}

bool imports_have_link(const track *t, size_t first, value alias)
{
    return t->entries.count > first && bsearch(&(import_entry){.value = alias}, t->entries.items + first,
                                               t->entries.count - first, sizeof(import_entry), by_alias);
}

void imports_unlink(track *t, size_t first, const reading *from, int64_t time_us)
{
    if (!from->earlier_dumps || from->only_adds || from->is_stand_in)
        return;
    for (size_t i = first; i < t->entries.count; i++) {
        import_entry *e = &t->entries.items[i];
        e->is_echo |= e->origin == from->origin &&
                      (from->is_undated || (e->dump_count < 2 && import_member_time(t, e, 0) == time_us));
    }
}

/* Whether `known`, which has the same alias, says or can be made to say what `e` does. */
static bool absorb(const track *t, import_entry *known, const import_entry *e)
{
    if (known->tail_input_id && known->tail_input_id != e->tail_input_id) /* it may be withdrawn */
        return false;
    if (e->is_echo)
        return true;
    const int64_t time_us = import_member_time(t, e, 0);
    return e->dump_count < 2 && (import_given_by(t, known, time_us).time_us == time_us ||
                                 (e->dump_count && import_extend_run(known, e)));
}

void imports_join_links(track *t, size_t first)
{
    if (t->entries.count == first)
        return;
    import_entry *links = t->entries.items + first;
    size_t kept = 0;
    sort_nearly_ordered(links, t->entries.count - first, sizeof *links, by_alias_then_time);
    for (const import_entry *e = links; e < VECTOR_END(&t->entries); e++) {
        import_entry *last = kept ? &links[kept - 1] : NULL;
        if (!e->is_withdrawn && !(last && value_compare(last->value, e->value) == 0 && absorb(t, last, e)))
            links[kept++] = *e;
    }
    t->entries.count = first + kept;
}
