#include "sync/pipeline/ingest.h"

#include "sync/store/erasures.h"

enum { REQUEST_PATIENCE_US = 30000000, CLOCK_SKEW_US = 5000000, SNAPSHOT_QUIET_US = 4000000 };

ingest *ingest_new(pipeline *p, const sync_options *options)
{
    ingest *in = g_new(ingest, 1);
    *in = (ingest){.pipeline = p,
                   .options = options,
                   .sources = g_new0(ingest_source, p->config->source_count + 1),
                   .leases = leases_new(p->workspace)};
    for (size_t i = 0; i < p->config->source_count; i++)
        in->sources[i] = (ingest_source){.config = &p->config->sources[i],
                                         .tags = g_array_new(FALSE, FALSE, sizeof(size_t))};
    return in;
}

void ingest_end(ingest *in)
{
    pipeline *p = in->pipeline;
    leases_release(in->leases);
    p->batch = NULL;
    g_clear_pointer(&p->shares, g_free);
    g_clear_pointer(&in->batch, batch_free);
    g_clear_pointer(&in->rejects, rejects_free);
    g_clear_pointer(&in->prior_definitions, g_free);
}

void ingest_free(ingest *in)
{
    if (!in)
        return;
    ingest_end(in);
    for (ingest_source *s = in->sources; s->config; s++) {
        progress_free(&s->progress);
        g_array_unref(s->tags);
        buffer_free(&s->ledger_changes);
    }
    leases_free(in->leases);
    g_free(in->sources);
    g_free(in);
}

static const char *stored_definitions(const pipeline *p)
{
    return p->meta.catalog ? p->meta.catalog->definitions : "";
}

/* Another process may have brought in the same definitions meanwhile, but no others. */
static ts_status reload(ingest *in, ts_error *err)
{
    pipeline *p = in->pipeline;
    TRY(pipeline_load(p, err));
    const char *stored = stored_definitions(p);
    if (!g_str_equal(stored, in->prior_definitions) && !g_str_equal(stored, p->config->definitions))
        return pipeline_refuse_superseded(p, err);
    if (p->meta.catalog && p->meta.catalog->is_settling && (!in->needs_all || in->options->body))
        return error_set(err, TS_ERR_UNAVAILABLE, "a source is being replaced; the next sync carries on");
    return TS_OK;
}

static ts_status take_lease(ingest *in, ingest_source *s, bool waits, ts_error *err)
{
    g_autofree char *name = lease_of_source(s->config->name);
    s->is_held = true;
    if (in->pipeline->is_dry_run)
        return TS_OK;
    return waits ? leases_wait(in->leases, name, in->options->body ? REQUEST_PATIENCE_US : NEVER_US, err)
                 : leases_try(in->leases, name, &s->is_held, err);
}

ts_status ingest_read_source(ingest *in, ingest_source *source, const source_request *request, ts_error *err)
{
    if (!request->paths && !request->body && !source->config->files && !source->config->command)
        return TS_OK;
    in->totals.imported_tags = source->tags;
    const ts_status status = source_read(request, &in->totals, err);
    if (status == TS_OK)
        return TS_OK;
    source->has_failed = true;
    /* Going on would drop the events of a replaced source, or leave a new field half filled. */
    const bool must_be_whole = redefine_applies(in, source);
    if (status == TS_ERR_STOPPED || status == TS_ERR_SYSTEM || must_be_whole)
        return status;
    if (in->failure.status == TS_OK)
        in->failure = *err;
    else
        observer_note_error(request->observer, err);
    return TS_OK;
}

static ts_status load_progress(ingest *in, ingest_source *s, ts_error *err)
{
    const pipeline *p = in->pipeline;
    s->change = p->meta.catalog ? catalog_compare(p->meta.catalog, p->config, s->config) : SOURCE_NEW;
    if (s->change == SOURCE_NEW) {
        progress_start(&s->progress);
        return TS_OK;
    }
    TRY(progress_load(p->workspace, catalog_find(p->meta.catalog, s->config->name)->number, &s->progress,
                      err));
    progress_check(&s->progress, &p->states);
    return TS_OK;
}

static ts_status read_one(ingest *in, ingest_source *s, ts_error *err)
{
    pipeline *p = in->pipeline;
    TRY(load_progress(in, s, err));
    source_request request = {.config = p->config,
                              .source = s->config,
                              .ledger = s->progress.ledger,
                              .batch = in->batch,
                              .rejects = in->rejects,
                              .observer = p->workspace->observer,
                              .paths = s->is_wanted ? in->options->paths : NULL,
                              .body = s->is_wanted ? in->options->body : NULL,
                              .is_following = in->is_following,
                              .skips_command = s->skips_command};
    if (redefine_applies(in, s))
        return redefine_read_again(in, s, &request, err);
    if (!s->is_wanted)
        return TS_OK;
    TRY(ingest_read_source(in, s, &request, err));
    if (request.paths || request.body || s->has_failed)
        return TS_OK;
    g_autoptr(GPtrArray) gone = ledger_gone(s->progress.ledger, true);
    for (size_t i = 0; i < gone->len; i++)
        observer_note(request.observer,
                      "source %s: the store may lack rows of %s, which cannot be read again; supply it again",
                      s->config->name, (const char *)g_ptr_array_index(gone, i));
    return TS_OK;
}

ts_status ingest_read(ingest *in, bool waits, ts_error *err)
{
    pipeline *p = in->pipeline;
    in->prior_definitions = g_strdup(stored_definitions(p));
    in->needs_all =
        !g_str_equal(in->prior_definitions, p->config->definitions) || p->meta.catalog->is_settling;
    in->batch = batch_new(p->config);
    in->rejects = rejects_new(p->config, p->workspace->observer);
    in->totals = (source_totals){0};
    in->failure = (ts_error){0};
    for (ingest_source *s = in->sources; s->config; s++) {
        s->is_held = s->has_failed = false;
        s->ledger_changes.size = 0;
        g_array_set_size(s->tags, 0);
        if (in->needs_all)
            TRY(take_lease(in, s, true, err));
    }
    if (in->needs_all)
        TRY(redefine_check_removed(in, err));
    for (ingest_source *s = in->sources; s->config; s++) {
        if (s->is_wanted && !s->is_held)
            TRY(take_lease(in, s, waits, err));
        if (s->is_held) {
            TRY(reload(in, err));
            TRY(read_one(in, s, err));
        }
    }
    return TS_OK;
}

static ts_status set_clock(ingest *in, ts_error *err)
{
    pipeline *p = in->pipeline;
    meta *m = &p->meta;
    const int64_t wall_us = meta_now_us(m), keep_us = p->config->keep_us;
    int64_t clock_us = in->options->has_clock ? in->options->clock_us : wall_us;
    if (!in->options->has_clock && m->clock_us > clock_us && m->clock_us - clock_us < CLOCK_SKEW_US)
        clock_us = m->clock_us;
    in->trimmed_before_us = meta_number(m, NOTE_TRIMMED, INT64_MIN);
    if (clock_us < m->clock_us && in->trimmed_before_us > clock_us - keep_us) {
        error_describe(err, TS_ERR_REFUSED,
                       "the tags as of %s can no longer be known: `keep` has dropped events up to %s",
                       time_text_of(clock_us, p->config->zone).text,
                       time_text_of(in->trimmed_before_us, p->config->zone).text);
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
    TRY(catalog_adopt(c, p->config, err));
    drop_ledgers_but(p, numbers, along);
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
        redis_command(along, "DEL",
                      source_key(p->workspace, stored->number).text); /* a lost catalog's, if any */
    } else if (!p->is_dry_run)
        TRY(check_still_ours(p, s, err));
    catalog_add_tags(p->meta.catalog, stored, s->tags);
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
    p->shares = g_new0(source_share, p->config->source_count + 1);
    in->has_input = false;
    for (ingest_source *s = in->sources; s->config; s++) {
        source_share *share = &p->shares[s->config->index];
        bool touches_any = false;
        for (unsigned i = 0; s->is_held && i < PARTITIONS; i++)
            touches_any |= share->touches[i] = batch_touches(in->batch, s->config, i);
        if (!s->is_held ||
            !(touches_any || s->progress.has_changed || ledger_has_changes(s->progress.ledger)))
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
        TRY(reload(in, err));
        TRY(adopt_definitions(p, &along, err));
        for (ingest_source *s = in->sources; s->config; s++)
            if (p->shares[s->config->index].batch_number)
                TRY(record_source(in, s, &along, err));
        TRY(set_clock(in, err));
        if (p->is_dry_run)
            return TS_OK;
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
    } else if (ledger_has_changes(s->progress.ledger)) {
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
