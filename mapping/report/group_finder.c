#include "mapping/report/group_finder.h"

#include "mapping/tags/grouping.h"

/* By position: numbers that mean the same value for every user. */
static ts_status find_codes(group_finder *finder, frame *f, column *field, selection events, const cell **out,
                            ts_error *err)
{
    *out = column_cells(f, field);
    if (field->kind != VALUE_STRING)
        return TS_OK;
    const grouping texts = group_events(f, field, events);
    uint32_t *numbers = ARENA_NEW(&f->work, uint32_t, texts.count);
    for (size_t i = 0; i < texts.count; i++) {
        numbers[i] = TEXT_NONE;
        if (texts.keys[i] != CELL_MISSING)
            TRY(tally_find(&finder->texts, f->timeline->texts->texts[texts.keys[i]], &numbers[i], err));
    }
    cell *codes = ARENA_NEW(&f->work, cell, f->count);
    for (size_t i = 0; i < events.count; i++)
        codes[events.at[i]] = numbers[texts.group_of[i]];
    *out = codes;
    return TS_OK;
}

ts_status group_finder_find(group_finder *finder, analysis *a, selection events, const cell **groups,
                            ts_error *err)
{
    const size_t field_count = a->question->field_count;
    const cell *codes[REPORT_MAX_FIELDS];
    for (size_t field = 0; field < field_count; field++)
        TRY(find_codes(finder, &a->frame, a->fields[field], events, &codes[field], err));

    cell *found = ARENA_NEW(&a->frame.work, cell, events.count);
    *groups = found;
    for (size_t i = 0; i < events.count; i++) {
        const uint32_t position = events.at[i];
        uint64_t hash = 0;
        for (size_t field = 0; field < field_count; field++)
            hash = scramble(hash + codes[field][position]);
        cached_group *place = &finder->cache[hash % GROUP_CACHE_SIZE];
        bool is_known = place->group != 0;
        for (size_t field = 0; field < field_count; field++) {
            is_known &= place->codes[field] == codes[field][position];
            place->codes[field] = codes[field][position];
        }
        if (!is_known) {
            analysis_start_key(a, position);
            uint32_t number = 0;
            TRY(tally_find(&a->groups, buffer_str(&a->key), &number, err));
            place->group = number + 1;
        }
        found[i] = place->group - 1;
    }
    return TS_OK;
}
