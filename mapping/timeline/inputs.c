#include "mapping/timeline/inputs.h"

#include "mapping/base/str.h"

void input_table_add(input_table *table, known_input *input, uint64_t id)
{
    *VECTOR_PUSH(&table->by_id) = (input_by_id){id, input};
    if (id == input->id)
        *VECTOR_PUSH(&table->in_order) = input;
    table->has_families |= input->family != 0;
}

static int by_id(const void *a, const void *b)
{
    return COMPARE(((const input_by_id *)a)->id, ((const input_by_id *)b)->id);
}

static int by_order(const void *a, const void *b)
{
    const known_input *x = *(known_input *const *)a, *y = *(known_input *const *)b;
    return x->order_us != y->order_us ? COMPARE(x->order_us, y->order_us) : COMPARE(x->id, y->id);
}

void input_table_sort(input_table *table)
{
    qsort(table->by_id.items, table->by_id.count, sizeof(input_by_id), by_id);
    qsort((void *)table->in_order.items, table->in_order.count, sizeof(known_input *), by_order);
    for (size_t i = 0; i < table->in_order.count; i++)
        table->in_order.items[i]->rank = i;
}

void input_table_free(input_table *table)
{
    g_free(table->by_id.items);
    g_free((void *)table->in_order.items);
    *table = (input_table){0};
}

known_input *input_table_find(const input_table *table, uint64_t id)
{
    static known_input blank;
    if (!table)
        return &blank;
    const input_by_id *found =
        bsearch(&(input_by_id){.id = id}, table->by_id.items, table->by_id.count, sizeof *found, by_id);
    return (found ? found : table->by_id.items)->input;
}

known_input *input_rewritten_by(const input_table *table, const known_input *input)
{
    known_input *old = input_table_find(table, input->predecessor);
    return old->successor == input ? old : NULL;
}

static void move_to_family(input_table *table, known_input *input, uint64_t family)
{
    const uint64_t old = input->family;
    for (size_t i = 0; old && old != family && i < table->in_order.count; i++) {
        known_input *relative = table->in_order.items[i];
        relative->is_changed |= relative->family == old;
        relative->family = relative->family == old ? family : relative->family;
    }
    input->is_changed |= input->family != family;
    input->family = family;
}

void input_table_relate(input_table *table, known_input *later, known_input *earlier)
{
    const uint64_t family = later->family ? later->family : earlier->family ? earlier->family : later->id;
    move_to_family(table, later, family);
    move_to_family(table, earlier, family);
    table->has_families = true;

    const known_input *first = input_table_find(table, earlier->replaced_by);
    if (first->id && !first->is_withdrawn && first->rank <= later->rank)
        return;
    earlier->replaced_by = later->id;
    earlier->is_changed = true;
}

/* A family, not a list of pairs, so that ten thousand exports of one table cost ten thousand numbers. Parts
 * of one export are in it too, but do not replace each other, as nothing has re-exported them yet. */
bool input_replaces(const input_table *table, const known_input *later, const known_input *earlier)
{
    if (!earlier->replaced_by || later->family != earlier->family || later->rank <= earlier->rank)
        return false;
    return later->id == earlier->replaced_by ||
           (later->replaces && later->rank > input_table_find(table, earlier->replaced_by)->rank);
}

void input_withdraw(known_input *input, int64_t from_us)
{
    input->withdrawn_from_us = input->is_withdrawn ? MIN(input->withdrawn_from_us, from_us) : from_us;
    input->is_withdrawn = input->is_withdrawal_owed = input->is_changed = true;
}
