#include "sync/source/path_history.h"

enum { MOST_EARLIER_CONTENTS = 400 };

ledger_entry *ledger_at_path(const ledger *l, const char *name)
{
    ledger_entry *e = g_hash_table_lookup(l->by_name, name);
    return e && e->kind == ENTRY_COPY ? ledger_by_key(l, e->input.predecessor) : e;
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static GArray *earlier_dumps(const ledger *l, const ledger_entry *e, bool is_undated)
{
    GArray *times = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; e && i < MOST_EARLIER_CONTENTS; i++, e = ledger_by_key(l, e->input.predecessor)) {
        const time_span span = e->input.span;
        if (!span_is_empty(span) && (is_undated || span.first_us == span.last_us))
            g_array_append_vals(times, (int64_t[]){span.first_us, span.last_us}, 2);
        else if (is_undated) /* format 1 kept no periods */
            g_array_append_vals(times, &(int64_t){(int64_t)(e->stamp.modified_ns / 1000)}, 1);
    }
    g_array_sort(times, by_time);
    return times;
}

void path_describe_reading(const ledger *l, const char *name, recognition known, reading *from)
{
    const ledger_entry *e = known.entry, *at_path = ledger_at_path(l, name), *last = at_path ? at_path : e;
    const ledger_entry *failed = g_hash_table_lookup(l->unread_files, name);
    from->origin = last && last->origin ? (uint32_t)last->origin : origin_of_name(name);
    from->earlier_dumps = last ? earlier_dumps(l, last, from->is_undated) : NULL;
    from->failed_us = failed ? (int64_t)(failed->stamp.modified_ns / 1000) : 0;
    /* A table that goes back to what it said two nights ago has changed its word. */
    from->is_copy = e && known.is_same && !entry_needs_reading_again(e) &&
                    !(e->is_replaced && g_str_equal(e->name, name));
}

bool entry_has_older_twin(const ledger_entry *e, GHashTable *index)
{
    g_autoptr(GPtrArray) alike = entry_index_find(index, e->head, e->values_hash);
    for (size_t i = 0; i < alike->len; i++) {
        const ledger_entry *other = g_ptr_array_index(alike, i);
        const bool says_same =
            other->tail_hash == e->tail_hash || (e->values_hash && other->values_hash == e->values_hash &&
                                                 json_equal(other->columns, e->columns));
        if (other->key < e->key && says_same && !g_str_equal(other->name, e->name))
            return true;
    }
    return false;
}

bool path_was_no_news(const ledger *l, const char *name, file_stamp stamp)
{
    const ledger_entry *e = l ? g_hash_table_lookup(l->by_name, name) : NULL;
    return e && e->stamp.size == stamp.size && e->stamp.modified_ns == stamp.modified_ns &&
           (e->kind == ENTRY_COPY || e->was_no_news);
}

/* Rather than the next day's rows, or a later part of a rolling export. */
static bool is_mending(const ledger_entry *e, const ledger_entry *before, const source_config *source)
{
    const uint64_t rows = row_total(e->rows) + row_total(e->tail_rows);
    const bool is_like =
        e->head == before->head || rows == row_total(before->rows) + row_total(before->tail_rows);
    return source->snapshot || (source->kind == SOURCE_TAGS && is_like) ||
           (source->time.is_set && e->input.span.first_us <= before->input.span.first_us);
}

void entry_succeed(ledger_entry *e, ledger_entry *before, const source_config *source, bool remembers_id)
{
    if (before->is_claimed) /* it was moved away, and is still there */
        return;
    if (is_mending(e, before, source)) {
        entry_end_unread_rows(before);
        before->is_mended = before->gave_doubts;
        before->is_changed = true;
    }
    e->former_ids = g_steal_pointer(&before->former_ids);
    if (remembers_id)
        entry_add_former_id(e, before->input.id);
}
