/* The second half of ingesting: the commits to the store's root before and after a batch is applied. */
#include "mapping/timeline/words.h"
#include "sync/pipeline/ingest.h"
#include "sync/store/erasures.h"

enum { CLOCK_SKEW_US = 5000000, SNAPSHOT_QUIET_US = 4000000 };

static ts_status set_clock(ingest *in, ts_error *err)
{
    pipeline *p = in->pipeline;
    meta *m = &p->meta;
    const int64_t wall_us = meta_now_us(m), keep_us = p->config->definitions->keep_us;
    int64_t clock_us = in->options->has_clock ? in->options->clock_us : wall_us;
    if (!in->options->has_clock && m->clock_us > clock_us && m->clock_us - clock_us < CLOCK_SKEW_US)
        clock_us = m->clock_us;
    in->trimmed_before_us = meta_number(m, NOTE_TRIMMED, INT64_MIN);
    if (clock_us < m->clock_us && in->trimmed_before_us > clock_us - keep_us) {
        error_describe(err, TS_ERR_REFUSED,
                       "the tags as of %s can no longer be known: `keep` has dropped events up to %s",
                       time_text_of(clock_us, p->config->definitions->zone).text,
                       time_text_of(in->trimmed_before_us, p->config->definitions->zone).text);
        error_hint(err, "use tagsync preview --as-of on the input, or start over with: tagsync reset --yes");
        return TS_ERR_REFUSED;
    }
    if (clock_us < m->clock_us)
        catalog_demand_sweep(m->catalog);
    m->clock_us = clock_us;
    pipeline_plan_trimming(p);
    return TS_OK;
}

static void drop_ledgers_but(pipeline *p, const GArray *numbers, redis_commands *along)
{
    for (size_t i = 0; i < numbers->len; i++) {
        bool is_used = false;
        for (size_t k = 0; k < p->meta.catalog->sources->len; k++)
            is_used |= catalog_source(p->meta.catalog, k)->number == g_array_index(numbers, uint64_t, i);
        if (!is_used)
            redis_command(along, "DEL", source_key(p->workspace, g_array_index(numbers, uint64_t, i)).text);
    }
}

static ts_status adopt_definitions(pipeline *p, redis_commands *along, ts_error *err)
{
    if (!p->meta.catalog) {
        g_autofree char *store_id = g_uuid_string_random();
        p->meta.catalog = catalog_new(store_id);
    }
    catalog *c = p->meta.catalog;
    if (p->states.total.revision > c->revision)
        catalog_skip_to(c, p->states.total.revision);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < c->sources->len; i++)
        g_array_append_val(numbers, catalog_source(c, i)->number);
    TRY(catalog_adopt(c, p->config->definitions, err));
    drop_ledgers_but(p, numbers, along);
    return TS_OK;
}

/* For each source of events that has got its number since `revision`. Any partition is a fair sample. */
static ts_status choose_words(ingest *in, uint64_t revision, ts_error *err)
{
    enum { SAMPLED_ROWS_A_USER = 1000 };
    const catalog *c = in->pipeline->meta.catalog;
    g_auto(spill_slice) sample = {0};
    size_t unused = 0;
    for (size_t i = 0; i < c->sources->len; i++) {
        stored_source *source = catalog_source(c, i);
        if (source->number <= revision || source->config->kind != SOURCE_EVENTS ||
            !in->pipeline->shares[i].touches[0])
            continue;
        if (!sample.state)
            TRY(spill_load(batch_rows(in->batch), 0, 0, SAMPLED_ROWS_A_USER, &sample, err));
        g_auto(word_counts) counts = {0};
        for (const spill_group *user = sample.groups; user < sample.groups + sample.count; user++)
            word_counts_add(&counts, source->config, user->payloads, user->count,
                            batch_readings(in->batch, &unused));
        word_counts_finish(&counts, source);
    }
    return TS_OK;
}

static ts_status check_still_ours(pipeline *p, const ingest_source *s, ts_error *err)
{
    bool is_overtaken = false;
    TRY(progress_is_overtaken(p->workspace, &s->progress, &is_overtaken, err));
    if (!is_overtaken &&
        catalog_source(p->meta.catalog, s->config->index)->number == s->progress.source_number)
        return TS_OK;
    error_describe(err, TS_ERR_UNAVAILABLE, "the record of source %s changed during the run",
                   s->config->name);
    error_hint(err, "nothing is lost: the next sync reads again what is in doubt");
    return TS_ERR_UNAVAILABLE;
}

static ts_status record_source(ingest *in, ingest_source *s, redis_commands *along, ts_error *err)
{
    pipeline *p = in->pipeline;
    stored_source *stored = catalog_source(p->meta.catalog, s->config->index);
    if (s->change == SOURCE_NEW || s->change == SOURCE_REPLACED) {
        s->progress.source_number = stored->number;
        redis_command(along, "DEL", source_key(p->workspace, stored->number).text); /* a lost catalog's */
    } else if (!p->is_dry_run)
        TRY(check_still_ours(p, s, err));
    TRY(catalog_add_tags(p->meta.catalog, stored, s->tags, batch_imported_tags(in->batch), err));
    g_autoptr(GArray) dump_times = batch_find_dumps(in->batch, s->config);
    catalog_add_dumps(p->meta.catalog, stored, dump_times);
    p->shares[s->config->index].first_new_dump = stored->first_new_dump;
    if (p->is_dry_run && !s->has_failed)
        catalog_advance_dumps(p->meta.catalog, stored, DUMP_ARRIVING, DUMP_COMPLETE);
    progress_write(p->workspace, &s->progress, buffer_str(&s->ledger_changes), along);
    return TS_OK;
}

static void share_out(ingest *in)
{
    pipeline *p = in->pipeline;
    p->shares = g_new0(source_share, p->config->definitions->source_count + 1);
    in->has_input = false;
    for (ingest_source *s = in->sources; s->config; s++) {
        source_share *share = &p->shares[s->config->index];
        bool touches_any = false;
        for (unsigned i = 0; s->is_held && i < PARTITIONS; i++)
            touches_any |= share->touches[i] = batch_touches(in->batch, s->config, i);
        if (!s->is_held ||
            !(touches_any || s->progress.has_changed || checkpoint_has_changes(s->progress.checkpoint)))
            continue;
        progress_begin_batch(&s->progress, &s->ledger_changes);
        share->batch_number = s->progress.batch;
        share->marks = s->progress.marks;
        in->has_input = true;
    }
    p->batch = in->batch;
}

static ts_status test_erased(void *context, const str *users, size_t count, bool *erased, ts_error *err)
{
    g_autofree int64_t *erased_us = g_new(int64_t, count + 1);
    TRY(erasures_find(context, users, count, erased_us, err));
    for (size_t i = 0; i < count; i++)
        erased[i] = erased_us[i] != NOT_ERASED;
    return TS_OK;
}

static void raise_note(pipeline *p, const char *name, int64_t number, redis_commands *along)
{
    if (number <= meta_number(&p->meta, name, 0))
        return;
    redis_command(along, "HSET", meta_key(p->workspace, "store").text);
    redis_arg_text(along, name);
    redis_arg_number(along, number);
}

/* These tell readers when `suppress` needs more than the index. One absurd time must not say so for ever. */
static void raise_notes(ingest *in, redis_commands *along)
{
    pipeline *p = in->pipeline;
    const int64_t horizon_us = meta_now_us(&p->meta) + DAY_US;
    raise_note(p, NOTE_LAST_EVENT, MIN(in->totals.latest_us[SOURCE_EVENTS], horizon_us), along);
    raise_note(p, NOTE_LAST_IMPORT, MIN(in->totals.latest_us[SOURCE_TAGS], horizon_us), along);
    raise_note(p, NOTE_UNREADABLE, in->totals.has_unreadable, along);
}

static void note_written(ingest *in)
{
    for (ingest_source *s = in->sources; s->config; s++)
        if (in->pipeline->shares[s->config->index].batch_number)
            progress_written(&s->progress);
}

ts_status ingest_record(ingest *in, ts_error *err)
{
    pipeline *p = in->pipeline;
    share_out(in);
    for (bool committed = false; !committed;) {
        g_auto(redis_commands) along = {0};
        TRY(ingest_reload(in, err));
        const uint64_t revision = p->meta.catalog ? p->meta.catalog->revision : 0;
        TRY(adopt_definitions(p, &along, err));
        TRY(choose_words(in, revision, err));
        for (ingest_source *s = in->sources; s->config; s++)
            if (p->shares[s->config->index].batch_number)
                TRY(record_source(in, s, &along, err));
        TRY(set_clock(in, err));
        if (p->is_dry_run)
            return TS_OK;
        raise_notes(in, &along);
        TRY(meta_commit(p->workspace, &p->meta, &along, in->totals.rows_added > 0, &committed, err));
    }
    note_written(in);
    return TS_OK;
}

static ts_status write_confirmation(void *context, redis_commands *along, ts_error *err)
{
    ingest *in = context;
    pipeline *p = in->pipeline;
    for (ingest_source *s = in->sources; s->config; s++) {
        stored_source *stored = catalog_source(p->meta.catalog, s->config->index);
        if (s->is_whole)
            catalog_advance_dumps(p->meta.catalog, stored, DUMP_HELD, DUMP_COMPLETE);
        if (!p->shares[s->config->index].batch_number)
            continue;
        TRY(check_still_ours(p, s, err));
        s->progress.has_changed = true;
        s->progress.confirmed = s->progress.batch;
        progress_write(p->workspace, &s->progress, buffer_str(&s->ledger_changes), along);
        const bool is_given_whole = !s->has_failed && (in->options->paths || in->options->body);
        catalog_advance_dumps(p->meta.catalog, stored, DUMP_ARRIVING,
                              s->is_whole || is_given_whole ? DUMP_COMPLETE : DUMP_HELD);
    }
    p->meta.catalog->is_settling &= !in->needs_all;
    return TS_OK;
}

/* Reading an old file again, or a restore, can bring the id of an erased user back into a ledger. */
static ts_status scrub_ledger(ingest *in, ingest_source *s, ts_error *err)
{
    source_share *share = &in->pipeline->shares[s->config->index];
    TRY(progress_forget_erased(in->pipeline->workspace, &s->progress, err));
    if (share->batch_number) {
        progress_pack_changes(&s->progress, &s->ledger_changes);
    } else if (checkpoint_has_changes(s->progress.checkpoint)) {
        progress_begin_batch(&s->progress, &s->ledger_changes);
        share->batch_number = s->progress.batch;
        share->first_new_dump = SIZE_MAX;
        in->has_input = true;
    }
    return TS_OK;
}

/* A follower may have met a file that is still being written, so it waits for the source to fall quiet. */
static bool is_whole(const ingest *in, ingest_source *s)
{
    const int64_t now_us = g_get_monotonic_time();
    if (in->is_following && in->has_confirmed && s->config->files &&
        in->pipeline->shares[s->config->index].batch_number)
        s->last_input_us = now_us;
    const bool has_read_all =
        (s->is_wanted && !in->options->paths && !in->options->body) || redefine_applies(in, s);
    return s->is_held && has_read_all && !s->has_failed &&
           (!s->last_input_us || now_us - s->last_input_us > SNAPSHOT_QUIET_US);
}

ts_status ingest_confirm(ingest *in, ts_error *err)
{
    pipeline *p = in->pipeline;
    if (p->is_dry_run)
        return TS_OK;
    bool is_needed = p->meta.catalog->is_settling;
    for (ingest_source *s = in->sources; s->config; s++) {
        s->is_whole = is_whole(in, s);
        is_needed |=
            s->is_whole && stored_source_has_held_dump(catalog_source(p->meta.catalog, s->config->index));
        if (s->is_held)
            TRY(scrub_ledger(in, s, err));
    }
    in->has_confirmed = true;
    if (!in->has_input && !is_needed)
        return TS_OK;
    for (ingest_source *s = in->sources; s->config; s++)
        if (s->is_held && s->change == SOURCE_REPLACED)
            TRY(rejects_clear(p->config, s->config->name, err));
    TRY(rejects_keep(in->rejects, test_erased, p->workspace, err));
    TRY(pipeline_edit_catalog(p, write_confirmation, in, err));
    note_written(in);
    return TS_OK;
}
