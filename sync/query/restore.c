#include "sync/query/restore.h"

#include "sync/elastic/control.h"
#include "sync/workspace/notes.h"

void restore_check_clear(restore_check *c)
{
    g_clear_pointer(&c->erasures, g_hash_table_unref);
    json_decref(g_steal_pointer(&c->lost_inputs));
    c->is_in_doubt = c->is_unanswered = false;
}

static void add_erasure(void *erasures, str id, erasure erased)
{
    g_hash_table_insert(erasures, g_strndup(id.data, id.size),
                        g_memdup2(&erased.time_us, sizeof erased.time_us));
}

/* Redis is written before the journal, so it is read after it. */
static ts_status ask(restore_check *c, const workspace *w, const store_root *root, bool reads_erasures,
                     ts_error *err)
{
    control_summary journal = {0};
    g_auto(store_root) latest = {0};
    uint64_t erasures = 0;
    TRY(control_summarise(w->engine, root->catalog->store_id, note_number(root, NOTE_JOURNAL, 0), &journal,
                          err));
    json_auto_t *later = journal.later_inputs;
    if (json_array_size(later))
        TRY(root_load(w->store, &latest, err));
    if (journal.erasures && !reads_erasures)
        TRY(store_count(w->store, SET_ERASED, NULL, &erasures, err));

    restore_check_clear(c);
    c->lost_inputs = json_array();
    for (size_t i = 0; i < json_array_size(later); i++)
        if (json_integer_at(json_array_get(later, i), "read_us") > note_number(&latest, NOTE_JOURNAL, 0))
            json_array_append(c->lost_inputs, json_object_get(json_array_get(later, i), "input"));
    if (erasures >= journal.erasures)
        return TS_OK;
    c->erasures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return control_read_erasures(w->engine, add_erasure, c->erasures, err);
}

ts_status restore_check_ask(restore_check *c, const workspace *w, const store_root *root, ts_error *err)
{
    return c->is_in_doubt ? TS_OK : ask(c, w, root, false, err);
}

ts_status restore_check_update(restore_check *c, const workspace *w, const store_root *root, ts_error *err)
{
    const bool has_connected = c->dials != store_dials(w->store);
    if (has_connected) {
        store_health health;
        TRY(store_inspect(w->store, &health, err));
        if (health.run_id != c->run_id || health.is_anonymous)
            restore_check_clear(c);
        c->run_id = health.run_id;
        c->is_anonymous = health.is_anonymous;
        c->dials = store_dials(w->store);
    }
    const bool has_restarted =
        note_number(root, NOTE_RUN_ID, c->run_id) != c->run_id || *note_text(root, NOTE_RESTORING);
    if (!has_restarted && (c->is_in_doubt || !c->is_anonymous))
        restore_check_clear(c);
    /* With no name for the server, only the journal tells of a loss, and of its being made good. */
    const bool may_have_changed = has_connected || c->is_unanswered || json_array_size(c->lost_inputs);
    if (has_restarted ? c->is_in_doubt : !(c->is_anonymous && may_have_changed))
        return TS_OK;
    ts_error failure;
    c->is_unanswered =
        control_refresh(w->engine, &failure) != TS_OK || ask(c, w, root, has_restarted, &failure) != TS_OK;
    c->is_in_doubt = has_restarted && !c->is_unanswered;
    if (!c->is_unanswered)
        return TS_OK;
    error_describe(err, failure.status == TS_ERR_STOPPED ? TS_ERR_STOPPED : TS_ERR_UNAVAILABLE,
                   "Redis %s since the last sync, and only the engine knows what it has lost",
                   has_restarted ? "has restarted or been restored"
                                 : "does not say whether it has restarted");
    error_cause(err, "%s", failure.message);
    error_hint(err, "with the engine up, run: tagsync sync");
    return err->status;
}

void restore_check_erase(const restore_check *c, const store *s, record *r)
{
    const int64_t *erased_us =
        c->erasures ? g_hash_table_lookup(c->erasures, erasure_id_of(s, r->view.user).text) : NULL;
    if (erased_us)
        record_erase(r, *erased_us);
}
