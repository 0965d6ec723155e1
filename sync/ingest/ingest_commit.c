/* The second half of ingesting: the commits to the store's root before and after a batch is applied. */
#include "sync/ingest/words.h"

#include "sync/ingest/ingest.h"
#include "sync/ingest/keys.h"
#include "sync/store/store.h"

enum { CLOCK_SKEW_US = 5000000, SNAPSHOT_QUIET_US = 4000000 };

static ts_status set_clock(ingest *in, ts_error *err)
{
    loaded_store *ls = in->stored;
    store_root *m = &ls->root;
    const int64_t wall_us = root_now_us(m), keep_us = ls->config->definitions->keep_us;
    int64_t clock_us = in->options->has_clock ? in->options->clock_us : wall_us;
    if (!in->options->has_clock && m->clock_us > clock_us && m->clock_us - clock_us < CLOCK_SKEW_US)
        clock_us = m->clock_us;
    in->trimmed_before_us = note_number(m, NOTE_TRIMMED, INT64_MIN);
    if (clock_us < m->clock_us && in->trimmed_before_us > clock_us - keep_us) {
        error_describe(err, TS_ERR_REFUSED,
                       "the tags as of %s can no longer be known: `keep` has dropped events up to %s",
                       time_text_of(clock_us, ls->config->definitions->zone).text,
                       time_text_of(in->trimmed_before_us, ls->config->definitions->zone).text);
        error_hint(err, "use tagsync preview --as-of on the input, or start over with: tagsync reset --yes");
        return TS_ERR_REFUSED;
    }
    if (clock_us < m->clock_us)
        catalog_demand_sweep(m->catalog);
    m->clock_us = clock_us;

    return TS_OK;
}

static void drop_sources_but(loaded_store *ls, const GArray *numbers, operations *along, operations *after)
{
    for (size_t i = 0; i < numbers->len; i++) {
        bool is_used = false;
        for (size_t k = 0; k < ls->root.catalog->sources->len; k++)
            is_used |= catalog_source(ls->root.catalog, k)->number == g_array_index(numbers, uint64_t, i);
        if (is_used)
            continue;
        root_drop_source(along, g_array_index(numbers, uint64_t, i));
        keys_drop(after, g_array_index(numbers, uint64_t, i));
    }
}

static ts_status adopt_definitions(loaded_store *ls, operations *along, operations *after, ts_error *err)
{
    if (!ls->root.catalog) {
        g_autofree char *store_id = g_uuid_string_random();
        ls->root.catalog = catalog_new(store_id);
    }
    catalog *c = ls->root.catalog;
    if (ls->states.total.revision > c->revision)
        catalog_skip_to(c, ls->states.total.revision);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < c->sources->len; i++)
        g_array_append_val(numbers, catalog_source(c, i)->number);
    bool had_aliases = false;
    for (size_t i = 0; i < c->sources->len; i++)
        had_aliases |= *catalog_source(c, i)->alias_signature != '\0';
    if (had_aliases && !ls->config->definitions->alias_kinds)
        owed_drop(after);
    TRY(catalog_adopt(c, ls->config->definitions, err));
    drop_sources_but(ls, numbers, along, after);
    return TS_OK;
}

static ts_status check_still_ours(loaded_store *ls, const ingest_source *s, ts_error *err)
{
    bool is_overtaken = false;
    TRY(progress_is_overtaken(ls->workspace->store, &s->progress, &is_overtaken, err));
    if (!is_overtaken &&
        catalog_source(ls->root.catalog, s->config->index)->number == s->progress.source_number)
        return TS_OK;
    error_describe(err, TS_ERR_UNAVAILABLE, "the record of source %s changed during the run",
                   s->config->name);
    error_hint(err, "nothing is lost: the next sync reads again what is in doubt");
    return TS_ERR_UNAVAILABLE;
}

static ts_status record_source(ingest *in, ingest_source *s, operations *along, ts_error *err)
{
    loaded_store *ls = in->stored;
    stored_source *stored = catalog_source(ls->root.catalog, s->config->index);
    if (s->change == SOURCE_NEW || s->change == SOURCE_REPLACED) {
        s->progress.source_number = stored->number;
        root_drop_source(along, stored->number); /* a lost catalog's */
    } else if (!in->options->is_dry_run)
        TRY(check_still_ours(ls, s, err));
    TRY(catalog_add_tags(ls->root.catalog, stored, s->tags, batch_imported_tags(in->batch), err));
    g_autoptr(GArray) dump_times = batch_find_dumps(in->batch, s->config);
    catalog_add_dumps(ls->root.catalog, stored, dump_times);
    in->shares[s->config->index].first_new_dump = stored->first_new_dump;
    if (in->options->is_dry_run && !s->has_failed)
        catalog_advance_dumps(ls->root.catalog, stored, DUMP_ARRIVING, DUMP_COMPLETE);
    progress_write(&s->progress, buffer_str(&s->checkpoint_changes), along);
    return TS_OK;
}

static void share_out(ingest *in)
{
    loaded_store *ls = in->stored;
    in->shares = g_new0(source_share, ls->config->definitions->source_count + 1);
    in->has_input = false;
    for (ingest_source *s = in->sources; s->config; s++) {
        source_share *share = &in->shares[s->config->index];
        bool touches_any = false;
        for (unsigned i = 0; s->is_held && i < PARTITIONS; i++)
            touches_any |= share->touches[i] = batch_touches(in->batch, s->config, i);
        if (!s->is_held ||
            !(touches_any || s->progress.has_changed || checkpoint_has_changes(s->progress.checkpoint)))
            continue;
        progress_begin_batch(&s->progress, &s->checkpoint_changes);
        share->batch_number = s->progress.head.batch;
        share->marks = s->progress.head.marks;
        in->has_input = true;
    }
}

static ts_status test_erased(void *context, const str *users, size_t count, bool *erased, ts_error *err)
{
    const loaded_store *ls = context;
    return erasures_touch(ls->workspace->store, ls->config->definitions->alias_kinds, users, count, erased,
                          err);
}

static void note_written(ingest *in)
{
    for (ingest_source *s = in->sources; s->config; s++)
        if (in->shares[s->config->index].batch_number)
            progress_written(&s->progress);
}

static ts_status move_keys(ingest *in, ts_error *err)
{
    for (ingest_source *s = in->sources; s->config; s++) {
        source_share *share = &in->shares[s->config->index];
        if (!s->config->has_key || !share->batch_number)
            continue;
        TRY(keys_resolve(in->stored, in->batch, s->config, s->progress.checkpoint,
                         s->change == SOURCE_NEW || s->change == SOURCE_REPLACED, in->options->is_dry_run,
                         err));
        for (unsigned i = 0; i < PARTITIONS; i++)
            share->touches[i] = batch_touches(in->batch, s->config, i);
    }
    return TS_OK;
}

ts_status ingest_record(ingest *in, ts_error *err)
{
    loaded_store *ls = in->stored;
    share_out(in);
    for (bool committed = false; !committed;) {
        g_auto(operations) along = {0}, after = {0};
        TRY(ingest_reload(in, err));
        const uint64_t revision = ls->root.catalog ? ls->root.catalog->revision : 0;
        g_autofree char *suppress = g_strdup(ingest_suppress_text(in));
        TRY(adopt_definitions(ls, &along, &after, err));
        catalog_set_suppress(ls->root.catalog, suppress);
        TRY(words_choose(ls, in->batch, revision, err));
        for (ingest_source *s = in->sources; s->config; s++)
            if (in->shares[s->config->index].batch_number)
                TRY(record_source(in, s, &along, err));
        TRY(set_clock(in, err));
        if (in->options->is_dry_run)
            return move_keys(in, err);

        TRY(root_commit(ls->workspace->store, &ls->root, &along, in->totals.rows_added > 0, &committed, err));
        if (committed)
            TRY(store_run(ls->workspace->store, &after, err));
    }
    in->sets_suppress = false;
    note_written(in);
    return move_keys(in, err);
}

static bool is_given_whole(const ingest *in, const ingest_source *s)
{
    return s->is_wanted && !s->has_failed && !s->is_cut_short && (in->options->paths || in->options->body);
}

static ts_status write_confirmation(void *context, operations *along, ts_error *err)
{
    ingest *in = context;
    loaded_store *ls = in->stored;
    for (ingest_source *s = in->sources; s->config; s++) {
        stored_source *stored = catalog_source(ls->root.catalog, s->config->index);
        if (s->is_whole)
            catalog_advance_dumps(ls->root.catalog, stored, DUMP_HELD, DUMP_COMPLETE);
        if (!in->shares[s->config->index].batch_number)
            continue;
        TRY(check_still_ours(ls, s, err));
        for (size_t i = 0; i < s->releases->len; i++) {
            const input_release *r = &g_array_index(s->releases, input_release, i);
            catalog_release_input(ls->root.catalog, stored, r->input_id, r->is_withdrawn);
        }
        stored->first_new_dump = in->shares[s->config->index].first_new_dump;
        s->progress.has_changed = true;
        s->progress.head.confirmed = s->progress.head.batch;
        progress_write(&s->progress, buffer_str(&s->checkpoint_changes), along);

        catalog_advance_dumps(ls->root.catalog, stored, DUMP_ARRIVING,
                              s->is_whole || is_given_whole(in, s) ? DUMP_COMPLETE : DUMP_HELD);
    }
    ls->root.catalog->is_settling &= !in->needs_all;
    return TS_OK;
}

/* Reading an old file again, or a restore, can bring the id of an erased user back into a checkpoint. */
static ts_status scrub_checkpoint(ingest *in, ingest_source *s, ts_error *err)
{
    source_share *share = &in->shares[s->config->index];
    checkpoint_take_releases(s->progress.checkpoint, s->releases);
    TRY(progress_forget_erased(in->stored->workspace->store, in->stored->config->definitions, &s->progress,
                               err));
    if (share->batch_number) {
        progress_pack_changes(&s->progress, &s->checkpoint_changes);
    } else if (checkpoint_has_changes(s->progress.checkpoint)) {
        progress_begin_batch(&s->progress, &s->checkpoint_changes);
        share->batch_number = s->progress.head.batch;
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
        in->shares[s->config->index].batch_number)
        s->last_input_us = now_us;
    const bool has_read_all =
        (s->is_wanted && !in->options->paths && !in->options->body) || redefine_applies(in, s);
    return s->is_held && has_read_all && !s->has_failed &&
           (!s->last_input_us || now_us - s->last_input_us > SNAPSHOT_QUIET_US);
}

/* A request may be one part of several, so it does not fail. */
static ts_status hold_if_cut_short(ingest *in, ingest_source *s, ts_error *err)
{
    const bool would_complete = s->is_whole || is_given_whole(in, s);
    const ts_status status = s->config->snapshot && s->config->kind == SOURCE_TAGS && would_complete
                                 ? snapshot_check(in, s, err)
                                 : TS_OK;
    if (status != TS_ERR_DATA)
        return status;
    s->is_cut_short = true;
    s->is_whole = false;
    if (!in->options->body)
        return ingest_fail_source(in, s, s->read_input, err);
    observer_note(in->stored->workspace->observer, "%s; nobody loses tags until the rest has come",
                  err->message);
    return TS_OK;
}

ts_status ingest_confirm(ingest *in, ts_error *err)
{
    loaded_store *ls = in->stored;
    if (in->options->is_dry_run)
        return TS_OK;
    bool is_needed = ls->root.catalog->is_settling;
    for (ingest_source *s = in->sources; s->config; s++) {
        s->is_whole = is_whole(in, s);
        TRY(hold_if_cut_short(in, s, err));
        is_needed |=
            s->is_whole && stored_source_has_held_dump(catalog_source(ls->root.catalog, s->config->index));
        if (s->is_held)
            TRY(scrub_checkpoint(in, s, err));
    }
    in->has_confirmed = true;
    if (!in->has_input && !is_needed)
        return TS_OK;
    for (ingest_source *s = in->sources; s->config; s++)
        if (s->is_held && s->change == SOURCE_REPLACED && !ls->workspace->is_local)
            TRY(rejects_clear(ls->config, s->config->name, err));
    if (!ls->workspace->is_local)
        TRY(rejects_keep(in->rejects, test_erased, ls, err));
    TRY(loaded_store_edit(ls, write_confirmation, in, err));
    note_written(in);
    return TS_OK;
}
