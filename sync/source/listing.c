#include "sync/source/listing.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>

#include "mapping/base/path.h"
#include "sync/source/rejects.h"

static void clear_file(void *item)
{
    g_free(((listed_file *)item)->path);
}

GArray *listing_new(void)
{
    GArray *files = g_array_new(false, false, sizeof(listed_file));
    g_array_set_clear_func(files, clear_file);
    return files;
}

/* Takes the path. */
static void add_file(GArray *files, const config *c, char *path, const struct stat *status)
{
    const listed_file file = {path, path_from(c->directory, path), file_stamp_of(status), status->st_dev,
                              !S_ISREG(status->st_mode)};
    g_array_append_val(files, file);
}

ts_status listing_add_path(GArray *files, const config *c, const char *path, ts_error *err)
{
    struct stat status;
    if (g_str_equal(path, "-")) {
        const listed_file input = {.name = "standard input", .is_stream = true};
        g_array_append_val(files, input);
    } else if (stat(path, &status) != 0) {
        return error_set(err, TS_ERR_DATA, "cannot read %s: %s", path, strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        return error_set(err, TS_ERR_DATA, "%s is a folder; name the files in it", path);
    } else {
        add_file(files, c, g_canonicalize_filename(path, NULL), &status);
    }
    return TS_OK;
}

static int is_real_failure(const char *path, int code)
{
    (void)path;
    return code != ENOENT && code != ENOTDIR;
}

/* Appends to `found`, and returns false if a folder could not be read. Links to folders are not followed by
 * **, since they can form a loop. */
static bool expand(const char *pattern, GPtrArray *found)
{
    const char *stars = strstr(pattern, "/**/");
    g_autofree char *level =
        stars ? g_strdup_printf("%.*s/*", (int)(stars - pattern), pattern) : g_strdup(pattern);
    glob_t matches = {0};
    bool is_whole = glob(level, GLOB_NOSORT | GLOB_BRACE, is_real_failure, &matches) != GLOB_ABORTED;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        struct stat status;
        if (!stars) {
            g_ptr_array_add(found, g_canonicalize_filename(matches.gl_pathv[i], NULL));
        } else if (lstat(matches.gl_pathv[i], &status) == 0 && S_ISDIR(status.st_mode)) {
            g_autoptr(GString) below = g_string_new("");
            glob_add_literal(below, matches.gl_pathv[i]);
            is_whole &= expand(g_string_append(below, stars)->str, found);
        }
    }
    globfree(&matches);
    if (!stars)
        return is_whole;
    g_autofree char *here = g_strdup_printf("%.*s%s", (int)(stars - pattern), pattern, stars + strlen("/**"));
    return expand(here, found) && is_whole;
}

ts_status listing_add_glob(GArray *files, const config *c, const char *pattern, ts_error *err)
{
    g_autoptr(GString) absolute = g_string_new("");
    if (!g_path_is_absolute(pattern)) {
        glob_add_literal(absolute, c->directory);
        g_string_append_c(absolute, '/');
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    const bool is_whole = expand(g_string_append(absolute, pattern)->str, found);
    g_autofree char *rejected = rejects_path(c);
    g_autofree char *own = g_canonicalize_filename(rejected, NULL);
    g_autofree char *own_draft = g_strconcat(own, REJECTS_DRAFT_SUFFIX, NULL);
    for (unsigned i = 0; i < found->len; i++) {
        char **path = (char **)&g_ptr_array_index(found, i);
        struct stat status;
        if (!g_str_equal(*path, own) && !g_str_equal(*path, own_draft) && stat(*path, &status) == 0 &&
            S_ISREG(status.st_mode))
            add_file(files, c, g_steal_pointer(path), &status);
    }
    if (is_whole)
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "a folder on the way to %s cannot be read", pattern);
    error_hint(err, "check its permissions");
    return TS_ERR_DATA;
}

ts_status listing_refuse_empty(const config *c, const source_config *source, const char *pattern,
                               ts_error *err)
{
    error_describe(err, TS_ERR_DATA, "source %s: no file matches %s", source->name, pattern);
    error_hint(err, "paths start at %s", c->directory);
    return TS_ERR_DATA;
}

static int oldest_first(const void *left, const void *right)
{
    const listed_file *a = left, *b = right;
    if (a->is_stream || b->is_stream)
        return COMPARE(a->is_stream, b->is_stream);
    const int order = COMPARE(a->stamp.modified_ns, b->stamp.modified_ns);
    return order ? order : strcmp(a->name, b->name);
}

static guint hash_inode(const void *file)
{
    return g_int64_hash(&((const listed_file *)file)->stamp.inode);
}

static gboolean is_same_file(const void *left, const void *right)
{
    const listed_file *a = left, *b = right;
    return a->device == b->device && a->stamp.inode == b->stamp.inode && a->stamp.size == b->stamp.size &&
           a->stamp.modified_ns == b->stamp.modified_ns;
}

void listing_sort(GArray *files, bool names_matter)
{
    g_array_sort(files, oldest_first);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) inodes = g_hash_table_new(hash_inode, is_same_file);
    listed_file *all = (listed_file *)(void *)files->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < files->len; i++) {
        if (g_hash_table_contains(names, all[i].name) ||
            (!names_matter && g_hash_table_contains(inodes, &all[i])))
            continue;
        const listed_file dropped = all[kept];
        all[kept] = all[i];
        all[i] = i == kept ? all[i] : dropped;
        g_hash_table_add(names, (char *)all[kept].name);
        g_hash_table_add(inodes, &all[kept++]);
    }
    g_array_set_size(files, kept);
}
