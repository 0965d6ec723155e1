#include "sync/source/init.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "mapping/base/path.h"
#include "mapping/base/time_parse.h"
#include "sync/source/table.h"

enum { MAX_UNREADABLE_ROWS = 100000 };

static ts_status fill_sample(table_reader *t, sample *s, const char *path, const observer *o, ts_error *err)
{
    s->format = table_format(t);
    s->delimiter = table_delimiter(t);
    size_t unreadable = 0, count = 0;
    ts_error first = {0};
    for (bool wants_more = true; wants_more;) {
        table_row row;
        TRY(table_next(t, &row, err));
        s->is_whole = row.is_end;
        if (row.problem && !unreadable++)
            error_describe(&first, TS_ERR_DATA, "%s:%" G_GUINT64_FORMAT ": %s", path, row.line, row.problem);
        if (row.is_bad_text)
            error_hint(&first, "name its encoding with --encoding, such as GBK or Windows-1252");
        wants_more = row.problem
                         ? unreadable < MAX_UNREADABLE_ROWS
                         : !row.is_end && sample_add(s, table_columns(t, &count), row.cells, row.cell_count);
    }
    if (!unreadable)
        return TS_OK;
    const bool is_misread =
        unreadable > s->row_count || (*first.hint && unreadable > 1 && unreadable * 4 > s->row_count);
    error_prefix(&first, "%zu of %zu rows cannot be read; ", unreadable, unreadable + s->row_count);
    if (!is_misread)
        observer_note_error(o, &first);
    *err = first;
    return is_misread ? TS_ERR_DATA : TS_OK;
}

static ts_status take_sample(const char *path, const char *encoding, const observer *o, sample *s,
                             ts_error *err)
{
    table_options options = {.encoding = encoding,
                             .encoding_hint =
                                 "name its encoding with --encoding, such as UTF-16, GBK or Windows-1252",
                             .observer = o};
    g_auto(GStrv) numbered = NULL;
    g_autoptr(table_reader) t = NULL;
    TRY(table_open(path, &options, &t, err));
    size_t count = 0;
    const str *names = table_columns(t, &count);
    s->has_no_header = table_format(t) == FORMAT_CSV && sample_is_row(names, count);
    if (s->has_no_header) {
        numbered = g_new0(char *, count + 1);
        for (size_t i = 0; i < count; i++)
            numbered[i] = g_strdup_printf("column_%zu", i + 1);
        options.columns = (const char *const *)numbered;
        g_clear_pointer(&t, table_close);
        TRY(table_open(path, &options, &t, err));
    }
    return fill_sample(t, s, path, o, err);
}

static ts_status refuse_existing(const char *path, ts_error *err)
{
    error_describe(err, TS_ERR_REFUSED, "%s already exists, and init never replaces a file", path);
    error_hint(err, "move it away, or name another with -c");
    return TS_ERR_REFUSED;
}

static ts_status write_new_file(const char *path, str content, ts_error *err)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno == EEXIST ? refuse_existing(path, err) : error_system(err, "cannot write %s", path);
    const bool is_written = write(descriptor, content.data, content.size) == (ssize_t)content.size;
    if (close(descriptor) == 0 && is_written)
        return TS_OK;
    error_describe_errno(err, "cannot write %s", path);
    unlink(path);
    return TS_ERR_SYSTEM;
}

static void summarise_id(json_t *summary, const guess *g)
{
    const guessed_id *id = &g->id;
    if (id->doubt)
        json_object_set_new(summary, "unused_key",
                            json_pack("{ss ss}", "column", id->column->name, "cause", id->doubt));
    else if (id->column)
        json_object_set_new(summary, id->is_within_user ? "id" : "key",
                            json_pack("[ss*]", id->column->name, id->has_event ? g->event->name : NULL));
}

static json_t *summarise(const guess *g)
{
    const sample *s = g->sample;
    json_t *fields = json_object(), *steps = json_array();
    for (size_t i = 0; i < g->field_count; i++)
        json_object_set_new(fields, g->fields[i].name, json_string(g->fields[i].column->name));
    for (size_t i = 0; i < g->step_count; i++)
        json_array_append_new(steps, json_string(g->steps[i].data));
    json_t *summary =
        json_pack("{s:s, s:s, s:s, s:b, s:I, s:b, s:o, s:o, s:s*}", "name", g->name, "kind",
                  g->is_tags ? "tags" : "events", "format", format_name(s->format), "has_header",
                  !s->has_no_header, "rows", (json_int_t)s->row_count, "is_whole_file", s->is_whole, "fields",
                  fields, "funnel", steps, "time_format", g->time_format);
    const struct {
        const char *role;
        const sample_column *column;
    } roles[] = {{"user", g->user},   {"device", g->device}, {"time", g->time},
                 {"clock", g->clock}, {"event", g->event},   {"session", g->session}};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (roles[i].column)
            json_object_set_new(summary, roles[i].role, json_string(roles[i].column->name));
    summarise_id(summary, g);
    if (g->time) {
        json_object_set_new(summary, "first_time",
                            json_string(time_text_of(g->first_us, g->givens->zone).text));
        json_object_set_new(summary, "last_time",
                            json_string(time_text_of(g->last_us, g->givens->zone).text));
    }
    return summary;
}

static ts_status check_arguments(const char *data_path, const char *config_file, guess_givens *givens,
                                 ts_error *err)
{
    if (access(config_file, F_OK) == 0)
        return refuse_existing(config_file, err);
    const bool is_stream = g_str_equal(data_path, "-") ||
                           (access(data_path, F_OK) == 0 && !g_file_test(data_path, G_FILE_TEST_IS_REGULAR));
    if (is_stream)
        return error_set(err, TS_ERR_CONFIG,
                         "init needs a file that sync can read later, not a folder or a stream");
    if (!g_utf8_validate(givens->file, -1, NULL))
        return error_set(err, TS_ERR_CONFIG, "the path of %s is not UTF-8, so YAML cannot hold it",
                         data_path);
    if (givens->time_format)
        TRY(time_format_check(givens->time_format, err));
    return zone_find(givens->zone_name ? givens->zone_name : "UTC", &givens->zone, err);
}

ts_status init_config(const char *data_path, const char *config_file, const guess_givens *said,
                      const observer *o, json_t **summary, ts_error *err)
{
    g_autofree char *data = g_canonicalize_filename(data_path, NULL),
                    *whole_path = g_canonicalize_filename(config_file, NULL);
    g_autofree char *directory = g_path_get_dirname(whole_path);
    guess_givens givens = *said;
    givens.file = path_from(directory, data);
    givens.now_us = g_get_real_time();
    givens.random = g_random_int();
    TRY(check_arguments(data_path, config_file, &givens, err));

    g_auto(sample) s = {0};
    g_auto(guess) g = {0};
    TRY(take_sample(data_path, givens.encoding, o, &s, err));
    const ts_status guessed = guess_from(&s, &givens, &g, err);
    if (guessed != TS_OK) {
        error_prefix(err, "%s: ", data_path);
        return guessed;
    }
    g_auto(buffer) yaml = {0};
    guess_write(&yaml, &g);
    TRY(write_new_file(config_file, buffer_str(&yaml), err));
    *summary = summarise(&g);
    return TS_OK;
}
