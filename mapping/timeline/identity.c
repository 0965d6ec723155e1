#include "mapping/timeline/identity.h"

#include "mapping/base/calendar.h"
#include "mapping/base/sort.h"
#include "mapping/timeline/columns.h"

opened_letter *letters_open(const str *letters, size_t count, arena *memory)
{
    opened_letter *opened = ARENA_NEW(memory, opened_letter, count);
    for (size_t i = 0; i < count; i++) {
        opened[i] = (opened_letter){.content = cursor_of(letters[i]), .place = i};
        opened[i].sender = cursor_sized(&opened[i].content);
    }
    return opened;
}

/* As the times of rows are: most are whole seconds. */
void times_pack(buffer *out, const int64_t *times, size_t count)
{
    char *at = buffer_reserve(out, (count + 1) * VARINT_MAX_BYTES);
    for (size_t i = 0; i < count; i++) {
        const int64_t gap_us = times[i] - (i ? times[i - 1] : 0);
        at = column_put_number(at, gap_us % SECOND_US ? zigzag(gap_us) << 1 | 1
                                                      : zigzag(gap_us / SECOND_US) << 1);
    }
    buffer_end_at(out, at);
}

void times_unpack(time_list *out, str packed)
{
    uint64_t time_us = 0;
    for (cursor from = cursor_of(packed); cursor_left(&from);) {
        const uint64_t gap = cursor_varint(&from);
        time_us += (uint64_t)unzigzag(gap >> 1) * (gap & 1 ? 1 : SECOND_US);
        *VECTOR_PUSH(out) = (int64_t)time_us;
    }
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void times_tidy(time_list *times)
{
    size_t kept = 0;
    sort_nearly_ordered(times->items, times->count, sizeof(int64_t), by_time);
    for (size_t i = 0; i < times->count; i++)
        if (!kept || times->items[kept - 1] != times->items[i])
            times->items[kept++] = times->items[i];
    times->count = kept;
}

bool times_have(const time_list *times, int64_t time_us)
{
    return times->count && bsearch(&time_us, times->items, times->count, sizeof time_us, by_time);
}
