#include "sync/pipeline/link.h"

#include "mapping/index/mappings.h"
#include "sync/elastic/search.h"
#include "sync/pipeline/courier.h"
#include "sync/pipeline/past.h"
#include "sync/pipeline/step.h"
#include "sync/store/backlog.h"
#include "sync/store/ownership.h"
#include "sync/store/records.h"

static void close_courier(engine_link *l)
{
    if (l->pipeline->courier)
        l->written += courier_take_count(l->pipeline->courier);
    g_clear_pointer(&l->pipeline->courier, courier_free);
}

void link_clear(engine_link *l)
{
    close_courier(l);
    g_clear_pointer(&l->inputs, g_hash_table_unref);
}

ts_status link_find(engine_link *l, ts_error *err)
{
    l->index = (index_info){0};
    l->failure = (ts_error){0};
    const ts_status status = index_find(l->pipeline->workspace->engine, &l->index, err);
    if (status == TS_ERR_UNAVAILABLE)
        l->failure = *err;
    return status == TS_ERR_UNAVAILABLE ? TS_OK : status;
}

ts_status link_check(const engine_link *l, ts_error *err)
{
    if (l->failure.status != TS_OK)
        *err = l->failure;
    return l->failure.status;
}

static ts_status require_courier(const engine_link *l, ts_error *err)
{
    TRY(link_check(l, err));
    if (l->pipeline->courier)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the tags do not fit in the mappings of the index");
    error_hint(err, "run tagsync rebuild; if that does not help, there are too many tags");
    return TS_ERR_REFUSED;
}

void link_note_input(engine_link *l, const char *name)
{
    if (!l->inputs)
        l->inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(l->inputs, g_strdup(name));
}

static ts_status create_index(engine_link *l, ts_error *err)
{
    pipeline *p = l->pipeline;
    const bool had_one = *meta_note(&p->meta, NOTE_INDEX);
    if (had_one) {
        observer_note(p->workspace->observer, "the index %s is gone; filling a new one from the store",
                      p->config->name);
        TRY(meta_set(p->workspace, &p->meta, NOTE_INDEX, "gone", err));
    }
    TRY(meta_set(p->workspace, &p->meta, NOTE_PREPARED, "", err));
    TRY(index_create(p->workspace->engine, p->meta.catalog->store_id, &l->index, err));
    return ownership_check(p->workspace, &p->meta, &l->index, err);
}

static ts_status prepare_index(engine_link *l, ts_error *err)
{
    pipeline *p = l->pipeline;
    if (!l->index.exists)
        TRY(create_index(l, err));
    /* Until an index is on record nothing has been acknowledged, so the backlog is all that it lacks. */
    if (!*meta_note(&p->meta, NOTE_INDEX)) {
        TRY(meta_set_number(p->workspace, &p->meta, NOTE_DELIVERED, ownership_definitions_id(&p->meta), err));
        TRY(meta_set(p->workspace, &p->meta, NOTE_INDEX, ownership_index_id(&l->index), err));
    }
    /* Going back to the delivered definitions does not undo what others have written since. */
    if (!ownership_has_definitions(&p->meta) && *meta_note(&p->meta, NOTE_DELIVERED))
        TRY(meta_set(p->workspace, &p->meta, NOTE_DELIVERED, "", err));
    l->is_apart |= !ownership_is_current(&p->meta, &l->index);

    g_autofree char *prepared =
        g_strdup_printf("%s %" G_GINT64_FORMAT " %zu", ownership_index_id(&l->index),
                        ownership_definitions_id(&p->meta), p->config->definitions->tag_count);
    bool fits = g_str_equal(prepared, meta_note(&p->meta, NOTE_PREPARED));
    if (fits)
        return TS_OK;
    json_auto_t *mappings = mappings_of_tags(p->config->definitions->tags, p->config->definitions->tag_count);
    TRY(index_prepare(p->workspace->engine, l->index.name, mappings, &fits, err));
    l->needs_rebuild = !fits;
    return fits ? meta_set(p->workspace, &p->meta, NOTE_PREPARED, prepared, err) : TS_OK;
}

/* Notices a restart or failover of Redis, after which it may have lost its latest writes. */
static ts_status check_run(engine_link *l, bool *has_restarted, ts_error *err)
{
    pipeline *p = l->pipeline;
    redis_health health;
    TRY(redis_inspect(p->workspace->redis, &health, err));
    l->run_id = health.run_id >> 1;
    if (!*meta_note(&p->meta, NOTE_RUN_ID))
        TRY(meta_set_number(p->workspace, &p->meta, NOTE_RUN_ID, (int64_t)l->run_id, err));
    *has_restarted = meta_number(&p->meta, NOTE_RUN_ID, 0) != (int64_t)l->run_id;
    l->is_apart |= *has_restarted;
    return TS_OK;
}

static ts_status connect_index(engine_link *l, bool checks_past, ts_error *err)
{
    pipeline *p = l->pipeline;
    if (checks_past)
        TRY(past_recover(p, &l->is_apart, err));
    l->needs_rebuild = false;
    TRY(prepare_index(l, err));
    return l->needs_rebuild ? TS_OK : courier_new(p->workspace, p->config->name, true, &p->courier, err);
}

ts_status link_open(engine_link *l, bool checks_past, ts_error *err)
{
    bool has_restarted = false;
    close_courier(l);
    TRY(check_run(l, &has_restarted, err));
    checks_past |= has_restarted || !*meta_note(&l->pipeline->meta, NOTE_INDEX);
    ts_error failure = {0};
    if (l->failure.status == TS_OK && connect_index(l, checks_past, &failure) != TS_OK)
        l->failure = failure;
    return l->pipeline->is_superseded ? pipeline_refuse_superseded(l->pipeline, err) : TS_OK;
}

static ts_status resend(worker *w, void *context, const str *users, size_t count, ts_error *err)
{
    (void)context;
    return step_run_all(w, &(step){.kind = STEP_RESEND, .users = users, .count = count}, err);
}

ts_status link_reconcile(engine_link *l, comparison *c, ts_error *err)
{
    pipeline *p = l->pipeline;
    TRY(require_courier(l, err));
    c->index = p->config->name;
    c->mend = resend;
    TRY(compare_index(p, c, err));
    TRY(courier_finish(p->courier, p, err));
    TRY(index_refresh(p->workspace->engine, c->index, err));
    TRY(meta_set_number(p->workspace, &p->meta, NOTE_FOREIGN, (int64_t)c->foreign, err));
    TRY(meta_set_number(p->workspace, &p->meta, NOTE_RUN_ID, (int64_t)l->run_id, err));
    l->is_apart = false;
    /* A rebuild may have swapped the alias since this run found the index, and then it vouches for the new
     * one. */
    index_info now;
    TRY(index_find(p->workspace->engine, &now, err));
    if (!g_str_equal(ownership_index_id(&now), ownership_index_id(&l->index)))
        return TS_OK;
    return meta_set(p->workspace, &p->meta, NOTE_INDEX, ownership_index_id(&now), err);
}

static ts_status retry_parked(worker *w, void *context, ts_error *err)
{
    if (!((const uint64_t *)context)[w->partition])
        return TS_OK;
    g_auto(redis_commands) replies = {0};
    g_auto(user_list) users = {0};
    TRY(records_list_users(w->workspace, w->partition, "parked", &replies, &users, err));
    return resend(w, NULL, users.items, users.count, err);
}

/* A cheap test for documents lost or revived. It only counts while nothing else is changing the store. */
static ts_status check_count(engine_link *l, ts_error *err)
{
    pipeline *p = l->pipeline;
    backlog waiting;
    uint64_t found = 0;
    TRY(states_load(p->workspace, &p->states, err));
    const partition_state before = p->states.total;
    const uint64_t expected = before.documents + (uint64_t)meta_number(&p->meta, NOTE_FOREIGN, 0);
    TRY(backlog_measure(p->workspace, &waiting, err));
    TRY(index_refresh(p->workspace->engine, p->config->name, err));
    TRY(search_count(p->workspace->engine, p->config->name, NULL, &found, err));
    TRY(states_load(p->workspace, &p->states, err));
    const bool is_off = found > expected || found + waiting.parked < expected;
    l->is_apart |= is_off && !waiting.pending && p->states.total.version == before.version;
    return TS_OK;
}

static ts_status audit(engine_link *l, ts_error *err)
{
    pipeline *p = l->pipeline;
    uint64_t parked[PARTITIONS], total = 0;
    TRY(partition_lengths(p->workspace, "parked", parked, &total, err));
    if (total && !courier_has_parked(p->courier)) {
        TRY(pipeline_each_partition(p, "sending", retry_parked, parked, err));
        TRY(courier_finish(p->courier, p, err));
    }
    TRY(past_record(p, l->inputs, err));
    g_clear_pointer(&l->inputs, g_hash_table_unref);
    return check_count(l, err);
}

static ts_status mend_if_apart(engine_link *l, ts_error *err)
{
    const uint64_t run_id = l->run_id;
    bool has_restarted = false;
    TRY(check_run(l, &has_restarted, err));
    if (l->run_id != run_id) {
        error_describe(err, TS_ERR_UNAVAILABLE,
                       "Redis restarted or failed over during the run, and may have lost writes");
        error_hint(err, "the next sync reads again what is in doubt");
        return TS_ERR_UNAVAILABLE;
    }
    if (!l->is_apart)
        return TS_OK;
    comparison c = {0};
    TRY(link_reconcile(l, &c, err));
    if (c.missing + c.different + c.extra)
        observer_note(l->pipeline->workspace->observer,
                      "reconciled the index with the store: %lu missing, %lu different, %lu extra",
                      (unsigned long)c.missing, (unsigned long)c.different, (unsigned long)c.extra);
    return TS_OK;
}

static ts_status note_if_delivered(pipeline *p, int64_t since_us, ts_error *err)
{
    backlog waiting;
    if (ownership_has_definitions(&p->meta))
        return TS_OK;
    TRY(pipeline_reload(p, err));
    TRY(backlog_measure(p->workspace, &waiting, err));
    if (p->states.total.swept < p->meta.catalog->sweep || p->meta.catalog->is_settling ||
        waiting.oldest_us < since_us)
        return TS_OK;
    return meta_set_number(p->workspace, &p->meta, NOTE_DELIVERED, ownership_definitions_id(&p->meta), err);
}

static ts_status deliver(engine_link *l, delivery how, ts_error *err)
{
    pipeline *p = l->pipeline;
    if (l->failure.status == TS_OK && l->needs_rebuild) {
        observer_note(p->workspace->observer,
                      "the index cannot hold the new definitions, so a new one replaces it");
        TRY(link_rebuild(l, err));
        TRY(link_open(l, false, err));
    }
    TRY(require_courier(l, err));
    const int64_t began_us = meta_now_us(&p->meta);
    TRY(courier_finish(p->courier, p, err));
    TRY(courier_clear_backlog(p->courier, p, how.filed_before_us, err));
    const uint64_t written = courier_take_count(p->courier);
    l->written += written;
    if (how.audits)
        TRY(audit(l, err));
    else if (written)
        TRY(index_refresh(p->workspace->engine, p->config->name, err));
    TRY(mend_if_apart(l, err));
    if (how.audits)
        TRY(link_drop_spare(l, how.erases, err));
    return note_if_delivered(p, began_us, err);
}

/* Writes that are under way when a rebuild swaps the alias may fail on the index that it deletes. */
static bool was_swapped(engine_link *l)
{
    const index_info before = l->index;
    ts_error ignored;
    if (!before.exists || index_find(l->pipeline->workspace->engine, &l->index, &ignored) != TS_OK ||
        !l->index.exists)
        l->index = before;
    return !g_str_equal(before.name, l->index.name);
}

ts_status link_deliver(engine_link *l, delivery how, ts_error *err)
{
    ts_status status = deliver(l, how, err);
    if (status == TS_ERR_REFUSED && was_swapped(l)) {
        l->failure = (ts_error){0};
        how.filed_before_us = NEVER_US;
        TRY(ownership_check(l->pipeline->workspace, &l->pipeline->meta, &l->index, err));
        TRY(link_open(l, false, err));
        status = deliver(l, how, err);
    }
    if (l->pipeline->courier)
        l->written += courier_take_count(l->pipeline->courier);
    return status;
}
