#include "mapping/compute/report/group_finder.h"

#include "mapping/compute/tags/grouping.h"

/* By position: numbers that mean the same value for every user. */
static ts_status find_codes(group_finder *finder, frame *f, column *field, event_subset events,
                            const cell **out, ts_error *err)
{
    *out = column_cells(f, field);
    if (field->kind != VALUE_STRING)
        return TS_OK;
    const text_table *texts = f->texts;
    uint32_t *numbers = ARENA_NEW0(&f->work, uint32_t, texts->count + 1); /* by mark */
    cell *codes = ARENA_NEW(&f->work, cell, f->count);
    const cell *cells = *out;
    for (size_t i = 0; i < events.count; i++) /* two passes, since which texts are new cannot be predicted */
        numbers[text_mark_of(cells[events.at[i]])] = 1;
    for (uint32_t text = 0; text < texts->count; text++)
        if (numbers[text + 1])
            TRY(figure_table_find(&finder->texts, texts->texts[text], &numbers[text + 1], err));
    numbers[0] = TEXT_NONE;
    for (size_t i = 0; i < events.count; i++)
        codes[events.at[i]] = numbers[text_mark_of(cells[events.at[i]])];
    *out = codes;
    return TS_OK;
}

static ts_status learn_group(analysis *a, uint32_t position, cached_group *place, ts_error *err)
{
    uint32_t number = 0;
    analysis_start_key(a, position);
    TRY(figure_table_find(&a->groups, buffer_str(&a->key), &number, err));
    place->group = number + 1;
    return TS_OK;
}

/* Inlined for each usual number of fields, so that its inner loops unroll. */
static ALWAYS_INLINE ts_status look_up(group_finder *finder, analysis *a, const cell *const *codes,
                                       size_t field_count, event_subset events, cell *restrict found,
                                       ts_error *err)
{
    for (size_t i = 0; i < events.count; i++) {
        const uint32_t position = events.at[i];
        uint64_t hash = 0, differences = 0;
        for (size_t field = 0; field < field_count; field++)
            hash = (hash + codes[field][position]) * GOLDEN_RATIO;
        cached_group *place = &finder->cache[hash >> (64 - GROUP_CACHE_BITS)];
        for (size_t field = 0; field < field_count; field++)
            differences |= place->codes[field] ^ codes[field][position];
        if (G_UNLIKELY(differences || !place->group)) {
            TRY(learn_group(a, position, place, err));
            for (size_t field = 0; field < field_count; field++)
                place->codes[field] = codes[field][position];
        }
        found[i] = place->group - 1;
    }
    return TS_OK;
}

ts_status group_finder_find(group_finder *finder, analysis *a, event_subset events, const cell **groups,
                            ts_error *err)
{
    const size_t field_count = a->question->field_count;
    const cell *codes[REPORT_MAX_FIELDS];
    for (size_t field = 0; field < field_count; field++)
        TRY(find_codes(finder, &a->frame, a->fields[field], events, &codes[field], err));

    cell *found = ARENA_NEW(&a->frame.work, cell, events.count);
    *groups = found;
    if (field_count == 1)
        return look_up(finder, a, codes, 1, events, found, err);
    if (field_count == 2)
        return look_up(finder, a, codes, 2, events, found, err);
    return look_up(finder, a, codes, field_count, events, found, err);
}
