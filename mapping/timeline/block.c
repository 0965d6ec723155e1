#include "mapping/timeline/block.h"

static void clear(void *b)
{
    g_ptr_array_unref(((timeline_block *)b)->parts);
}

timeline_block *block_ref(timeline_block *b)
{
    return g_atomic_rc_box_acquire(b);
}

void block_unref(timeline_block *b)
{
    g_atomic_rc_box_release_full(b, clear);
}

bool block_user_has_events(const timeline_block *b, size_t user, int64_t from_us, int64_t to_us)
{
    size_t position = b->event_ends[user];
    const size_t end = b->event_ends[user + 1];
    if (b->earliest_us >= from_us && b->latest_us < to_us)
        return position < end;
    while (position < end && block_time(b, position) < from_us)
        position++;
    return position < end && block_time(b, position) < to_us;
}
