#include "sync/source/rotation.h"

#include "mapping/base/path.h"

/* Each search lists a folder, and a run in which more files are replaced is a new export, not a rotation. */
enum { MAX_SEARCHES = 100 };

static bool open_if_alike(const intake *in, const listed_file *file, const ledger_entry *e, feed *f)
{
    ts_error unreadable;
    return source_open_feed(in->request->source, (stream_origin){.path = file->path}, f, &unreadable) ==
               TS_OK &&
           f->head == e->head;
}

static bool is_started_afresh(const intake *in, const listed_file *file, const ledger_entry *e)
{
    g_auto(feed) f = {0};
    return file->stamp.inode != e->stamp.inode || file->stamp.size < e->stamp.size ||
           !open_if_alike(in, file, e, &f);
}

static bool goes_beyond(const intake *in, const listed_file *file, const ledger_entry *e)
{
    g_auto(feed) f = {0};
    ts_error unreadable;
    bool matches = false, is_at_end = true;
    return file->stamp.modified_ns >= e->stamp.modified_ns && open_if_alike(in, file, e, &f) &&
           feed_starts_with(&f, e->prefix.size + e->tail_size, e->tail_hash, &matches, &unreadable) ==
               TS_OK &&
           matches && feed_is_at_end(&f, &is_at_end, &unreadable) == TS_OK && !is_at_end;
}

/* For logs/app.log, all of logs/app*. */
static GArray *list_namesakes(const config *c, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    g_autofree char *start = g_strndup(path, (size_t)(name - path) + 1 + strcspn(name + 1, "."));
    g_autoptr(GString) pattern = g_string_new("");
    glob_add_literal(pattern, start);
    GArray *found = listing_new();
    (void)listing_add_glob(found, c, g_string_append_c(pattern, '*')->str, &(ts_error){0});
    return found;
}

static void list_successor(intake *in, const char *path, const ledger_entry *e, GHashTable *listed)
{
    g_autoptr(GArray) namesakes = list_namesakes(in->request->config, path);
    for (unsigned i = 0; i < namesakes->len; i++) {
        const listed_file *file = &g_array_index(namesakes, listed_file, i);
        if (!g_hash_table_contains(listed, file->name) && goes_beyond(in, file, e)) {
            (void)listing_add_path(in->files, in->request->config, file->path, &(ts_error){0});
            return;
        }
    }
}

/* Only events: a table of tags or a snapshot that is set aside is an old one, and a row that reads `file`
 * would change. */
void list_rotated(intake *in)
{
    const source_request *request = in->request;
    if (request->source->kind != SOURCE_EVENTS || request->source->snapshot ||
        source_uses_file(request->source))
        return;
    const unsigned count = in->files->len;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < count; i++)
        g_hash_table_add(listed, (char *)g_array_index(in->files, listed_file, i).name);
    for (unsigned i = 0, searches = 0; i < count && searches < MAX_SEARCHES; i++) {
        const listed_file *file = &g_array_index(in->files, listed_file, i);
        const ledger_entry *e = g_hash_table_lookup(request->checkpoint->by_name, file->name);
        if (!e || e->kind != ENTRY_FILE || !row_total(e->rows) ||
            file_is_settled(e, file, request->is_following) || !is_started_afresh(in, file, e))
            continue;
        searches++;
        list_successor(in, file->path, e, listed);
    }
}
