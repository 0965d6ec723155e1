#include "mapping/timeline/shares.h"

#include "mapping/base/sort.h"
#include "mapping/timeline/parts.h"

static int by_alias_then_place(const void *a, const void *b)
{
    const opened_letter *x = a, *y = b;
    const int order = str_compare(x->sender, y->sender);
    return order ? order : COMPARE(x->place, y->place);
}

/* Returns whether it changed the share. */
static bool take_letter(alias_share *s, cursor content, bool may_be_old)
{
    const alias_share before = *s;
    s->is_owed |= may_be_old || !cursor_left(&content);
    if (!cursor_left(&content))
        return false;
    s->known = cursor_varint(&content);
    if (s->known != KNOWN_TOO_LITTLE)
        s->body = cursor_bytes(&content, cursor_left(&content));
    return s->known != before.known || !str_equal(s->body, before.body);
}

void shares_take(record *r, const str *letters, size_t count, bool may_be_old)
{
    if (!count)
        return;
    opened_letter *opened = letters_open(letters, count, &r->memory);
    sort_nearly_ordered(opened, count, sizeof *opened, by_alias_then_place);

    const size_t old_count = r->shares.count;
    alias_share *old = ARENA_NEW(&r->memory, alias_share, old_count);
    for (size_t i = 0; i < old_count; i++)
        old[i] = r->shares.items[i];
    bool changes = false;
    r->shares.count = 0;
    for (size_t i = 0, k = 0; i < old_count || k < count;) {
        const bool is_old = k == count || (i < old_count && str_compare(old[i].alias, opened[k].sender) <= 0);
        alias_share s = is_old ? old[i++] : (alias_share){.alias = opened[k].sender};
        for (; k < count && str_equal(opened[k].sender, s.alias); k++)
            changes |= take_letter(&s, opened[k].content, may_be_old);
        *VECTOR_PUSH(&r->shares) = s;
    }
    r->is_changed |= changes;
    if (changes)
        shares_open(r);
}

void shares_drop(record *r)
{
    r->shares.count = 0;
    r->is_changed = true;
    shares_open(r);
}

static bool open_part(record *r, const alias_share *s, cursor from)
{
    const uint64_t part = cursor_varint(&from);
    const str content = cursor_bytes(&from, cursor_left(&from));
    size_t first = r->heard.count;
    if (part == PART_DECIDING)
        times_unpack(&r->deciding, content);
    else if (part != PART_HEARD || !kept_unpack(&r->heard, content))
        return false;
    for (; first < r->heard.count; first++)
        r->heard.items[first].alias = s->alias;
    return true;
}

/* Keeps the entries in order of column, and otherwise as they came. */
static void place_entries(track *t, size_t first, uint32_t share_number)
{
    import_entry *entries = t->entries.items;
    for (size_t i = first; i < t->entries.count; i++) {
        import_entry e = entries[i];
        size_t to = i;
        e.share = share_number;
        for (; to && entries[to - 1].column > e.column; to--)
            entries[to] = entries[to - 1];
        entries[to] = e;
    }
}

static bool open_share(record *r, size_t index)
{
    const alias_share *s = &r->shares.items[index];
    cursor from = cursor_of(s->body);
    record_set_alias(r, s->body.size ? s->alias : STR(""));
    while (cursor_left(&from)) {
        const uint64_t number = cursor_varint(&from);
        const str piece = cursor_sized(&from);
        if (number == PART_NUMBER && !open_part(r, s, cursor_of(piece)))
            return false;
        track *t = number == PART_NUMBER ? NULL : track_of_number(r, number);
        if (!t)
            continue;
        t += r->source_count;
        const size_t first = t->entries.count;
        if (!track_unpack(r, t, piece))
            return false;
        place_entries(t, first, (uint32_t)index + 1);
    }
    return !from.failed;
}

static int by_time_then_position(const void *a, const void *b)
{
    const event_row *x = a, *y = b;
    return x->time_us != y->time_us ? COMPARE(x->time_us, y->time_us) : COMPARE(x->position, y->position);
}

bool shares_open(record *r)
{
    track *first = r->tracks + r->source_count, *end = first + r->source_count;
    bool is_sound = true;
    for (track *t = first; t < end; t++)
        t->rows.count = t->entries.count = 0;
    r->heard.count = r->deciding.count = 0;
    r->track_count = (r->shares.count ? 2 : 1) * r->source_count;
    for (size_t i = 0; i < r->shares.count && is_sound; i++)
        is_sound = open_share(r, i);
    record_set_alias(r, STR(""));
    kept_drop_released(&r->heard, r->catalog);
    for (track *t = first; t < end && r->shares.count > 1; t++) {
        for (size_t i = 0; i < t->rows.count; i++)
            t->rows.items[i].position = i;
        sort_nearly_ordered(t->rows.items, t->rows.count, sizeof(event_row), by_time_then_position);
    }
    return is_sound;
}
