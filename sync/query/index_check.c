#include "sync/query/index_check.h"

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
    uint64_t letters = 0;
    if (v->config->definitions->alias_kinds)
        TRY(store_count(w->store, SET_OWED, NULL, &letters, err));
    *behind |= letters || waiting.pending || waiting.parked || states_owe_work(&states, &v->root) ||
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

void index_note_last_sync(const store_view *v)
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
    index_note_last_sync(v);
    return TS_OK;
}

ts_status index_check_for_lists(store_view *v, index_standing *out, ts_error *err)
{
    index_info index = {0};
    bool behind = false;
    ts_error failure;
    *out = INDEX_OUT_OF_REACH;
    if (v->workspace->is_local)
        return TS_OK;
    const ts_status found = index_find(v->workspace->engine, &index, &failure);
    TRY(observer_check(v->workspace->observer, err));
    TRY(index_check_owner(v->workspace, &v->root, &index, err));
    TRY(note_if_behind(v, &index, &behind, err));
    if (found == TS_OK)
        (void)restore_check_ask(&v->restore, v->workspace, &v->root, &failure);
    index_note_last_sync(v);
    const bool may_be_ahead =
        v->restore.is_in_doubt || v->restore.erasures || json_array_size(v->restore.lost_inputs);
    const bool is_useless = behind || may_be_ahead || !index.exists || index_is_being_rebuilt(&v->root);
    *out = found != TS_OK ? INDEX_OUT_OF_REACH : is_useless ? INDEX_USELESS : INDEX_CURRENT;
    return TS_OK;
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
