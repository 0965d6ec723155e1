#include "sync/cli/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mapping/output/terminal.h"
#include "sync/cli/commands.h"

static ts_status write_lines(void *context, str lines, ts_error *err)
{
    const cli_output *o = context;
    g_auto(buffer) safe = {0};
    if (o->is_terminal) {
        console_clear();
        terminal_write_lines(&safe, lines);
        lines = buffer_str(&safe);
    }
    return fwrite(lines.data, 1, lines.size, o->stream) == lines.size
               ? TS_OK
               : error_system(err, "cannot write %s", o->name);
}

/* Makes the new name last through a power cut, since --changes is about to count on it. Not every file system
 * can. */
static void sync_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

/* An unnamed file can only be given a name that is free. */
static bool give_name(cli_output *o)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", fileno(o->stream));
    o->is_unnamed = linkat(AT_FDCWD, handle, AT_FDCWD, o->temporary, AT_SYMLINK_FOLLOW) != 0;
    return !o->is_unnamed;
}

static ts_status finish(void *context, ts_error *err)
{
    cli_output *o = context;
    if (fflush(o->stream) != 0 ||
        (o->temporary && (fsync(fileno(o->stream)) != 0 || (o->is_unnamed && !give_name(o)) ||
                          rename(o->temporary, o->path) != 0)))
        return error_system(err, "cannot write %s", o->name);
    if (o->temporary)
        sync_folder(o->path);
    g_clear_pointer(&o->temporary, g_free);
    return TS_OK;
}

/* A file beside the real one. It has no name until it is whole, so a kill leaves no part of a list behind; on
 * a file system that cannot do that, such as NFS, it is hidden. A replaced file keeps its permissions, and a
 * link stays a link. */
static FILE *open_beside(cli_output *o, const struct stat *existing)
{
    o->path = existing ? realpath(o->name, NULL) : g_strdup(o->name);
    if (!o->path)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(o->path);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *temporary = g_strdup_printf("%s/.tagsync-%s", folder, unique);
    const mode_t mode = existing ? 0600 : 0666;
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    o->is_unnamed = descriptor >= 0;
    if (!o->is_unnamed)
        descriptor = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0)
        return NULL;
    o->temporary = g_steal_pointer(&temporary);
    if (existing)
        fchmod(descriptor, existing->st_mode & 0777);
    return fdopen(descriptor, "w");
}

ts_status cli_output_open(const char *path, cli_output *out, ts_error *err)
{
    *out = (cli_output){.sink = {write_lines, finish, out}, .stream = stdout, .name = "the output"};
    if (path && strcmp(path, "-") != 0) {
        struct stat existing;
        const bool exists = stat(path, &existing) == 0;
        out->name = path;
        /* A device or a pipe cannot be replaced. */
        out->stream = exists && !S_ISREG(existing.st_mode) ? fopen(path, "we")
                                                           : open_beside(out, exists ? &existing : NULL);
        if (!out->stream)
            return error_system(err, "cannot write %s", path);
    }
    out->is_terminal = isatty(fileno(out->stream));
    return TS_OK;
}

void cli_output_close(cli_output *o)
{
    if (o->stream && o->stream != stdout)
        fclose(o->stream);
    if (o->temporary)
        unlink(o->temporary);
    g_free(o->temporary);
    g_free(o->path);
    *o = (cli_output){0};
}

ts_status cli_output_format(const cli *c, output_format *out, ts_error *err)
{
    const char *format = cli_text(c, "format"), *path = cli_text(c, "output");
    if (format)
        return output_format_parse(format, out, err);
    if (path && g_regex_match_simple("\\.(xlsx?|gz|zip|zst|parquet)$", path, G_REGEX_RAW, 0)) {
        error_describe(err, TS_ERR_CONFIG, "%s would hold plain text, whatever its name says", path);
        error_hint(err, "name it .csv or .jsonl");
        return TS_ERR_CONFIG;
    }
    if (path && g_str_has_suffix(path, ".csv"))
        *out = OUTPUT_CSV;
    else if (c->json || (path && (g_str_has_suffix(path, ".jsonl") || g_str_has_suffix(path, ".ndjson"))))
        *out = OUTPUT_JSONL;
    return TS_OK;
}

void cli_print_table(const table *t)
{
    g_auto(buffer) text = {0};
    table_write(t, &text);
    console_clear();
    fputs(buffer_text(&text), stdout);
}

value cli_value_of(const json_t *scalar)
{
    if (json_is_string(scalar))
        return value_string((str){json_string_value(scalar), json_string_length(scalar)});
    if (json_is_real(scalar))
        return value_double(json_real_value(scalar));
    return json_is_integer(scalar) ? value_integer(json_integer_value(scalar)) : value_missing();
}

static ts_status read_format(const cli *c, row_format *format, ts_error *err)
{
    const char *name = cli_text(c, "format");
    if (name && c->json)
        return error_set(err, TS_ERR_CONFIG, "give --json or --format, not both");
    const char *path = cli_text(c, "output");
    output_format for_programs = OUTPUT_CSV;
    if (g_strcmp0(name, "table") == 0)
        *format = ROWS_AS_TABLE;
    else if (cli_output_format(c, &for_programs, err) != TS_OK)
        return !name ? err->status
                     : error_set(err, TS_ERR_CONFIG, "--format is table, csv or jsonl, not \"%s\"", name);
    else if (c->json || for_programs == OUTPUT_JSONL)
        *format = ROWS_AS_JSON_LINES;
    else if (name || path)
        *format = ROWS_AS_CSV;
    return TS_OK;
}

ts_status rows_output_open(const cli *c, row_format usual, rows_output *out, ts_error *err)
{
    TRY(read_format(c, &usual, err));
    const ts_status status = cli_output_open(cli_text(c, "output"), &out->file, err);
    if (status != TS_OK) {
        cli_output_close(&out->file);
        return status;
    }
    out->rows = (row_text){.format = usual, .write = out->file.sink.write, .context = out->file.sink.context};
    out->sink = row_text_sink(&out->rows);
    return TS_OK;
}

ts_status rows_output_end(rows_output *out, ts_status status, ts_error *err)
{
    status = row_text_end(&out->rows, status, err);
    if (status == TS_OK)
        status = out->file.sink.finish(out->file.sink.context, err);
    cli_output_close(&out->file);
    return status;
}
