/* Reads the first block of each of a source's files as a run would, and keeps nothing. */
#include "sync/source/command.h"
#include "sync/source/intake.h"

enum { MAX_PROBLEMS = 20 };

static ts_status check_file(intake *in, const listed_file *file, ts_error *err)
{
    g_auto(feed) f = {0};
    const ts_status opened =
        source_open_feed(in->request->source, (stream_origin){.path = file->path}, &f, err);
    if (f.layout.is_header_unended || (opened == TS_OK && f.layout.is_empty))
        return TS_OK;
    TRY(opened);
    f.is_drained = true;
    g_auto(row_reader) p = {.feed = &f, .plan.file = file->name};
    TRY(intake_prepare(in, &p, err));
    const span whole = {UINT64_MAX, NULL};
    p.spans = &whole;
    TRY(row_reader_rows(&p, err));
    intake_count(in->totals, &p);
    /* A sample with no users says little about the rest of a long file. */
    return row_reader_judge(&p, (row_counts){0}, f.passed.size < file->stamp.size / 2, err);
}

void source_check(config *c, const source_config *source, spelling *names, GArray *problems)
{
    g_autoptr(checkpoint) unused = checkpoint_new(0);
    const source_request request = {.config = c, .source = source, .checkpoint = unused, .names = names};
    g_auto(imported_tags) imports = {0};
    g_autoptr(GArray) met = g_array_new(FALSE, FALSE, sizeof(met_tag));
    source_totals totals = {.imported_tags = met};
    g_auto(intake) in = {.request = &request, .totals = &totals, .imports = &imports, .files = listing_new()};
    GArray *files = in.files;
    ts_error err;
    if (source->command && command_check(c, source, &err) != TS_OK)
        g_array_append_val(problems, err);
    for (const char *const *pattern = source->files; pattern && *pattern; pattern++)
        if (listing_add_glob(files, c, *pattern, &err) != TS_OK)
            g_array_append_val(problems, err);
    if (source->files && !files->len && listing_refuse_empty(c, source, source->files[0], &err) != TS_OK)
        g_array_append_val(problems, err);
    listing_sort(files, true);
    for (unsigned i = 0, found = 0; i < files->len && found < MAX_PROBLEMS; i++) {
        const listed_file *file = &g_array_index(files, listed_file, i);
        if (check_file(&in, file, &err) == TS_OK)
            continue;
        error_prefix(&err, "%s: ", file->name);
        g_array_append_val(problems, err);
        found++;
    }
    g_autoptr(catalog) trial = catalog_new("");
    if (catalog_adopt(trial, c->definitions, &err) != TS_OK ||
        catalog_add_tags(trial, catalog_source(trial, source->index), met, &imports, &err) != TS_OK)
        g_array_append_val(problems, err);
}
