/* Answers which input a ledger knows, which of it was just read, and which is gone. */
#include "sync/source/ledger.h"

#include "sync/source/feed.h"

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Takes the set, and gives its texts in order. */
static GPtrArray *sorted(GHashTable *names)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter at;
    g_hash_table_iter_init(&at, names);
    for (void *name = NULL; g_hash_table_iter_next(&at, &name, NULL); g_hash_table_iter_steal(&at))
        g_ptr_array_add(list, name);
    g_hash_table_unref(names);
    g_ptr_array_sort(list, by_text);
    return list;
}

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void add_name(GHashTable *names, const ledger_entry *e)
{
    g_hash_table_add(
        names,
        g_strconcat(e->kind == ENTRY_COMMAND || e->kind == ENTRY_RUN ? EARLIER_OUTPUT : "", e->name, NULL));
}

/* A log is known by its start, however it grows. What an undated table says depends on all of it, and on its
 * date. */
static uint64_t hash_for_mark(const ledger *l, const ledger_entry *e)
{
    return e->kind == ENTRY_FILE && !l->source->time.is_set ? (e->tail_hash + e->stamp.modified_ns) | 1
                                                            : e->head;
}

GPtrArray *checkpoint_just_read(const ledger *l)
{
    GHashTable *names = new_names();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (e->was_just_read)
            g_hash_table_add(names,
                             g_strdup_printf("%" G_GINT64_MODIFIER "x %s", hash_for_mark(l, e), e->name));
    return sorted(names);
}

bool checkpoint_has_found(const ledger *l, const char *mark)
{
    char *name = NULL;
    const uint64_t hash = g_ascii_strtoull(mark, &name, 16);
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        if (e->is_found && !(entry_is_file(e) && e->is_doubted) &&
            (hash ? hash_for_mark(l, e) == hash : *name && g_str_equal(e->name, name + 1)))
            return true;
    }
    return false;
}

GPtrArray *checkpoint_paths(const ledger *l, const config *c)
{
    GHashTable *paths = new_names();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (entry_is_on_disk(e, c))
            g_hash_table_add(paths, config_path(c, e->name));
    return sorted(paths);
}

bool checkpoint_doubts_requests(const ledger *l)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (e->is_doubted && e->kind == ENTRY_STREAM && g_str_equal(e->name, REQUEST_NAME))
            return true;
    return false;
}

GPtrArray *checkpoint_gone_by_stat(const ledger *l, const config *c)
{
    GHashTable *names = new_names();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (entry_gave_rows(e) && !entry_is_on_disk(e, c))
            add_name(names, e);
    return sorted(names);
}

GPtrArray *checkpoint_gone(ledger *l, bool only_doubted)
{
    GHashTable *names = new_names();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        /* Until all of the source's files have been looked at, one may only have been renamed. */
        const bool may_be_there = entry_is_file(e) && (e->is_found || (only_doubted && !l->has_listed_all));
        if (may_be_there || (only_doubted && !e->is_doubted))
            continue;
        if (entry_gave_rows(e))
            add_name(names, e);
        if (only_doubted) {
            e->is_doubted = false;
            e->is_lost = e->is_changed = true;
        }
    }
    return sorted(names);
}

static bool file_starts_with(const ledger *l, const ledger_entry *file, const char *encoding,
                             prefix_mark start)
{
    g_autofree char *path = config_path(l->config, file->name);
    const stream_origin origin = {.path = path, .encoding = encoding};
    g_auto(feed) f;
    ts_error unreadable;
    bool matches = false;
    return feed_open(&f, &origin, &unreadable) == TS_OK &&
           feed_starts_with(&f, start.size, start.hash, &matches, &unreadable) == TS_OK && matches;
}

/* The settings may have changed between the two, the encoding among them. */
static bool carries_on(const ledger *fresh, const ledger_entry *now, const ledger_entry *old)
{
    if (!now || !entry_is_file(now))
        return false;
    const prefix_mark known = row_total(old->rows)
                                  ? old->prefix
                                  : (prefix_mark){old->prefix.size + old->tail_size, old->tail_hash, 0};
    const char *encoding = fresh->source->encoding;
    return (now->prefix.size == known.size && now->prefix.hash == known.hash) ||
           memcmp(&now->stamp, &old->stamp, sizeof old->stamp) == 0 ||
           file_starts_with(fresh, now, encoding, known) ||
           (encoding && file_starts_with(fresh, now, NULL, known));
}

GPtrArray *checkpoint_gone_since(const ledger *old, const ledger *fresh)
{
    g_autoptr(GHashTable) alike = entry_index_new();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(fresh); entry_next(&at, &e);)
        entry_index_add(alike, e);
    GHashTable *names = new_names();
    for (GHashTableIter at = entry_walk(old); entry_next(&at, &e);) {
        if (!entry_gave_rows(e))
            continue;
        bool is_there =
            entry_is_file(e) && carries_on(fresh, g_hash_table_lookup(fresh->by_name, e->name), e);
        g_autoptr(GPtrArray) others = entry_index_find(alike, e->head, e->stamp.inode);
        for (unsigned i = 0; i < others->len && entry_is_file(e) && !is_there; i++)
            is_there = carries_on(fresh, g_ptr_array_index(others, i), e);
        if (!is_there)
            add_name(names, e);
    }
    return sorted(names);
}
