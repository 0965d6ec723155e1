#include "mapping/timeline/erased_links.h"

/* A table that still has the user links them again each day. Past this many, every other old time goes. */
enum { MOST_TIMES = 2000 };

void erased_links_load(erased_links *e, erasure stored)
{
    cursor from = cursor_of(stored.links);
    e->users.count = 0;
    e->is_changed = false;
    e->suppressed_by = stored.suppressed_by;
    e->suppressed_us = stored.links.size ? unzigzag(cursor_varint(&from)) : 0;
    while (cursor_left(&from)) {
        const uint32_t user_hash = (uint32_t)cursor_fixed(&from, sizeof user_hash);
        *VECTOR_PUSH(&e->users) = (erased_user){user_hash, cursor_sized(&from)};
    }
}

static void thin_out(time_list *times)
{
    while (times->count > MOST_TIMES) {
        size_t kept = 0;
        for (size_t i = 0; i < times->count; i++)
            if (i % 2 == 0 || i + MOST_TIMES / 2 >= times->count)
                times->items[kept++] = times->items[i];
        times->count = kept;
    }
}

void erased_links_add(erased_links *e, str user, time_list *times, arena *memory)
{
    erased_user *known = e->users.items;
    while (known < VECTOR_END(&e->users) && known->user_hash != erased_user_hash(user))
        known++;
    const bool is_new = known == VECTOR_END(&e->users);
    if (is_new && e->users.count > ALIAS_MAX_USERS) /* it is a placeholder for good */
        return;
    if (is_new)
        *(known = VECTOR_PUSH(&e->users)) = (erased_user){.user_hash = erased_user_hash(user)};
    times_unpack(times, known->times);
    times_tidy(times);
    thin_out(times);
    g_auto(buffer) packed = {0};
    times_pack(&packed, times->items, times->count);
    e->is_changed |= is_new || !str_equal(known->times, buffer_str(&packed));
    known->times = arena_copy(memory, buffer_str(&packed));
}

void erased_links_add_cause(erased_links *e, subject_set subjects, int64_t time_us)
{
    const bool is_later = !e->suppressed_by || time_us > e->suppressed_us;
    e->is_changed |= is_later || (subjects & ~e->suppressed_by);
    e->suppressed_us = is_later ? time_us : e->suppressed_us;
    e->suppressed_by |= subjects;
}

erasure erased_links_pack(const erased_links *e, erasure stored, int64_t now_us, buffer *out)
{
    out->size = 0;
    buffer_add_varint(out, zigzag(e->suppressed_us));
    for (const erased_user *u = e->users.items; u < VECTOR_END(&e->users); u++) {
        buffer_add_fixed(out, u->user_hash, sizeof u->user_hash);
        buffer_add_sized(out, u->times);
    }
    return (erasure){MAX(stored.time_us + 1, now_us), e->suppressed_by,
                     buffer_str(out)}; /* the later one wins */
}
