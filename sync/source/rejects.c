/* The file is only ever changed under a lock on its folder, since a rewrite replaces the file itself. */
#include "sync/source/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "mapping/base/hash.h"
#include "mapping/base/json_writer.h"
#include "mapping/base/lock.h"
#include "mapping/output/terminal.h"
#include "sync/base/spill.h"

enum { NOTED_ROWS = 5, ROWS_PER_TEST = 1000, LONG_ROW_BYTES = 16384 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

struct rejects {
    const config *config;
    const observer *observer;
    pthread_mutex_t lock;
    FILE *waiting; /* NULL until there is a row */
    off_t settled_bytes;
    uint64_t unsettled;
    struct {
        uint64_t line;
        ts_error why;
    } earliest[NOTED_ROWS]; /* of the unsettled rows, by line */
    size_t noted;
    buffer line;
};

rejects *rejects_new(const config *c, const observer *o)
{
    rejects *r = g_new0(rejects, 1);
    r->config = c;
    r->observer = o;
    pthread_mutex_init(&r->lock, NULL);
    return r;
}

void rejects_free(rejects *r)
{
    if (!r)
        return;
    g_clear_pointer(&r->waiting, fclose);
    pthread_mutex_destroy(&r->lock);
    buffer_free(&r->line);
    g_free(r);
}

char *rejects_path(const config *c)
{
    g_autofree char *usual = g_strconcat(c->name, ".rejects", NULL);
    return config_path(c, c->rejects ? c->rejects : usual);
}

static void write_member(buffer *out, const char *key, str text)
{
    g_auto(buffer) spelled = {0};
    if (text.size && !g_utf8_validate_len(text.data, text.size, NULL))
        terminal_write(&spelled, text);
    buffer_add_text(out, key);
    json_write_string(out, spelled.size ? buffer_str(&spelled) : text);
}

static void write_row(buffer *out, const rejected_row *row)
{
    write_member(out, "{\"source\":", str_of(row->source));
    write_member(out, ",\"file\":", str_of(row->file));
    buffer_add_text(out, ",\"line\":");
    json_write_integer(out, (int64_t)row->line);
    if (row->field)
        write_member(out, ",\"field\":", str_of(row->field));
    write_member(out, ",\"cause\":", str_of(row->why->message));
    if (row->user.size)
        write_member(out, row->is_malformed ? ",\"likely_user\":" : ",\"user\":", row->user);
    write_member(out, ",\"row\":", row->row);
    buffer_add_text(out, "}\n");
}

static void remember_if_early(rejects *r, const rejected_row *row)
{
    size_t place = MIN(r->unsettled, NOTED_ROWS);
    r->unsettled++;
    for (; place && r->earliest[place - 1].line > row->line; place--)
        if (place < NOTED_ROWS)
            r->earliest[place] = r->earliest[place - 1];
    if (place == NOTED_ROWS)
        return;
    r->earliest[place].line = row->line;
    r->earliest[place].why = *row->why;
    error_prefix(&r->earliest[place].why, "%s:%" G_GUINT64_FORMAT ": %srejected: ", row->file, row->line,
                 row->field ? "cell " : "");
}

ts_status rejects_add(rejects *r, const rejected_row *row, ts_error *err)
{
    HOLD_LOCK(&r->lock);
    if (!r->waiting) {
        int descriptor = -1;
        TRY(spill_temporary_file(&descriptor, err));
        r->waiting = fdopen(descriptor, "w+");
    }
    remember_if_early(r, row);
    r->line.size = 0;
    write_row(&r->line, row);
    if (!r->waiting || fwrite(r->line.data, r->line.size, 1, r->waiting) != 1)
        return error_system(err, "cannot write rejected rows to a temporary file");
    return TS_OK;
}

ts_status rejects_settle(rejects *r, bool is_discarded, ts_error *err)
{
    const uint64_t count = r->unsettled;
    r->unsettled = 0;
    if (!count || !r->waiting)
        return TS_OK;
    if (fflush(r->waiting) != 0 || (is_discarded && (ftruncate(fileno(r->waiting), r->settled_bytes) != 0 ||
                                                     fseeko(r->waiting, r->settled_bytes, SEEK_SET) != 0)))
        return error_system(err, "cannot write rejected rows to a temporary file");
    r->settled_bytes = ftello(r->waiting);
    for (size_t i = 0; !is_discarded && i < count && r->noted < NOTED_ROWS; i++, r->noted++)
        observer_note_error(r->observer, &r->earliest[i].why);
    return TS_OK;
}

/* The rejects file, with its folder locked. */
typedef struct {
    char *path;
    int folder;
    FILE *rows; /* to read; NULL if there is no such file */
    char *line;
    size_t capacity;
} locked_file;

static void unlock_file(locked_file *f)
{
    g_clear_pointer(&f->rows, fclose);
    if (f->path && f->folder >= 0)
        close(f->folder);
    g_free(f->path);
    free(f->line);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(locked_file, unlock_file)

static ts_status lock_file(const config *c, locked_file *f, ts_error *err)
{
    f->path = rejects_path(c);
    g_autofree char *folder = g_path_get_dirname(f->path);
    f->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some network file systems have no locks; the file is then as safe as runs that do not overlap. */
    while (f->folder >= 0 && flock(f->folder, LOCK_EX) != 0 && errno == EINTR)
        continue;
    f->rows = fopen(f->path, "re");
    return f->rows || errno == ENOENT ? TS_OK : error_system(err, "cannot read %s", f->path);
}

static bool next_line(locked_file *f, FILE *from, str *line)
{
    const ssize_t size = from ? getline(&f->line, &f->capacity, from) : -1;
    *line = (str){f->line, (size_t)MAX(size, 0)};
    return size > 0;
}

static ts_status open_private(const char *path, int mode, FILE **out, ts_error *err)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0600);
    *out = descriptor < 0 ? NULL : fdopen(descriptor, mode == O_APPEND ? "a" : "w");
    if (*out)
        return TS_OK;
    error_describe_errno(err, "cannot write rejected rows to %s", path);
    error_hint(err, "set `rejects` to a path in a folder that can be written");
    return TS_ERR_SYSTEM;
}

static ts_status finish_writing(FILE *file, const char *path, ts_error *err)
{
    const bool is_written =
        fflush(file) == 0 && !ferror(file) && (fsync(fileno(file)) == 0 || errno == EINVAL);
    return is_written ? TS_OK : error_system(err, "cannot write rejected rows to %s", path);
}

static str member_of(const json_t *row, const char *key)
{
    const json_t *member = json_object_get(row, key);
    return (str){json_string_value(member), json_string_length(member)};
}

static str user_of(const json_t *row)
{
    return member_of(row, json_object_get(row, "user") ? "user" : "likely_user");
}

/* Appends those of `rows`, a JSON array, whose users are not erased, and empties it. */
static ts_status append_unerased(json_t *rows, erased_test test, void *context, const char *path, FILE **out,
                                 ts_error *err)
{
    str users[ROWS_PER_TEST];
    bool erased[ROWS_PER_TEST] = {0};
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if ((users[count] = user_of(json_array_get(rows, i))).size)
            count++;
    if (test && count)
        TRY(test(context, users, count, erased, err));
    for (size_t i = 0, tested = 0; i < json_array_size(rows); i++) {
        if (user_of(json_array_get(rows, i)).size && erased[tested++])
            continue;
        if (!*out)
            TRY(open_private(path, O_APPEND, out, err));
        if (json_dumpf(json_array_get(rows, i), *out, JSON_COMPACT) != 0 || fputc('\n', *out) == EOF)
            return error_system(err, "cannot write rejected rows to %s", path);
    }
    json_array_clear(rows);
    return TS_OK;
}

/* Whether the row is new to the set, which it joins. */
static bool is_new_row(GHashTable *seen, const json_t *row)
{
    uint64_t hash = (uint64_t)json_integer_value(json_object_get(row, "line"));
    const char *const parts[] = {"source", "file", "cause", "row"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash_seeded(member_of(row, parts[i]), hash);
    return g_hash_table_add(seen, g_memdup2(&hash, sizeof hash));
}

ts_status rejects_keep(rejects *r, erased_test test, void *context, ts_error *err)
{
    if (!r->settled_bytes)
        return TS_OK;
    g_auto(locked_file) f = {0};
    TRY(lock_file(r->config, &f, err));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    str line;
    while (next_line(&f, f.rows, &line)) {
        json_auto_t *row = json_loadb(line.data, line.size, 0, NULL);
        is_new_row(seen, row);
    }
    if (fseeko(r->waiting, 0, SEEK_SET) != 0)
        return error_system(err, "cannot read rejected rows from a temporary file");
    g_autoptr(FILE) out = NULL;
    json_auto_t *rows = json_array();
    while (next_line(&f, r->waiting, &line)) {
        json_auto_t *row = json_loadb(line.data, line.size, 0, NULL);
        if (is_new_row(seen, row))
            json_array_append(rows, row);
        if (json_array_size(rows) == ROWS_PER_TEST || line.size > LONG_ROW_BYTES)
            TRY(append_unerased(rows, test, context, f.path, &out, err));
    }
    TRY(append_unerased(rows, test, context, f.path, &out, err));
    if (out)
        TRY(finish_writing(out, f.path, err));
    g_clear_pointer(&r->waiting, fclose);
    r->settled_bytes = 0;
    return TS_OK;
}

/* Rewrites the file without the lines that `drops`, whose `row` is NULL if the line is not JSON. */
static ts_status remove_rows(const config *c, bool (*drops)(const void *what, str line, const json_t *row),
                             const void *what, ts_error *err)
{
    g_auto(locked_file) f = {0};
    TRY(lock_file(c, &f, err));
    if (!f.rows || !g_file_test(f.path, G_FILE_TEST_IS_REGULAR))
        return TS_OK;
    g_autofree char *draft = g_strconcat(f.path, REJECTS_DRAFT_SUFFIX, NULL);
    g_autoptr(FILE) out = NULL;
    for (str line; next_line(&f, f.rows, &line);) {
        json_auto_t *row = json_loadb(line.data, line.size, 0, NULL);
        if (drops(what, line, row))
            continue;
        if (!out)
            TRY(open_private(draft, O_TRUNC, &out, err));
        if (fwrite(line.data, line.size, 1, out) != 1)
            break;
    }
    if (out)
        TRY(finish_writing(out, draft, err));
    if (ferror(f.rows) || (out ? rename(draft, f.path) : unlink(f.path)) != 0)
        return error_system(err, "cannot rewrite %s", f.path);
    return TS_OK;
}

static bool is_of_users(const void *what, str line, const json_t *row)
{
    text_table *users = (text_table *)what;
    if (user_of(row).size && text_table_find(users, user_of(row)) != TEXT_NONE)
        return true;
    const str text = json_object_get(row, "row") ? member_of(row, "row") : line;
    for (uint32_t i = 0; i < users->count && text.size && !json_object_get(row, "user"); i++)
        if (memmem(text.data, text.size, users->texts[i].data, users->texts[i].size))
            return true;
    return false;
}

ts_status rejects_find(const config *c, str user, json_t *rows, ts_error *err)
{
    g_auto(locked_file) f = {0};
    TRY(lock_file(c, &f, err));
    for (str line; f.rows && g_file_test(f.path, G_FILE_TEST_IS_REGULAR) && next_line(&f, f.rows, &line);) {
        json_auto_t *row = json_loadb(line.data, line.size, 0, NULL);
        if (json_object_get(row, "user") && str_equal(user_of(row), user))
            json_array_append(rows, row);
    }
    return TS_OK;
}

ts_status rejects_forget(const config *c, const str *users, size_t count, ts_error *err)
{
    g_auto(text_table) wanted = {0};
    for (size_t i = 0; i < count; i++)
        text_table_add(&wanted, users[i]);
    return remove_rows(c, is_of_users, &wanted, err);
}

static bool is_of_source(const void *source, str line, const json_t *row)
{
    (void)line;
    return !source || str_equal(member_of(row, "source"), str_of(source));
}

ts_status rejects_clear(const config *c, const char *source, ts_error *err)
{
    return remove_rows(c, is_of_source, source, err);
}
