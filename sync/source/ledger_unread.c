/* What a source has given and tagsync could not read: files that failed, rows of no known user, and lost
 * columns. Each stays in the ledger until it is mended or given up, whatever becomes of its file. */
#include "sync/source/ledger.h"

enum { MOST_GAPS = 100 };

void ledger_note_failure(ledger *l, const char *name, file_stamp stamp)
{
    if (g_hash_table_contains(l->unread_files, name))
        return;
    ledger_entry *e = ledger_add(l, ENTRY_FAILED);
    e->name = g_strdup(name);
    e->stamp = stamp;
    g_hash_table_insert(l->unread_files, e->name, e);
}

/* A file may have failed because it was still being written, under a name such as a.csv.part. */
static bool was_unfinished(const ledger_entry *failed, const char *name, file_stamp stamp, bool is_following)
{
    g_autofree char *base = g_path_get_basename(name);
    return failed->stamp.inode == stamp.inode && (is_following || strstr(failed->name, base));
}

void ledger_end_failure(ledger *l, const char *name, file_stamp stamp, bool is_following)
{
    ledger_entry *e = g_hash_table_lookup(l->unread_files, name), *other = NULL;
    GHashTableIter at;
    for (g_hash_table_iter_init(&at, l->unread_files); !e && entry_next(&at, &other);)
        e = was_unfinished(other, name, stamp, is_following) ? other : NULL;
    if (e)
        ledger_delete(l, e);
}

/* The tags that its rows can set, or NULL if they can set any. */
static json_t *tags_of(const ledger_entry *e)
{
    json_t *tags = e->columns && e->has_header ? json_array() : NULL, *state = NULL;
    const char *column = NULL;
    json_object_foreach(tags ? e->columns : NULL, column, state)
    {
        if (json_is_true(state))
            json_array_append_new(tags, json_string(column));
    }
    return tags;
}

static int by_key(const void *a, const void *b)
{
    return COMPARE((*(ledger_entry *const *)a)->key, (*(ledger_entry *const *)b)->key);
}

static void add_gaps(const ledger_entry *e, json_t *gaps)
{
    g_autofree char *name = g_utf8_make_valid(e->name, -1);
    if (e->kind == ENTRY_FAILED)
        json_array_append_new(gaps, json_pack("{so}", "why", json_sprintf("%s could not be read", name)));
    if (entry_has_unread_rows(e))
        json_array_append_new(
            gaps,
            json_pack("{so so*}", "why",
                      json_sprintf("line %" G_GUINT64_FORMAT " of %s was rejected, and its user is not known",
                                   e->unread_line ? e->unread_line : e->lines + 1, name),
                      "tags", tags_of(e)));
    entry_add_lost_columns(e, name, gaps);
}

json_t *checkpoint_gaps(const ledger *l)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (e->kind == ENTRY_FAILED || entry_has_unread_rows(e) || (e->columns && !e->is_replaced))
            g_ptr_array_add(entries, e);
    g_ptr_array_sort(entries, by_key);

    /* One for each set of tags is enough to hold lists up. */
    json_auto_t *all = json_array();
    json_t *gaps = json_array();
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < entries->len; i++)
        add_gaps(g_ptr_array_index(entries, i), all);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *gap = json_array_get(all, i);
        json_auto_t *about =
            json_pack("[O?O?]", json_object_get(gap, "tags"), json_object_get(gap, "instead"));
        if (g_hash_table_add(told, json_dumps(about, JSON_COMPACT)) || json_array_size(gaps) < MOST_GAPS)
            json_array_append(gaps, gap);
    }
    return gaps;
}

void checkpoint_give_up_gaps(ledger *l)
{
    g_autoptr(GList) failures = g_hash_table_get_values(l->unread_files);
    for (const GList *failed = failures; failed; failed = failed->next)
        ledger_delete(l, failed->data);
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        entry_end_unread_rows(e);
        entry_accept_lost_columns(e);
    }
}

void entry_end_unread_rows(ledger_entry *e)
{
    e->is_changed |= entry_has_unread_rows(e);
    e->unread_line = 0;
    e->has_unread_tail = false;
}

void checkpoint_take_releases(ledger *l, GArray *releases)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        if (!e->is_mended && !e->is_reset)
            continue;
        g_array_append_vals(releases, &(input_release){e->input.id, e->is_reset}, 1);
        for (size_t i = 0; e->is_reset && i < list_length(e->former_ids); i++)
            g_array_append_vals(releases, &(input_release){g_array_index(e->former_ids, uint64_t, i), true},
                                1);
        e->is_mended = e->is_reset = false;
        e->is_changed = true;
    }
}
