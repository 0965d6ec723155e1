/* A list is pairs of a user, after its size, and the microseconds into the hour. */
#include "sync/store/due.h"

void due_edit_clear(due_edit *edit)
{
    edit->entries.count = 0;
    text_table_clear(&edit->moved);
}

void due_edit_free(due_edit *edit)
{
    g_free(edit->entries.items);
    text_table_free(&edit->moved);
    operations_free(&edit->reads);
    buffer_free(&edit->list);
}

static void touch_hour(due_edit *edit, int64_t hour)
{
    *VECTOR_PUSH(&edit->entries) = (due_entry){hour, NEVER_US, {0}};
}

void due_move(due_edit *edit, str user, int64_t old_us, int64_t new_us)
{
    if (old_us == new_us)
        return;
    if (old_us != NEVER_US) {
        text_table_add(&edit->moved, user);
        touch_hour(edit, floor_divide(old_us, HOUR_US));
    }
    if (new_us != NEVER_US)
        *VECTOR_PUSH(&edit->entries) = (due_entry){floor_divide(new_us, HOUR_US), new_us, user};
}

static due_entry next_entry(cursor *from, int64_t hour)
{
    const str user = cursor_sized(from);
    return (due_entry){hour, hour * HOUR_US + (int64_t)cursor_varint(from), user};
}

static int by_hour(const void *a, const void *b)
{
    return COMPARE(((const due_entry *)a)->hour, ((const due_entry *)b)->hour);
}

/* Adds the hours up to the clock's to the edit, and gives the start of the first later one. */
static ts_status touch_past_hours(due_edit *edit, store *s, unsigned partition, int64_t clock_us,
                                  int64_t *later_us, ts_error *err)
{
    TRY(store_ask(s, &edit->reads, OP_FIELDS, hash_in(partition, "due"), NULL, err));
    const operation *hours = ops_reply(&edit->reads, 0);
    *later_us = NEVER_US;
    for (size_t i = 0; i < hours->value_count; i++) {
        const int64_t hour = decimal_value(hours->values[i], 0);
        if (hour * HOUR_US <= clock_us)
            touch_hour(edit, hour);
        else
            *later_us = MIN(*later_us, hour * HOUR_US);
    }
    return TS_OK;
}

/* Sorts the edit by hour, and fetches each hour's list. */
static ts_status fetch_lists(due_edit *edit, store *s, unsigned partition, ts_error *err)
{
    qsort(edit->entries.items, edit->entries.count, sizeof(due_entry), by_hour);
    ops_clear(&edit->reads);
    ops_add(&edit->reads, OP_GET, hash_in(partition, "due"), NULL, 0);
    for (size_t i = 0; i < edit->entries.count; i++)
        if (!i || edit->entries.items[i].hour != edit->entries.items[i - 1].hour)
            ops_argument(&edit->reads, ops_number(&edit->reads, edit->entries.items[i].hour));
    return store_run(s, &edit->reads, err);
}

static void keep_entry(due_edit *edit, due_entry entry, int64_t *next_due_us)
{
    buffer_add_sized(&edit->list, entry.user);
    buffer_add_varint(&edit->list, (uint64_t)(entry.due_us - entry.hour * HOUR_US));
    *next_due_us = MIN(*next_due_us, entry.due_us);
}

ts_status due_write(due_edit *edit, store *s, unsigned partition, bool recounts, int64_t clock_us,
                    operations *step, int64_t *next_due_us, ts_error *err)
{
    if (recounts)
        TRY(touch_past_hours(edit, s, partition, clock_us, next_due_us, err));
    if (!edit->entries.count)
        return TS_OK;
    TRY(fetch_lists(edit, s, partition, err));
    const str *lists = ops_reply(&edit->reads, 0)->values;
    for (size_t i = 0; i < edit->entries.count; lists++) {
        const int64_t hour = edit->entries.items[i].hour;
        edit->list.size = 0;
        for (cursor from = cursor_of(*lists); cursor_left(&from);) {
            const due_entry old = next_entry(&from, hour);
            if (text_table_find(&edit->moved, old.user) == TEXT_NONE)
                keep_entry(edit, old, next_due_us);
        }
        for (; i < edit->entries.count && edit->entries.items[i].hour == hour; i++)
            if (edit->entries.items[i].due_us != NEVER_US)
                keep_entry(edit, edit->entries.items[i], next_due_us);
        if (str_equal(buffer_str(&edit->list), *lists))
            continue;
        ops_set_or_delete(step, hash_in(partition, "due"), ops_number(step, hour), buffer_str(&edit->list));
    }
    return TS_OK;
}

ts_status store_list_due(store *s, unsigned partition, int64_t clock_us, user_list *users, ts_error *err)
{
    __attribute__((cleanup(due_edit_free))) due_edit due = {0};
    int64_t later_us = NEVER_US;
    TRY(touch_past_hours(&due, s, partition, clock_us, &later_us, err));
    if (!due.entries.count)
        return TS_OK;
    TRY(fetch_lists(&due, s, partition, err));

    for (size_t i = 0; i < due.entries.count; i++) {
        for (cursor from = cursor_of(ops_reply(&due.reads, 0)->values[i]); cursor_left(&from);) {
            const due_entry entry = next_entry(&from, due.entries.items[i].hour);
            if (entry.due_us <= clock_us)
                user_list_add(users, entry.user);
        }
    }
    return TS_OK;
}
