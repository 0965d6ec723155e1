/* Finds out what a request is to read, and reads it. */
#include "sync/source/rotation.h"

#include <unistd.h>

static bool has_had_input(const ledger *l)
{
    return g_hash_table_size(l->entries) > g_hash_table_size(l->unread_files);
}

/* One glob of several may well have nothing yet, as for the compressed logs of a new service. */
static ts_status list_globs(intake *in, ts_error *err)
{
    const source_request *request = in->request;
    const char *empty = NULL;
    for (const char *const *pattern = request->source->files; pattern && *pattern; pattern++) {
        const unsigned before = in->files->len;
        TRY(intake_absorb(in, NULL, listing_add_glob(in->files, request->config, *pattern, err), err));
        empty = !empty && in->files->len == before ? *pattern : empty;
    }
    if (!empty || has_had_input(request->checkpoint))
        return TS_OK;
    const ts_status status = listing_refuse_empty(request->config, request->source, empty, err);
    if (!in->files->len)
        return intake_absorb(in, NULL, status, err);
    observer_note_error(request->observer, err);
    return TS_OK;
}

/* Files that were once named on the command line are read again too, if the store may lack their rows. */
static void list_doubted(intake *in)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(in->request->checkpoint); entry_next(&at, &e);) {
        if (!e->is_doubted || !entry_is_on_disk(e, in->request->config))
            continue;
        g_autofree char *path = config_path(in->request->config, e->name);
        ts_error vanished;
        (void)listing_add_path(in->files, in->request->config, path, &vanished);
    }
}

static void begin_ledger(const source_request *request, bool lists_all)
{
    ledger *l = request->checkpoint;
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        e->is_claimed = false;
        e->is_found &= !lists_all;
        e->was_just_read &= !l->was_saved;
    }
    l->was_saved = false;
    l->has_listed_all |= lists_all;
    l->config = request->config;
    l->source = request->source;
}

static ts_status read_files(intake *in, ts_error *err)
{
    for (const char *const *path = in->request->paths; path && *path; path++)
        TRY(intake_absorb(in, NULL, listing_add_path(in->files, in->request->config, *path, err), err));
    if (!in->request->paths) {
        TRY(list_globs(in, err));
        list_rotated(in);
        list_doubted(in);
    }
    listing_sort(in->files, source_uses_file(in->request->source));
    TRY(intake_read_files(in, err));
    for (unsigned i = 0; i < in->files->len; i++) {
        const listed_file *file = &g_array_index(in->files, listed_file, i);
        if (file->is_stream)
            TRY(intake_read_stream(in, file->path ? "a pipe" : file->name,
                                   (stream_origin){.path = file->path, .fd = STDIN_FILENO}, err));
    }
    return TS_OK;
}

static bool has_body(const source_request *request)
{
    return request->body != NULL;
}

static ts_status read_body(intake *in, ts_error *err)
{
    return intake_read_stream(in, REQUEST_NAME, (stream_origin){.bytes = in->request->body}, err);
}

static bool has_files(const source_request *request)
{
    return !request->body;
}

static bool has_command(const source_request *request)
{
    return !request->body && !request->paths && request->source->command && !request->skips_command;
}

/* The kinds of input. Each adds rows to the batch, and notes in the checkpoint how far it has come. */
static const struct {
    bool (*is_in)(const source_request *request);
    ts_status (*read)(intake *in, ts_error *err);
} KINDS[] = {{has_body, read_body}, {has_files, read_files}, {has_command, intake_read_command}};

/* JSON has no header to catch a misspelt key. Later runs may be too small to have every key, and pass. */
static void note_unseen_keys(const intake *in)
{
    const source_config *source = in->request->source;
    for (size_t i = 0; in->is_key_seen && i < source->input_count; i++)
        if (!in->is_key_seen[i])
            observer_note(in->request->observer,
                          "source %s: no row has \"%s\"; check its spelling and letter case", source->name,
                          source->inputs[i].name);
}

ts_status source_read(const source_request *request, source_totals *totals, ts_error *err)
{
    g_auto(intake) in = {.request = request,
                         .totals = totals,
                         .imports = batch_imported_tags(request->batch),
                         .files = listing_new()};
    const bool is_first = !has_had_input(request->checkpoint);
    const bool lists_all = !request->body && !request->paths;
    begin_ledger(request, lists_all);
    ts_status status = TS_OK;
    for (size_t i = 0; status == TS_OK && i < G_N_ELEMENTS(KINDS); i++)
        if (KINDS[i].is_in(request))
            status = KINDS[i].read(&in, err);
    if (status == TS_OK)
        ledger_prune(request->checkpoint, lists_all);
    if (status == TS_OK && is_first && !request->body)
        note_unseen_keys(&in);
    if (in.later_failures > MAX_NOTES)
        observer_note(request->observer, "source %s: %u more files failed", request->source->name,
                      in.later_failures - MAX_NOTES);
    if (status == TS_OK && in.failure.status != TS_OK) {
        *err = in.failure;
        status = err->status;
    }
    return status;
}

bool source_has_news(const config *c, const source_config *source, const checkpoint *l)
{
    g_autoptr(GArray) files = listing_new();
    ts_error unreadable;
    for (const char *const *pattern = source->files; pattern && *pattern; pattern++)
        (void)listing_add_glob(files, c, *pattern, &unreadable);
    listing_sort(files, source_uses_file(source));
    for (unsigned i = 0; i < files->len; i++) {
        const listed_file *file = &g_array_index(files, listed_file, i);
        const file_stamp *failed = g_hash_table_lookup(l->failed, file->name);
        if (!file_is_settled(g_hash_table_lookup(l->by_name, file->name), file, true) &&
            !(failed && memcmp(failed, &file->stamp, sizeof *failed) == 0))
            return true;
    }
    return false;
}

char *source_missing_folder(const config *c, const source_config *source)
{
    g_autofree char *first = NULL;
    for (const char *const *pattern = source->files; pattern && *pattern; pattern++) {
        g_autofree char *fixed = g_strndup(*pattern, strcspn(*pattern, "*?[{\\"));
        g_autofree char *folder = g_path_get_dirname(fixed);
        g_autofree char *path = config_path(c, folder);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return NULL;
        first = first ? first : g_steal_pointer(&folder);
    }
    return g_steal_pointer(&first);
}
