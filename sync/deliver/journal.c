#include "sync/deliver/journal.h"

#include "sync/elastic/control.h"
#include "sync/store/store.h"
#include "sync/workspace/journal_entry.h"
#include "sync/workspace/source_failures.h"

ts_status journal_save_erasures(const workspace *w, ts_error *err)
{
    g_autoptr(bulk_group) all = bulk_group_new(0, 0);
    TRY(erasures_visit(w->store, control_add_erasure, all, err));
    TRY(control_write(w->engine, g_steal_pointer(&all), err));
    return control_refresh(w->engine, err);
}

static ts_status demand_sweep(void *context, operations *along G_GNUC_UNUSED, ts_error *err G_GNUC_UNUSED)
{
    catalog_demand_sweep(((loaded_store *)context)->root.catalog);
    return TS_OK;
}

static ts_status recover_erasures(loaded_store *ls, uint64_t in_engine, bool went_back, ts_error *err)
{
    uint64_t in_redis = 0;
    TRY(store_count(ls->workspace->store, SET_ERASED, NULL, &in_redis, err));
    if (in_redis > in_engine)
        TRY(record_number(ls, ON_ERASURES_UNSAVED, root_now_us(&ls->root), err));
    const bool was_cut_short = *note_text(&ls->root, NOTE_RESTORING);
    if (!in_engine || (in_engine == in_redis && !went_back && !was_cut_short))
        return TS_OK;
    uint64_t learned = 0;
    TRY(record_note(ls, ON_ERASURES_RESTORING, NULL, err));
    g_auto(operations) erasures = {0};
    TRY(control_read_erasures(ls->workspace->engine, erasures_add, &erasures, err));
    TRY(erasures_save(ls->workspace->store, &erasures, &learned, err));
    if (!learned && !was_cut_short)
        return record_note(ls, ON_ERASURES_RESTORED, NULL, err);
    TRY(record_number(ls, ON_WORDS_IN_DOUBT, root_now_us(&ls->root), err));
    return loaded_store_edit(ls, demand_sweep, ls, err);
}

/* Whoever next reads the source finds out which of them are still there. */
static ts_status note_lost_inputs(loaded_store *ls, const json_t *inputs, int64_t known_us, bool *has_any,
                                  ts_error *err)
{
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *entry = json_text_at(json_array_get(inputs, i), "input");
        if (!entry || json_integer_at(json_array_get(inputs, i), "read_us") <= known_us)
            continue;
        *has_any = true;
        g_autofree char *source = journal_entry_source(entry), *mark = journal_entry_mark(entry);
        g_autofree char *path = config_path(ls->config, name_in_mark(mark));
        if (*source || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            TRY(source_failures_note_lost(ls->workspace->store, &ls->root, source, mark, true, err));
    }
    return TS_OK;
}

ts_status journal_recover(loaded_store *ls, bool has_restarted, bool *went_back, ts_error *err)
{
    control_summary summary = {0};
    TRY(control_refresh(ls->workspace->engine, err));
    TRY(control_summarise(ls->workspace->engine, ls->root.catalog->store_id,
                          note_number(&ls->root, NOTE_JOURNAL, 0), &summary, err));
    json_auto_t *inputs = summary.later_inputs;
    if (json_array_size(inputs)) {
        g_auto(store_root) latest = {0}; /* another process may have written the journal just now */
        TRY(root_load(ls->workspace->store, &latest, err));
        bool has_lost = false;
        TRY(note_lost_inputs(ls, inputs, note_number(&latest, NOTE_JOURNAL, 0), &has_lost, err));
        if (has_lost) {
            *went_back = true;
            TRY(record_note(ls, ON_INDEX_AHEAD, NULL, err));
            TRY(record_number(ls, ON_JOURNAL_ADVANCING, root_now_us(&ls->root), err));
        }
    }
    return recover_erasures(ls, summary.erasures, *went_back || has_restarted, err);
}

ts_status journal_note_if_restored(loaded_store *ls, ts_error *err)
{
    if (!*note_text(&ls->root, NOTE_RESTORING))
        return TS_OK;
    TRY(loaded_store_reload(ls, err));
    return ls->states.total.swept < ls->root.catalog->sweep
               ? TS_OK
               : record_note(ls, ON_ERASURES_RESTORED, NULL, err);
}

/* The names in `inputs`, which may be NULL, and those that earlier runs left. */
static GStrv owed_names(const loaded_store *ls, GHashTable *inputs)
{
    g_auto(GStrv) left = g_strsplit(note_text(&ls->root, NOTE_UNJOURNALLED), "\n", 0);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **name = left; *name; name++)
        if (!inputs || !g_hash_table_contains(inputs, *name))
            g_strv_builder_add(names, *name);
    g_autofree void *added = inputs ? (void *)g_hash_table_get_keys_as_array(inputs, NULL) : NULL;
    if (added)
        g_strv_builder_addv(names, (const char **)added);
    return g_strv_builder_end(names);
}

ts_status journal_postpone(loaded_store *ls, GHashTable *inputs, ts_error *err)
{
    g_auto(GStrv) names = owed_names(ls, inputs);
    g_autofree char *lines = g_strjoinv("\n", names);
    return record_note(ls, ON_JOURNAL_POSTPONED, lines, err);
}

static ts_status record_inputs(loaded_store *ls, GHashTable *inputs, ts_error *err)
{
    g_auto(GStrv) names = owed_names(ls, inputs);
    if (!*names)
        return TS_OK;
    const int64_t now_us = root_now_us(&ls->root);
    TRY(record_number(ls, ON_JOURNAL_ADVANCING, now_us, err));
    bulk_group *entries = bulk_group_new(0, 0);
    for (char **name = names; *name; name++)
        control_add_input(entries, ls->root.catalog->store_id, *name, now_us);
    TRY(control_write(ls->workspace->engine, entries, err));
    return *note_text(&ls->root, NOTE_UNJOURNALLED) ? record_note(ls, ON_JOURNAL_CAUGHT_UP, NULL, err)
                                                    : TS_OK;
}

ts_status journal_record(loaded_store *ls, GHashTable *inputs, ts_error *err)
{
    if (*note_text(&ls->root, NOTE_UNSAVED)) {
        TRY(journal_save_erasures(ls->workspace, err));
        TRY(record_note(ls, ON_ERASURES_SAVED, NULL, err));
    }
    return record_inputs(ls, inputs, err);
}
