/* Tells readers what the sources have missed. A failure is noted as soon as it is known, and its end only
 * once the input that mends it is in the store. */
#include "sync/ingest/ingest.h"

static bool is_given_by_another(const catalog *c, const source_config *source, const char *column)
{
    for (size_t i = 0; i < c->sources->len; i++) {
        const stored_source *other = catalog_source(c, i);
        for (size_t k = 0; i != source->index && k < other->columns->len; k++)
            if (g_str_equal(source_column(other, k)->name, column))
                return true;
    }
    return false;
}

static ts_status note_columns(ingest *in, const ingest_source *s, bool is_applied, ts_error *err)
{
    loaded_store *ls = in->stored;
    json_auto_t *lost = checkpoint_lost_columns(s->progress.checkpoint);
    /* A command cannot be renamed as a file can, and its column may have moved. */
    const char *column = NULL;
    json_t *input = NULL;
    void *next = NULL;
    json_object_foreach_safe(lost, next, column, input)
    {
        if (s->config->command && is_given_by_another(ls->root.catalog, s->config, column))
            json_object_del(lost, column);
    }
    if (!is_applied && !json_object_size(lost))
        return TS_OK;
    return source_failures_note_lost_columns(ls->workspace->store, &ls->root, s->config->name, lost, err);
}

ts_status ingest_note_failures(ingest *in, ts_error *err)
{
    loaded_store *ls = in->stored;
    for (const ingest_source *s = in->sources; s->config && !in->options->is_dry_run; s++)
        if (s->failed_input)
            TRY(source_failures_note(ls->workspace->store, &ls->root, s->config->name, s->failed_input,
                                     s->failure.message, err));
    return TS_OK;
}

ts_status ingest_note_outcomes(ingest *in, bool is_applied, ts_error *err)
{
    loaded_store *ls = in->stored;
    for (const ingest_source *s = in->sources; s->config && !in->options->is_dry_run; s++) {
        if (s->read_input && s->config->kind == SOURCE_TAGS)
            TRY(note_columns(in, s, is_applied, err));
        /* Configured input that has failed may since have been taken out of the configuration. */
        const input_kind read = s->config->files || s->config->command ? s->read_input : INPUT_CONFIGURED;
        if (s->read_input && !s->has_failed && is_applied)
            TRY(source_failures_note_success(ls->workspace->store, &ls->root, s->config->name, read, err));
    }
    return ingest_note_failures(in, err);
}
