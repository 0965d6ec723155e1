#include "sync/query/index_check.h"

#include "sync/elastic/control.h"
#include "sync/elastic/search.h"
#include "sync/workspace/index_state.h"

static ts_status note_if_behind(store_view *v, const index_info *index, bool *behind, ts_error *err)
{
    const workspace *w = v->workspace;
    g_auto(store_states) states = {0};
    backlog waiting;
    TRY(states_load(w->store, &states, err));
    TRY(backlog_measure(w->store, &waiting, err));
    TRY(store_has_unconfirmed(w->store, v->root.catalog, behind, err));
    *behind |= waiting.pending || waiting.parked || states_owe_work(&states, &v->root) ||
               v->root.catalog->is_settling || !index_has_definitions(&v->root) ||
               (index->exists && !index_follows(&v->root, index));
    if (waiting.pending || waiting.parked)
        observer_note(w->observer,
                      "the index is behind the store: %" G_GUINT64_FORMAT
                      " documents are pending and %" G_GUINT64_FORMAT " parked; see tagsync status",
                      waiting.pending, waiting.parked);
    else if (*behind)
        observer_note(w->observer,
                      "the index is behind the store: a sync has not finished; run tagsync sync");
    return TS_OK;
}

static void note_last_sync(const store_view *v)
{
    if (*note_text(&v->root, NOTE_LAST_ERROR))
        observer_note(v->workspace->observer, "the last sync failed: %s",
                      note_text(&v->root, NOTE_LAST_ERROR));
    store_view_note_if_old(v);
}

/* A server asks for every request, so an index that is in order stays trusted for a second. */
ts_status index_check_for_counts(store_view *v, ts_error *err)
{
    if (g_get_monotonic_time() >= v->index_trusted_until_us) {
        index_info index;
        bool behind = false;
        TRY(index_find(v->workspace->engine, &index, err));
        TRY(index_check_owner(v->workspace, &v->root, &index, err));
        TRY(index_require(v->workspace, &index, err));
        TRY(note_if_behind(v, &index, &behind, err));
        v->index_trusted_until_us = behind ? 0 : g_get_monotonic_time() + SECOND_US;
    }
    note_last_sync(v);
    return TS_OK;
}

/* Redis is written before the engine's journal, so it is read after it. */
static ts_status has_gone_back(const store_view *v, bool is_engine_up, bool *gone_back, ts_error *err)
{
    const workspace *w = v->workspace;
    control_summary journal = {0};
    if (is_engine_up)
        (void)control_summarise(w->engine, v->root.catalog->store_id, note_number(&v->root, NOTE_JOURNAL, 0),
                                &journal, err);
    json_auto_t *later = journal.later_inputs;

    g_auto(store_root) root = {0};
    store_health health;
    uint64_t erasures = 0;
    TRY(root_load(w->store, &root, err));
    TRY(store_inspect(w->store, &health, err));
    if (journal.erasures)
        TRY(store_count(w->store, SET_ERASED, NULL, &erasures, err));
    *gone_back = note_number(&root, NOTE_RUN_ID, health.run_id) != health.run_id ||
                 erasures < journal.erasures || *note_text(&root, NOTE_RESTORING);
    for (size_t i = 0; i < json_array_size(later); i++)
        *gone_back |=
            json_integer_at(json_array_get(later, i), "read_us") > note_number(&root, NOTE_JOURNAL, 0);
    return TS_OK;
}

ts_status index_check_for_lists(store_view *v, index_standing *out, ts_error *err)
{
    index_info index = {0};
    bool behind = false, gone_back = false;
    ts_error failure;
    const ts_status found = index_find(v->workspace->engine, &index, &failure);
    TRY(observer_check(v->workspace->observer, err));
    TRY(index_check_owner(v->workspace, &v->root, &index, err));
    TRY(note_if_behind(v, &index, &behind, err));
    TRY(has_gone_back(v, found == TS_OK, &gone_back, err));
    note_last_sync(v);

    *out = behind || !index.exists || index_is_being_rebuilt(&v->root) ? INDEX_USELESS : INDEX_CURRENT;
    if (!gone_back)
        return TS_OK;
    *out = INDEX_MAY_KNOW_MORE;
    if (index_follows(&v->root, &index) && index_has_definitions(&v->root))
        return TS_OK;
    error_describe(
        err, TS_ERR_UNAVAILABLE,
        "Redis has restarted or been restored since the last sync, and the index cannot confirm a list");
    error_cause(err, "%s", found == TS_OK ? "it does not follow the store" : failure.message);
    error_hint(err, "run tagsync sync, with the engine up");
    return TS_ERR_UNAVAILABLE;
}

bool index_is_searchable(const store_view *v)
{
    const workspace *w = v->workspace;
    g_auto(store_states) states = {0};
    uint64_t documents = 0;
    ts_error ignored;
    return states_load(w->store, &states, &ignored) == TS_OK &&
           index_refresh(w->engine, w->config->name, &ignored) == TS_OK &&
           search_count(w->engine, w->config->name, NULL, &documents, &ignored) == TS_OK &&
           documents == states.total.documents + (uint64_t)note_number(&v->root, NOTE_FOREIGN, 0);
}
