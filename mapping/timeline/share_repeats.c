/* An export is often made again once the users of anonymous rows are known. The row is then stored twice,
 * under its alias and under its user, and the user's counts. It is the same row if it has the same `id`, or
 * else if other inputs gave it at the same time with the same values. */
#include "mapping/timeline/links.h"
#include "mapping/timeline/rows.h"
#include "mapping/timeline/shares.h"

enum { MOST_COMPARISONS = 1 << 20 }; /* at one time, which only a bot passes */

static bool have_input_in_common(const record *r, const track *t, const event_row *a, const event_row *b)
{
    count_in_input x, y;
    for (row_input_reader as = row_inputs_open(r, t, a); a->inputs != b->inputs && row_inputs_next(&as, &x);)
        for (row_input_reader bs = row_inputs_open(r, t, b); row_inputs_next(&bs, &y);)
            if (x.input_id == y.input_id)
                return true;
    return a->inputs == b->inputs;
}

static size_t end_of_time(const track *t, size_t first)
{
    size_t end = first;
    while (end < t->rows.count && t->rows.items[end].time_us == t->rows.items[first].time_us)
        end++;
    return end;
}

/* Each returns whether it met rows that their cells must tell apart. It reads those only if it `hides`. */

static bool match_row(const record *r, const track *t, const event_row *own, event_row *shared, size_t count,
                      bool hides)
{
    bool has_any = false;
    uint32_t left = own->copies;
    for (event_row *row = shared; row < shared + count && left; row++) {
        if (have_input_in_common(r, t, own, row))
            continue;
        const uint32_t hidden = hides && rows_agree(r, own, row) ? MIN(left, row->copies) : 0;
        row->copies -= hidden;
        left -= hidden;
        has_any = true;
    }
    return has_any;
}

static bool match_by_content(const record *r, const track *own, track *shared, bool hides)
{
    bool has_any = false;
    for (size_t i = 0, k = 0; i < own->rows.count && k < shared->rows.count;) {
        const int order = COMPARE(own->rows.items[i].time_us, shared->rows.items[k].time_us);
        i += order < 0;
        k += order > 0;
        if (order)
            continue;
        const size_t own_end = end_of_time(own, i), count = end_of_time(shared, k) - k;
        for (size_t left = MOST_COMPARISONS / count; i < own_end && left; i++, left--)
            has_any |= match_row(r, own, &own->rows.items[i], &shared->rows.items[k], count, hides);
        i = own_end;
        k += count;
    }
    return has_any;
}

/* An id may only be unique on its device, so the time or the alias must be the same too. */
static bool match_by_id(record *r, const track *own, track *shared, bool hides)
{
    const size_t mask = ((size_t)2 << g_bit_storage(own->rows.count)) - 1;
    uint32_t *places = ARENA_NEW0(&r->memory, uint32_t, mask + 1); /* of own rows, from 1 */
    for (uint32_t i = 0; i < own->rows.count; i++) {
        size_t at = own->rows.items[i].fingerprint & mask;
        while (places[at])
            at = (at + 1) & mask;
        places[at] = own->rows.items[i].copies ? i + 1 : 0;
    }
    bool has_any = false;
    for (event_row *row = shared->rows.items; row < VECTOR_END(&shared->rows); row++) {
        for (size_t at = row->fingerprint & mask; places[at]; at = (at + 1) & mask) {
            const event_row *same = &own->rows.items[places[at] - 1];
            has_any |= same->fingerprint == row->fingerprint;
            if (hides && same->fingerprint == row->fingerprint &&
                (same->time_us == row->time_us || row_links(r, own, same, row_alias(r, row))))
                row->copies = 0;
        }
    }
    return has_any;
}

static bool match(record *r, bool hides)
{
    bool has_any = false;
    for (size_t i = 0; i + r->source_count < r->track_count; i++) {
        const track *own = &r->tracks[i];
        track *shared = &r->tracks[r->source_count + i];
        const source_config *source = own->source->config;
        for (size_t k = 0; hides && r->hides_repeats && k < shared->rows.count; k++)
            shared->rows.items[k].copies = row_inputs_copies(r->texts.texts[shared->rows.items[k].inputs]);
        if (own->rows.count && shared->rows.count && source->alias_count && source->overlap != OVERLAP_ADD)
            has_any |= source->id_count ? match_by_id(r, own, shared, hides)
                                        : match_by_content(r, own, shared, hides);
    }
    return has_any;
}

bool shares_may_repeat(record *r)
{
    return match(r, false);
}

void shares_hide_repeats(record *r)
{
    r->hides_repeats = match(r, true);
}
