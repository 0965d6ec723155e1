/* The file holds each id as a byte of length and its text, in order. Memory holds only where every 32nd
 * starts. */
#include "sync/query/ids.h"

#include "mapping/model/user_id.h"
#include "mapping/output/csv.h"
#include "sync/base/sorter.h"
#include "sync/source/table.h"

enum { BLOCK_IDS = 32 };

struct id_set {
    GMappedFile *mapped;
    str bytes;
    GArray *blocks; /* of size_t */
    uint64_t count;
    bool is_blank;
};

typedef struct {
    id_set *set;
    FILE *file;
    size_t written;
    buffer previous;
} set_writer;

static ts_status write_id(void *context, str user, str payload G_GNUC_UNUSED, ts_error *err G_GNUC_UNUSED)
{
    set_writer *w = context;
    if (str_equal(user, buffer_str(&w->previous)))
        return TS_OK;
    if (w->set->count++ % BLOCK_IDS == 0)
        g_array_append_val(w->set->blocks, w->written);
    fputc((int)user.size, w->file);
    fwrite(user.data, 1, user.size, w->file);
    w->written += 1 + user.size;
    w->previous.size = 0;
    buffer_add_str(&w->previous, user);
    return TS_OK;
}

static ts_status fill(set_writer *w, sorter *ids, ts_error *err)
{
    g_autoptr(GError) failure = NULL;
    TRY(sorter_drain(ids, UINT64_MAX, write_id, w, err));
    TRY(scratch_file_check(w->file, err));
    w->set->mapped = g_mapped_file_new_from_fd(fileno(w->file), FALSE, &failure);
    if (!w->set->mapped)
        return error_set(err, TS_ERR_SYSTEM, "cannot keep the list of ids: %s", failure->message);
    w->set->bytes = (str){g_mapped_file_get_contents(w->set->mapped), w->written};
    return TS_OK;
}

ts_status id_set_from_sorter(sorter *ids, id_set **out, ts_error *err)
{
    g_autoptr(id_set) set = g_new0(id_set, 1);
    set->blocks = g_array_new(FALSE, FALSE, sizeof(size_t));
    set_writer w = {.set = set};
    TRY(scratch_file_open(&w.file, err));
    const ts_status status = fill(&w, ids, err);
    fclose(w.file);
    buffer_free(&w.previous);
    *out = status == TS_OK ? g_steal_pointer(&set) : NULL;
    return status;
}

ts_status id_set_of(const str *users, size_t count, id_set **out, ts_error *err)
{
    g_autoptr(sorter) ids = sorter_new(SORTER_MEMORY_BYTES);
    *out = NULL;
    for (size_t i = 0; i < count; i++) {
        g_assert(users[i].size <= USER_ID_MAX_BYTES);
        TRY(sorter_add(ids, users[i], STR(""), err));
    }
    return id_set_from_sorter(ids, out, err);
}

ts_status id_from_cell(str text, input_format format, str *user, ts_error *err)
{
    /* Other marks may be an id's own, as in an export of IP addresses; unknown_ids.c looks into those. */
    g_auto(buffer) digits = {0};
    if (format == FORMAT_CSV && id_without_thousands_marks(&digits, str_trim(text)) &&
        memchr(text.data, ',', text.size)) {
        error_describe(err, TS_ERR_DATA, "the user id \"%.*s\" has been formatted as an amount",
                       STR_ARG(text));
        error_hint(err, "save the ids without separators; if they really have them, use JSON Lines");
        return TS_ERR_DATA;
    }
    return user_id_normalise(format == FORMAT_CSV ? csv_unguard(str_trim(text)) : text, user, err);
}

static ts_status add_cell(sorter *ids, const table_reader *t, str text, ts_error *err)
{
    str user;
    TRY(id_from_cell(text, table_format(t), &user, err));
    return user.size ? sorter_add(ids, user, STR(""), err) : TS_OK;
}

/* Ignores letter case and whatever is not a letter or a digit, so "User ID" is "userid". */
static bool is_heading(str column, const char *heading)
{
    for (size_t i = 0; i < column.size; i++) {
        const char c = g_ascii_tolower(column.data[i]);
        if (c == *heading && c)
            heading++;
        else if (c != ' ' && c != '_' && c != '-')
            return false;
    }
    return !*heading;
}

/* A plain "id" counts only by itself: beside other columns it is as likely to be an order's. */
static bool find_heading(const str *columns, size_t count, size_t *index)
{
    static const char *const HEADINGS[] = {"userid", "uid", "user", "customerid", "memberid", "distinctid"};
    for (size_t h = 0; h < G_N_ELEMENTS(HEADINGS); h++)
        for (*index = 0; *index < count; ++*index)
            if (is_heading(columns[*index], HEADINGS[h]))
                return true;
    *index = 0;
    return count == 1 && is_heading(columns[0], "id");
}

/* With no known heading, the first line of a single column is taken as an id. If it is a heading after all,
 * it matches nobody; dropping it could lose a user. */
static ts_status choose_column(sorter *ids, const table_reader *t, size_t *index, bool *is_bare,
                               ts_error *err)
{
    size_t count = 0;
    const str *columns = table_columns(t, &count);
    if (find_heading(columns, count, index) || count == 0)
        return TS_OK;
    while (count > 1 && !columns[count - 1].size) /* lines that end in a separator */
        count--;
    *is_bare = count == 1;
    if (*is_bare)
        return table_format(t) == FORMAT_CSV ? add_cell(ids, t, columns[0], err) : TS_OK;
    error_describe(err, TS_ERR_DATA, "cannot tell which of the %zu columns has the user ids", count);
    error_hint(err, "give one id a line, or start with a header that calls their column user_id");
    return TS_ERR_DATA;
}

static ts_status read_ids(sorter *ids, table_reader *t, uint64_t *line, const observer *o, ts_error *err)
{
    size_t column = 0;
    bool is_bare = false;
    TRY(choose_column(ids, t, &column, &is_bare, err));
    for (;;) {
        table_row row;
        TRY(observer_check(o, err));
        TRY(table_next(t, &row, err));
        if (row.is_end)
            return TS_OK;
        *line = row.line;
        if (row.problem)
            return error_set(err, TS_ERR_DATA, "cannot read a user id: %s", row.problem);
        for (size_t i = 1; is_bare && table_format(t) == FORMAT_CSV && i < row.cell_count; i++)
            if (str_trim(row.cells[i]).size)
                return error_set(err, TS_ERR_DATA, "the line has more than one value");
        /* A row of JSON that lacks the id has more likely called it something else. */
        if (table_format(t) == FORMAT_JSONL && !row.cells[column].size)
            return error_set(err, TS_ERR_DATA, "the row has no user_id");
        TRY(add_cell(ids, t, row.cells[column], err));
    }
}

ts_status id_set_read(const char *path, const observer *o, id_set **out, ts_error *err)
{
    const table_options options = {
        .needed = "user_id", .encoding_hint = "save the list as UTF-8", .observer = o};
    g_autoptr(table_reader) t = NULL;
    g_autoptr(sorter) ids = sorter_new(SORTER_MEMORY_BYTES);
    uint64_t line = 1;
    *out = NULL;
    ts_status status = table_open(path, &options, &t, err);
    if (status == TS_OK)
        status = read_ids(ids, t, &line, o, err);
    if (status == TS_ERR_DATA && t)
        error_prefix(err, "%s:%" G_GUINT64_FORMAT ": ", path, line);
    TRY(status);
    TRY(id_set_from_sorter(ids, out, err));
    size_t columns = 0;
    table_columns(t, &columns);
    (*out)->is_blank = columns == 0;
    return TS_OK;
}

void id_set_free(id_set *set)
{
    if (!set)
        return;
    if (set->mapped)
        g_mapped_file_unref(set->mapped);
    g_array_unref(set->blocks);
    g_free(set);
}

uint64_t id_set_size(const id_set *set)
{
    return set->count;
}

bool id_set_is_blank(const id_set *set)
{
    return set->is_blank;
}

bool id_set_next(const id_set *set, size_t *position, str *user)
{
    if (*position >= set->bytes.size)
        return false;
    *user = (str){set->bytes.data + *position + 1, (uint8_t)set->bytes.data[*position]};
    *position += 1 + user->size;
    return true;
}

bool id_set_has(const id_set *set, str user)
{
    size_t low = 0, high = set->blocks->len, position = 0;
    str found = {0};
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        position = g_array_index(set->blocks, size_t, middle);
        id_set_next(set, &position, &found);
        *(str_compare(found, user) <= 0 ? &low : &high) = middle;
    }
    position = high ? g_array_index(set->blocks, size_t, low) : 0;
    int order = -1;
    while (order < 0 && id_set_next(set, &position, &found))
        order = str_compare(found, user);
    return order == 0;
}
