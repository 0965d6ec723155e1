/* A change to how a source is read. Tags and funnels need none of this: they follow from the stored
 * timelines. */
#include "sync/ingest/ingest.h"

enum { NAMES_SHOWN = 5 };

static char *list_names(const GPtrArray *names)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < names->len && i < NAMES_SHOWN; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)g_ptr_array_index(names, i));
    if (names->len > NAMES_SHOWN)
        g_string_append_printf(list, " and %u more", names->len - NAMES_SHOWN);
    return g_string_free(list, FALSE);
}

static ts_status refuse_loss(const char *source, const char *change, const GPtrArray *gone, ts_error *err)
{
    g_autofree char *names = list_names(gone);
    error_describe(err, TS_ERR_CONFIG, "source %s %s, which would lose the events of input that is gone",
                   source, change);
    error_cause(err, "gone or rewritten, and so cannot be read again: %s", names);
    error_hint(
        err,
        "undo the change, put that input back, add a new source for the new settings and keep this one, or "
        "give up its rows, and the suppressions that they caused, with: tagsync reset --yes --source %s",
        source);
    return TS_ERR_CONFIG;
}

bool redefine_applies(const ingest *in, const ingest_source *source)
{
    const catalog *c = in->stored->root.catalog;
    return source->change == SOURCE_REPLACED || source->change == SOURCE_GAINS_DATA || (c && c->is_settling);
}

ts_status redefine_check_removed(ingest *in, ts_error *err)
{
    const loaded_store *ls = in->stored;
    for (size_t i = 0; ls->root.catalog && i < ls->root.catalog->sources->len; i++) {
        const stored_source *stored = catalog_source(ls->root.catalog, i);
        const source_config *kept = NULL;
        if (definitions_find_source(ls->config->definitions, stored->name, &kept, &(ts_error){0}) == TS_OK)
            continue;
        g_auto(source_progress) old = {0};
        TRY(progress_load(ls->workspace->store, stored->number, &old, err));
        g_autoptr(GPtrArray) gone = checkpoint_gone_by_stat(old.checkpoint, ls->config);
        if (gone->len)
            return refuse_loss(stored->name, "is no longer in the configuration", gone, err);
    }
    return TS_OK;
}

/* The configured input, files that were once named on the command line, and what this run was given. */
static ts_status read_everything(ingest *in, ingest_source *source, source_request request,
                                 const checkpoint *known, ts_error *err)
{
    const char *const *given = request.paths;
    g_autoptr(GPtrArray) paths = checkpoint_paths(known, request.config);
    request.paths = NULL;
    request.skips_command = false;
    TRY(ingest_read_source(in, source, &request, err));
    for (; given && *given; given++)
        g_ptr_array_add(paths, g_strdup(*given));
    if (!paths->len)
        return TS_OK;
    g_ptr_array_add(paths, NULL);
    request.paths = (const char *const *)paths->pdata;
    return ingest_read_source(in, source, &request, err);
}

static ts_status replace(ingest *in, ingest_source *source, source_request *request, ts_error *err)
{
    g_autoptr(checkpoint) old = g_steal_pointer(&source->progress.checkpoint);
    g_autoptr(GPtrArray) gone_already = checkpoint_gone_by_stat(old, request->config);
    progress_start(&source->progress);
    request->checkpoint = source->progress.checkpoint;
    /* A command or stdin may hand its rows over only once, so they are not read for a change that will be
     * refused. */
    if (source->config->command && gone_already->len)
        return refuse_loss(source->config->name, "is to be read differently", gone_already, err);
    source_request anew = *request;
    anew.former = old;
    TRY(read_everything(in, source, anew, old, err));
    g_autoptr(GPtrArray) gone = checkpoint_gone_since(old, source->progress.checkpoint);
    return gone->len ? refuse_loss(source->config->name, "is to be read differently", gone, err) : TS_OK;
}

ts_status redefine_read_again(ingest *in, ingest_source *source, source_request *request, ts_error *err)
{
    if (source->change == SOURCE_REPLACED)
        return replace(in, source, request, err);
    if (source->change == SOURCE_GAINS_DATA)
        checkpoint_doubt(request->checkpoint, 0);
    TRY(read_everything(in, source, *request, request->checkpoint, err));
    g_autoptr(GPtrArray) gone = checkpoint_gone(request->checkpoint, true);
    if (gone->len && source->change == SOURCE_SAME)
        return refuse_loss(source->config->name, "was being read anew when a run was cut short", gone, err);
    g_autofree char *names = list_names(gone);
    if (gone->len)
        observer_note(request->observer,
                      "source %s was read again, but some input is gone, so its events stay as they were: %s",
                      source->config->name, names);
    return TS_OK;
}
