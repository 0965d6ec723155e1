#include "mapping/compute/tags/grouping.h"

static grouping group_texts(frame *f, const cell *cells, event_subset s)
{
    if (f->texts->count >= f->text_mark_count) {
        g_free(f->text_marks);
        f->text_mark_count = 2 * (size_t)f->texts->count + 1;
        f->text_marks = g_new0(uint32_t, f->text_mark_count);
    }
    uint32_t *marks = f->text_marks;
    cell *keys = ARENA_NEW(&f->work, cell, s.count);
    uint32_t *group_of = ARENA_NEW(&f->work, uint32_t, s.count);
    uint32_t count = 0;
    /* Whether a text is new cannot be predicted, so the loop has no branch on it. */
    for (size_t i = 0; i < s.count; i++) {
        const cell key = cells[s.at[i]];
        uint32_t *mark = &marks[text_mark_of(key)];
        const uint32_t is_new = *mark == 0;
        keys[count] = key;
        count += is_new;
        *mark |= count & (0 - is_new);
        group_of[i] = *mark - 1;
    }
    for (size_t i = 0; i < count; i++)
        marks[text_mark_of(keys[i])] = 0;
    return (grouping){count, keys, group_of};
}

/* Dates and times nearly always ascend, and then a value is new exactly when it changes. */
static bool group_ascending(const cell *cells, event_subset s, cell *keys, uint32_t *group_of, size_t *count)
{
    cell previous = keys[0] = cells[s.at[0]];
    uint32_t group = 0;
    bool descends = false;
    for (size_t i = 0; i < s.count; i++) {
        const cell key = cells[s.at[i]];
        descends |= key < previous;
        group += key != previous;
        keys[group] = previous = key;
        group_of[i] = group;
    }
    *count = group + 1;
    return !descends;
}

grouping group_numbers(frame *f, const cell *cells, event_subset s)
{
    cell *keys = ARENA_NEW(&f->work, cell, s.count);
    uint32_t *group_of = ARENA_NEW(&f->work, uint32_t, s.count);
    size_t count = 0;
    if (s.count == 0 || group_ascending(cells, s, keys, group_of, &count))
        return (grouping){count, keys, group_of};

    const size_t mask = ((size_t)2 << g_bit_storage(s.count)) - 1;
    uint32_t *slots = ARENA_NEW0(&f->work, uint32_t, mask + 1); /* a group plus one */
    count = 0;
    for (size_t i = 0; i < s.count; i++) {
        const cell key = cells[s.at[i]];
        size_t slot = scramble(key) & mask;
        while (slots[slot] && keys[slots[slot] - 1] != key)
            slot = (slot + 1) & mask;
        if (!slots[slot]) {
            keys[count++] = key;
            slots[slot] = (uint32_t)count;
        }
        group_of[i] = slots[slot] - 1;
    }
    return (grouping){count, keys, group_of};
}

grouping group_events(frame *f, column *c, event_subset s)
{
    const cell *cells = column_cells(f, c);
    return c->kind == VALUE_STRING ? group_texts(f, cells, s) : group_numbers(f, cells, s);
}

const event_subset *grouping_split(frame *f, grouping groups, event_subset s)
{
    event_subset *parts = ARENA_NEW0(&f->work, event_subset, groups.count);
    uint32_t *sorted = ARENA_NEW(&f->work, uint32_t, s.count);
    for (size_t i = 0; i < s.count; i++)
        parts[groups.group_of[i]].count++;
    for (size_t group = 0, first = 0; group < groups.count; group++) {
        const size_t size = parts[group].count;
        parts[group] = (event_subset){sorted + first, 0};
        first += size;
    }
    for (size_t i = 0; i < s.count; i++) {
        event_subset *part = &parts[groups.group_of[i]];
        sorted[(size_t)(part->at - sorted) + part->count++] = s.at[i];
    }
    return parts;
}
