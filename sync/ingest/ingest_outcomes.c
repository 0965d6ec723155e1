/* Tells readers what the sources have given and missed. A failure is noted as soon as it is known, and its
 * end only once the input that mends it is in the store. */
#include "sync/ingest/ingest.h"
#include "sync/workspace/source_activity.h"

static ts_status note_gaps(ingest *in, const ingest_source *s, bool is_applied, ts_error *err)
{
    loaded_store *ls = in->stored;
    json_auto_t *gaps = checkpoint_gaps(s->progress.checkpoint);
    if (!is_applied && !json_array_size(gaps))
        return TS_OK;
    return source_failures_note_gaps(ls->workspace->store, &ls->root, s->config->name, gaps, err);
}

ts_status ingest_note_lost(ingest *in, const ingest_source *s, const char *name, ts_error *err)
{
    loaded_store *ls = in->stored;
    g_autofree char *mark = g_strconcat("0 ", name, NULL);
    return in->options->is_dry_run
               ? TS_OK
               : source_failures_note_lost(ls->workspace->store, &ls->root, s->config->name, mark, true, err);
}

/* A loss stays on record while it holds lists up. */
static ts_status settle_lost(ingest *in, const ingest_source *s, ts_error *err)
{
    enum { MOST_NOTES = 5 };
    loaded_store *ls = in->stored;
    const char *source = s->config->name;
    g_autoptr(GPtrArray) lost = source_failures_lost(&ls->root, source);
    const bool has_looked = s->read_input == INPUT_CONFIGURED || (!s->config->files && !s->config->command);
    const bool matters = lost->len && ingest_feeds_suppress(in, s);
    for (size_t i = 0, told = 0; i < lost->len; i++) {
        const char *mark = g_ptr_array_index(lost, i);
        const bool is_back = checkpoint_has_found(s->progress.checkpoint, mark);
        if (!is_back && has_looked && !in->options->body && told++ < MOST_NOTES)
            observer_note(ls->workspace->observer,
                          "source %s: the store has lost rows of %s, which cannot be read again%s", source,
                          name_in_mark(mark), in->options->accepts ? "" : "; supply it again");
        if (is_back || in->options->accepts || (has_looked && !in->options->body && !matters))
            TRY(source_failures_note_lost(ls->workspace->store, &ls->root, source, mark, false, err));
    }
    return TS_OK;
}

static ts_status note_activity(ingest *in, const ingest_source *s, ts_error *err)
{
    loaded_store *ls = in->stored;
    const source_totals *read = &s->totals;
    source_activity a = activity_of(&ls->root, s->config->name);
    if (*read->latest_input) {
        g_strlcpy(a.input, read->latest_input, sizeof a.input);
        a.read_us = root_now_us(&ls->root);
        a.rows = read->rows_read;
        a.rows_rejected = read->rows_rejected;
        a.cells_rejected = read->cells_rejected;
        a.rejected_in_a_row = 2 * a.rows_rejected > a.rows ? a.rejected_in_a_row + a.rows_rejected : 0;
    }
    if (s->read_input == INPUT_CONFIGURED) {
        g_autofree char *folder = source_missing_folder(ls->config, s->config);
        if (folder && !s->has_failed && !(in->is_following && *a.missing_folder))
            observer_note(ls->workspace->observer, "source %s: the folder %s is gone", s->config->name,
                          folder);
        g_strlcpy(a.missing_folder, folder ? folder : "", sizeof a.missing_folder);
        a.place = activity_place(ls->config);
    }
    a.rejected_in_a_row = in->options->accepts ? 0 : a.rejected_in_a_row;
    return activity_save(ls->workspace->store, &ls->root, s->config->name, &a, err);
}

static ts_status note_applied(ingest *in, const ingest_source *s, ts_error *err)
{
    loaded_store *ls = in->stored;
    /* Configured input that has failed may since have been taken out of the configuration. */
    const bool has_none = !s->config->files && !s->config->command;
    const input_kind read =
        has_none && (s->read_input || in->options->accepts) ? INPUT_CONFIGURED : s->read_input;
    if (read && !s->has_failed)
        TRY(source_failures_note_success(ls->workspace->store, &ls->root, s->config->name, read, err));
    TRY(settle_lost(in, s, err));
    return note_activity(in, s, err);
}

static ts_status note_failures(ingest *in, ts_error *err)
{
    loaded_store *ls = in->stored;
    for (const ingest_source *s = in->sources; s->config && !in->options->is_dry_run; s++)
        if (s->failed_input)
            TRY(source_failures_note(ls->workspace->store, &ls->root, s->config->name, s->failed_input,
                                     s->failure.message, err));
    return TS_OK;
}

ts_status ingest_note_unstored(ingest *in, const ts_error *why, ts_error *err)
{
    loaded_store *ls = in->stored;
    if (in->options->is_dry_run || in->options->body || why->status == TS_ERR_STOPPED || ls->is_superseded)
        return TS_OK;
    if (!ls->root.fields)
        TRY(root_load(ls->workspace->store, &ls->root, err));
    for (const ingest_source *s = in->sources; s->config; s++) {
        const bool has_own = s->config->files || (s->config->command && !s->skips_command);
        if (s->is_wanted && !s->failed_input && (in->options->paths || has_own))
            TRY(source_failures_note(ls->workspace->store, &ls->root, s->config->name,
                                     in->options->paths ? INPUT_GIVEN : INPUT_CONFIGURED, why->message, err));
    }
    return note_failures(in, err);
}

static ts_status accept_lost_of_any_source(loaded_store *ls, ts_error *err)
{
    g_autoptr(GPtrArray) lost = source_failures_lost(&ls->root, "");
    for (size_t i = 0; i < lost->len; i++)
        TRY(source_failures_note_lost(ls->workspace->store, &ls->root, "", g_ptr_array_index(lost, i), false,
                                      err));
    return TS_OK;
}

ts_status ingest_note_outcomes(ingest *in, bool is_applied, ts_error *err)
{
    if (in->options->is_dry_run)
        return TS_OK;
    for (const ingest_source *s = in->sources; s->config; s++) {
        if (!s->is_held)
            continue;
        TRY(note_gaps(in, s, is_applied, err));
        if (is_applied && s->is_wanted)
            TRY(note_applied(in, s, err));
    }
    if (is_applied && in->options->accepts)
        TRY(accept_lost_of_any_source(in->stored, err));
    return note_failures(in, err);
}
