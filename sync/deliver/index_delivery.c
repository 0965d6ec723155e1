#include "sync/deliver/index_delivery.h"

#include "mapping/index/mappings.h"
#include "sync/deliver/journal.h"
#include "sync/elastic/search.h"
#include "sync/ingest/step.h"
#include "sync/store/store.h"
#include "sync/workspace/index_state.h"
#include "sync/workspace/journal_entry.h"

#define RELINKED_NOTE "relinked" /* Redis's run then */

static void close_writer(index_delivery *d)
{
    if (d->writer)
        d->written += index_writer_take_count(d->writer);
    g_clear_pointer(&d->writer, index_writer_free);
}

void delivery_clear(index_delivery *d)
{
    close_writer(d);
    g_clear_pointer(&d->inputs, g_hash_table_unref);
}

ts_status delivery_find(index_delivery *d, ts_error *err)
{
    d->index = (index_info){0};
    d->failure = (ts_error){0};
    const ts_status status = index_find(d->stored->workspace->engine, &d->index, err);
    if (status == TS_ERR_UNAVAILABLE)
        d->failure = *err;
    return status == TS_ERR_UNAVAILABLE ? TS_OK : status;
}

pass delivery_pass(const index_delivery *d)
{
    return (pass){.stored = d->stored, .sink = index_writer_sink(d->writer)};
}

ts_status delivery_check(const index_delivery *d, ts_error *err)
{
    return error_copy(err, &d->failure);
}

static ts_status require_writer(const index_delivery *d, ts_error *err)
{
    TRY(delivery_check(d, err));
    if (d->writer)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the tags do not fit in the mappings of the index");
    error_hint(err, "run tagsync rebuild; if that does not help, there are too many tags");
    return TS_ERR_REFUSED;
}

void delivery_note_input(index_delivery *d, const char *source, const char *mark)
{
    if (!d->inputs)
        d->inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(d->inputs, journal_entry_of(source, mark));
}

static ts_status create_index(index_delivery *d, ts_error *err)
{
    loaded_store *ls = d->stored;
    const bool had_one = *note_text(&ls->root, NOTE_INDEX);
    if (had_one) {
        observer_note(ls->workspace->observer, "the index %s is gone; filling a new one from the store",
                      ls->config->name);
        TRY(record_note(ls, ON_INDEX_GONE, NULL, err));
    }
    TRY(record_note(ls, ON_INDEX_CREATING, NULL, err));
    TRY(index_create(ls->workspace->engine, ls->root.catalog->store_id, &d->index, err));
    return index_check_owner(ls->workspace, &ls->root, &d->index, err);
}

static ts_status prepare_index(index_delivery *d, ts_error *err)
{
    loaded_store *ls = d->stored;
    if (!d->index.exists)
        TRY(create_index(d, err));
    /* Until an index is on record nothing has been acknowledged, so the backlog is all that it lacks. */
    if (!*note_text(&ls->root, NOTE_INDEX)) {
        TRY(record_number(ls, ON_DEFINITIONS_DELIVERED, index_definitions_id(&ls->root), err));
        TRY(record_note(ls, ON_INDEX_FOLLOWING, index_id(&d->index), err));
    }
    /* Going back to the delivered definitions does not undo what others have written since. */
    if (!index_has_definitions(&ls->root) && *note_text(&ls->root, NOTE_DELIVERED))
        TRY(record_note(ls, ON_DEFINITIONS_CHANGED, NULL, err));
    d->is_apart |= !index_follows(&ls->root, &d->index);

    g_autofree char *prepared =
        g_strdup_printf("%s %" G_GINT64_FORMAT " %zu", index_id(&d->index), index_definitions_id(&ls->root),
                        ls->config->definitions->tag_count);
    bool fits = g_str_equal(prepared, note_text(&ls->root, NOTE_PREPARED));
    if (fits)
        return TS_OK;
    json_auto_t *mappings =
        mappings_of_tags(ls->config->definitions->tags, ls->config->definitions->tag_count);
    TRY(index_prepare(ls->workspace->engine, d->index.name, mappings, &fits, err));
    d->needs_rebuild = !fits;
    return fits ? record_note(ls, ON_MAPPINGS_PREPARED, prepared, err) : TS_OK;
}

static ts_status demand_relinking(void *context, operations *along, ts_error *err G_GNUC_UNUSED)
{
    const index_delivery *d = context;
    catalog *c = d->stored->root.catalog;
    g_autofree char *run = g_strdup_printf("%" G_GINT64_FORMAT, d->run_id);
    catalog_demand_sweep(c);
    c->relinking = c->sweep;
    root_add_note(along, RELINKED_NOTE, run);
    return TS_OK;
}

/* One node of a cluster can lose a letter that its sender knows to have arrived. */
static ts_status relink_once(index_delivery *d, ts_error *err)
{
    const bool is_done = g_ascii_strtoll(root_note(&d->stored->root, RELINKED_NOTE), NULL, 10) == d->run_id;
    return is_done || !d->stored->config->definitions->alias_kinds
               ? TS_OK
               : loaded_store_edit(d->stored, demand_relinking, d, err);
}

/* Notices a restart or failover of Redis, after which it may have lost its latest writes. `*is_new` says that
 * one has come since the last call. */
static ts_status check_run(index_delivery *d, bool *has_restarted, bool *is_new, ts_error *err)
{
    loaded_store *ls = d->stored;
    store_health health;
    TRY(store_inspect(ls->workspace->store, &health, err));
    const uint64_t dials = store_dials(ls->workspace->store);
    const bool may_be_another = health.is_anonymous && d->dials && d->dials != dials;
    *is_new = may_be_another || health.run_id != d->run_id;
    d->run_id = health.run_id;
    d->dials = dials;
    if (may_be_another) /* any other number, so that a later process doubts it too */
        TRY(record_number(ls, ON_REDIS_RUN_TRUSTED, d->run_id ^ 1, err));
    else if (!*note_text(&ls->root, NOTE_RUN_ID))
        TRY(record_number(ls, ON_REDIS_RUN_TRUSTED, d->run_id, err));
    *has_restarted = note_number(&ls->root, NOTE_RUN_ID, 0) != d->run_id;
    d->is_apart |= *has_restarted;
    return *has_restarted && health.is_cluster ? relink_once(d, err) : TS_OK;
}

static ts_status connect_index(index_delivery *d, bool checks_journal, bool has_restarted, ts_error *err)
{
    loaded_store *ls = d->stored;
    if (checks_journal)
        TRY(journal_recover(ls, has_restarted, &d->is_apart, err));
    d->needs_rebuild = false;
    TRY(prepare_index(d, err));
    return d->needs_rebuild ? TS_OK
                            : index_writer_new(ls->workspace, ls->config->name, true, &d->writer, err);
}

ts_status delivery_open(index_delivery *d, bool checks_journal, ts_error *err)
{
    bool has_restarted = false;
    close_writer(d);
    TRY(check_run(d, &has_restarted, &(bool){0}, err));
    checks_journal |= has_restarted || !*note_text(&d->stored->root, NOTE_INDEX) ||
                      *note_text(&d->stored->root, NOTE_RESTORING);
    ts_error failure = {0};
    if (d->failure.status == TS_OK && connect_index(d, checks_journal, has_restarted, &failure) != TS_OK)
        d->failure = failure;
    return d->stored->is_superseded ? loaded_store_refuse_superseded(d->stored, err) : TS_OK;
}

static ts_status resend(worker *w, void *context G_GNUC_UNUSED, const str *users, size_t count, ts_error *err)
{
    return step_run_all(w, &(step){.kind = STEP_RESEND, .users = users, .count = count}, err);
}

ts_status delivery_reconcile(index_delivery *d, comparison *c, ts_error *err)
{
    loaded_store *ls = d->stored;
    TRY(require_writer(d, err));
    c->index = ls->config->name;
    c->mend = resend;
    c->sink = index_writer_sink(d->writer);
    TRY(compare_index(ls, c, err));
    TRY(index_writer_finish(d->writer, ls, err));
    TRY(index_refresh(ls->workspace->engine, c->index, err));
    TRY(record_number(ls, ON_FOREIGN_COUNTED, (int64_t)c->foreign, err));
    TRY(record_number(ls, ON_REDIS_RUN_TRUSTED, d->run_id, err));
    d->is_apart = false;
    /* A rebuild may have swapped the alias since this run found the index, and then it vouches for the new
     * one. */
    index_info now;
    TRY(index_find(ls->workspace->engine, &now, err));
    if (!g_str_equal(index_id(&now), index_id(&d->index)))
        return TS_OK;
    return record_note(ls, ON_INDEX_FOLLOWING, index_id(&now), err);
}

static ts_status retry_parked(worker *w, void *context, ts_error *err)
{
    if (!((const uint64_t *)context)[w->partition])
        return TS_OK;
    g_auto(user_list) users = {0};
    TRY(store_list(w->store, w->partition, SET_PARKED, &users, err));
    return resend(w, NULL, users.items, users.count, err);
}

/* A cheap test for documents lost or revived. It only counts while nothing else is changing the store. */
static ts_status check_count(index_delivery *d, ts_error *err)
{
    loaded_store *ls = d->stored;
    backlog waiting;
    uint64_t found = 0;
    TRY(states_load(ls->workspace->store, &ls->states, err));
    const partition_state before = ls->states.total;
    const uint64_t expected = before.documents + (uint64_t)note_number(&ls->root, NOTE_FOREIGN, 0);
    TRY(backlog_measure(ls->workspace->store, &waiting, err));
    TRY(index_refresh(ls->workspace->engine, ls->config->name, err));
    TRY(search_count(ls->workspace->engine, ls->config->name, NULL, &found, err));
    TRY(states_load(ls->workspace->store, &ls->states, err));
    const bool is_off = found > expected || found + waiting.parked < expected;
    d->is_apart |= is_off && !waiting.pending && ls->states.total.version == before.version;
    return TS_OK;
}

static ts_status write_journal(index_delivery *d, ts_error *err)
{
    TRY(journal_record(d->stored, d->inputs, err));
    g_clear_pointer(&d->inputs, g_hash_table_unref);
    d->is_journal_urgent = false;
    return TS_OK;
}

static ts_status audit(index_delivery *d, ts_error *err)
{
    loaded_store *ls = d->stored;
    uint64_t parked[PARTITIONS], total = 0;
    TRY(store_count(ls->workspace->store, SET_PARKED, parked, &total, err));
    if (total && !index_writer_has_parked(d->writer)) {
        pass p = delivery_pass(d);
        TRY(pass_run(&p, "sending", retry_parked, parked, err));
        TRY(index_writer_finish(d->writer, ls, err));
    }
    TRY(write_journal(d, err));
    return check_count(d, err);
}

static ts_status mend_if_apart(index_delivery *d, ts_error *err)
{
    bool is_new = false;
    TRY(check_run(d, &(bool){0}, &is_new, err));
    if (is_new) {
        error_describe(err, TS_ERR_UNAVAILABLE,
                       "Redis restarted or failed over during the run, and may have lost writes");
        error_hint(err, "the next sync reads again what is in doubt");
        return TS_ERR_UNAVAILABLE;
    }
    if (!d->is_apart)
        return TS_OK;
    comparison c = {0};
    TRY(delivery_reconcile(d, &c, err));
    if (c.missing + c.different + c.extra)
        observer_note(d->stored->workspace->observer,
                      "reconciled the index with the store: %lu missing, %lu different, %lu extra",
                      (unsigned long)c.missing, (unsigned long)c.different, (unsigned long)c.extra);
    return TS_OK;
}

static ts_status note_if_delivered(loaded_store *ls, int64_t since_us, ts_error *err)
{
    backlog waiting;
    if (index_has_definitions(&ls->root))
        return TS_OK;
    TRY(loaded_store_reload(ls, err));
    TRY(backlog_measure(ls->workspace->store, &waiting, err));
    if (ls->states.total.swept < ls->root.catalog->sweep || ls->root.catalog->is_settling ||
        waiting.oldest_us < since_us)
        return TS_OK;
    return record_number(ls, ON_DEFINITIONS_DELIVERED, index_definitions_id(&ls->root), err);
}

static ts_status deliver(index_delivery *d, delivery_plan how, ts_error *err)
{
    loaded_store *ls = d->stored;
    if (d->failure.status == TS_OK && d->needs_rebuild) {
        observer_note(ls->workspace->observer,
                      "the index cannot hold the new definitions, so a new one replaces it");
        TRY(delivery_rebuild(d, err));
        TRY(delivery_open(d, false, err));
    }
    TRY(require_writer(d, err));
    if (d->is_journal_urgent)
        TRY(write_journal(d, err));
    const int64_t began_us = root_now_us(&ls->root);
    TRY(index_writer_finish(d->writer, ls, err));
    TRY(index_writer_clear_backlog(d->writer, ls, how.filed_before_us, err));
    const uint64_t written = index_writer_take_count(d->writer);
    d->written += written;
    if (how.audits)
        TRY(audit(d, err));
    else if (written)
        TRY(index_refresh(ls->workspace->engine, ls->config->name, err));
    TRY(mend_if_apart(d, err));
    if (how.audits)
        TRY(delivery_drop_spare(d, how.erases, err));
    TRY(journal_note_if_restored(ls, err));
    return note_if_delivered(ls, began_us, err);
}

/* Writes that are under way when a rebuild swaps the alias may fail on the index that it deletes. */
static bool was_swapped(index_delivery *d)
{
    const index_info before = d->index;
    ts_error ignored;
    if (!before.exists || index_find(d->stored->workspace->engine, &d->index, &ignored) != TS_OK ||
        !d->index.exists)
        d->index = before;
    return !g_str_equal(before.name, d->index.name);
}

ts_status delivery_finish(index_delivery *d, delivery_plan how, ts_error *err)
{
    ts_status status = deliver(d, how, err);
    if (status == TS_ERR_REFUSED && was_swapped(d)) {
        d->failure = (ts_error){0};
        how.filed_before_us = NEVER_US;
        TRY(index_check_owner(d->stored->workspace, &d->stored->root, &d->index, err));
        TRY(delivery_open(d, false, err));
        status = deliver(d, how, err);
    }
    if (d->writer)
        d->written += index_writer_take_count(d->writer);
    return status;
}
