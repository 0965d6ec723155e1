/* The first half of ingesting: leases, and reading the sources into a batch. */
#include "sync/ingest/ingest.h"
#include "mapping/compute/tags/feeds.h"

enum { REQUEST_PATIENCE_US = 30000000 };

ingest *ingest_new(loaded_store *ls, const sync_options *options)
{
    ingest *in = g_new(ingest, 1);
    *in = (ingest){.stored = ls,
                   .options = options,
                   .sets_suppress = !options->body && !options->withdrawn_input,
                   .sources = g_new0(ingest_source, ls->config->definitions->source_count + 1),
                   .leases = leases_new(ls->workspace->store)};
    for (size_t i = 0; i < ls->config->definitions->source_count; i++)
        in->sources[i] =
            (ingest_source){.config = &ls->config->definitions->sources[i],
                            .refused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                            .tags = g_array_new(FALSE, FALSE, sizeof(met_tag)),
                            .releases = g_array_new(FALSE, FALSE, sizeof(input_release))};
    return in;
}

ts_status ingest_choose_sources(ingest *in, ts_error *err)
{
    const source_config *only = NULL;
    if (in->options->source || in->options->paths || in->options->body)
        TRY(definitions_find_source(in->stored->config->definitions, in->options->source, &only, err));
    for (ingest_source *s = in->sources; s->config; s++)
        s->is_wanted = !only || s->config == only;
    return TS_OK;
}

void ingest_end(ingest *in)
{
    leases_release(in->leases);
    for (ingest_source *s = in->sources; s->config; s++) {
        if (s->progress.checkpoint)
            checkpoint_end_batch(s->progress.checkpoint);
        g_clear_pointer(&s->clues, row_clues_free);
    }
    g_clear_pointer(&in->rule, suppress_rule_free);

    g_clear_pointer(&in->shares, g_free);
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
        g_array_unref(s->releases);
        g_hash_table_unref(s->refused);
        buffer_free(&s->checkpoint_changes);
    }
    leases_free(in->leases);
    g_free(in->sources);
    g_free(in);
}

static const char *stored_definitions(const loaded_store *ls)
{
    return ls->root.catalog ? ls->root.catalog->definitions : "";
}

ts_status ingest_reload(ingest *in, ts_error *err)
{
    loaded_store *ls = in->stored;
    TRY(loaded_store_load(ls, err));
    const char *stored = stored_definitions(ls);
    if (!g_str_equal(stored, in->prior_definitions) && !g_str_equal(stored, ls->config->definitions->text))
        return loaded_store_refuse_superseded(ls, err);
    if (ls->root.catalog && ls->root.catalog->is_settling && (!in->needs_all || in->options->body))
        return error_set(err, TS_ERR_UNAVAILABLE, "a source is being replaced; the next sync carries on");
    return TS_OK;
}

static ts_status take_lease(ingest *in, ingest_source *s, bool waits, ts_error *err)
{
    g_autofree char *name = lease_of_source(s->config->name);
    s->is_held = true;
    if (in->options->is_dry_run)
        return TS_OK;
    return waits ? leases_wait(in->leases, name, in->options->body ? REQUEST_PATIENCE_US : NEVER_US, err)
                 : leases_try(in->leases, name, &s->is_held, err);
}

/* A request that fails is its sender's to mend, and one that succeeds says nothing of other input. */
static input_kind kind_of_input(const source_request *request)
{
    if (request->body || (!request->paths && request->source->command && request->skips_command))
        return INPUT_NONE;
    return request->paths ? INPUT_GIVEN : INPUT_CONFIGURED;
}

ts_status ingest_fail_source(ingest *in, ingest_source *source, input_kind kind, ts_error *err)
{
    const ts_status status = err->status;
    source->has_failed = true;
    if (status != TS_ERR_STOPPED && kind > source->failed_input) {
        source->failed_input = kind;
        source->failure = *err;
    }
    /* Going on would drop the events of a replaced source, or leave a new field half filled. */
    const bool must_be_whole = redefine_applies(in, source);
    if (status == TS_ERR_STOPPED || status == TS_ERR_SYSTEM || must_be_whole)
        return status;
    if (in->failure.status == TS_OK)
        in->failure = *err;
    else
        observer_note_error(in->stored->workspace->observer, err);
    return TS_OK;
}

ts_status ingest_read_source(ingest *in, ingest_source *source, const source_request *request, ts_error *err)
{
    if (!request->paths && !request->body && !source->config->files && !source->config->command)
        return TS_OK;
    source->totals.imported_tags = source->tags;
    source->read_input = MAX(source->read_input, kind_of_input(request));
    return source_read(request, &source->totals, err) == TS_OK
               ? TS_OK
               : ingest_fail_source(in, source, kind_of_input(request), err);
}

static ts_status load_progress(ingest *in, ingest_source *s, ts_error *err)
{
    const loaded_store *ls = in->stored;
    s->change =
        ls->root.catalog ? catalog_compare(ls->root.catalog, ls->config->definitions, s->config) : SOURCE_NEW;
    if (s->change == SOURCE_NEW) {
        progress_start(&s->progress);
        return TS_OK;
    }
    TRY(progress_load(ls->workspace->store, catalog_find(ls->root.catalog, s->config->name)->number,
                      &s->progress, err));
    progress_check(&s->progress, &ls->states);
    /* A request whose run was only cut short got no answer, and is its sender's to repeat. */
    return s->progress.has_lost_writes && checkpoint_doubts_requests(s->progress.checkpoint)
               ? ingest_note_lost(in, s, REQUEST_NAME, err)
               : TS_OK;
}

static ts_status read_one(ingest *in, ingest_source *s, ts_error *err)
{
    loaded_store *ls = in->stored;
    TRY(load_progress(in, s, err));
    source_request request = {.config = ls->config,
                              .source = s->config,
                              .checkpoint = s->progress.checkpoint,
                              .batch = in->batch,
                              .rejects = in->rejects,
                              .observer = ls->workspace->observer,
                              .paths = s->is_wanted ? in->options->paths : NULL,
                              .body = s->is_wanted ? in->options->body : NULL,
                              .refused = s->refused,
                              .clues = s->clues,
                              .is_following = in->is_following,
                              .skips_command = s->skips_command};
    if (redefine_applies(in, s))
        return redefine_read_again(in, s, &request, err);
    if (!s->is_wanted)
        return TS_OK;
    if (in->options->withdrawn_input)
        return checkpoint_withdraw(request.checkpoint, ls->config, in->options->withdrawn_input,
                                   request.observer, err);
    TRY(ingest_read_source(in, s, &request, err));
    if (request.paths || request.body || s->has_failed)
        return TS_OK;
    g_autoptr(GPtrArray) gone = checkpoint_gone(s->progress.checkpoint, true);
    for (size_t i = 0; i < gone->len; i++) {
        const char *name = g_ptr_array_index(gone, i);
        if (!g_str_equal(name, REQUEST_NAME) &&
            !(s->config->command && g_str_has_prefix(name, EARLIER_OUTPUT)))
            TRY(ingest_note_lost(in, s, name, err));
    }
    return TS_OK;
}

/* An input that has to wait is only found once it has been read, and judged beside the others. So those are
 * read again without it. */
static ts_status read_and_decide(ingest *in, ingest_source *s, ts_error *err)
{

    const size_t decided = in->decisions.count;
    const ts_error failure = in->failure;
    for (bool reads_again = true; reads_again;) {
        in->failure = failure;
        TRY(ingest_reload(in, err));
        TRY(read_one(in, s, err));
        const ts_status status = ingest_decide(in, s, &reads_again, err);
        if (status != TS_ERR_DATA)
            return status;
        s->totals = (source_totals){0};
        in->decisions.count = decided;
        progress_free(&s->progress);
    }
    const ts_error refusal = *err;
    TRY(ingest_reload(in, err));
    TRY(load_progress(in, s, err));
    *err = refusal;
    return ingest_fail_source(in, s, s->read_input, err);
}

static void add_totals(source_totals *sum, const source_totals *part)
{
    if (part->rows_added) {
        sum->first_us = sum->rows_added ? MIN(sum->first_us, part->first_us) : part->first_us;
        sum->last_us = sum->rows_added ? MAX(sum->last_us, part->last_us) : part->last_us;
    }
    sum->rows_added += part->rows_added;
    sum->rows_repeated += part->rows_repeated;
    sum->rows_skipped += part->rows_skipped;
    sum->rows_rejected += part->rows_rejected;
    sum->cells_rejected += part->cells_rejected;
}

static ts_status read_held_source(ingest *in, ingest_source *s, ts_error *err)
{
    s->clues = s->config->kind == SOURCE_EVENTS ? row_clues_new(in->rule, s->config) : NULL;
    const ts_status status = read_and_decide(in, s, err);
    add_totals(&in->totals, &s->totals);
    if (status == TS_OK && in->options->accepts && s->is_wanted)
        checkpoint_give_up_gaps(s->progress.checkpoint);
    return status;
}

const char *ingest_suppress_text(const ingest *in)
{
    const catalog *c = in->stored->root.catalog;
    return in->sets_suppress || !c || !c->suppress ? in->stored->config->suppress_text : c->suppress;
}

bool ingest_feeds_suppress(const ingest *in, const ingest_source *s)
{
    const catalog *c = in->stored->root.catalog;
    g_autoptr(suppress_rule) rule = suppress_rule_of_text(c->adopted, c->suppress, 0);
    return rule && source_feeds_tags(c, catalog_source(c, s->config->index), rule->definitions, rule->wanted);
}

ts_status ingest_read(ingest *in, bool waits, ts_error *err)
{
    loaded_store *ls = in->stored;
    in->prior_definitions = g_strdup(stored_definitions(ls));
    in->needs_all =
        !g_str_equal(in->prior_definitions, ls->config->definitions->text) || ls->root.catalog->is_settling;
    in->rule = suppress_rule_of_text(ls->config->definitions, ingest_suppress_text(in), 0);
    in->batch = batch_new();
    in->rejects = rejects_new(ls->config, ls->workspace->observer);
    in->totals = (source_totals){0};
    in->decisions.count = 0;
    in->failure = (ts_error){0};
    for (ingest_source *s = in->sources; s->config; s++) {
        s->is_held = s->has_failed = s->is_cut_short = false;
        s->totals = (source_totals){0};
        g_array_set_size(s->releases, 0);
        s->read_input = s->failed_input = INPUT_NONE;
        s->checkpoint_changes.size = 0;
        g_array_set_size(s->tags, 0);
        g_hash_table_remove_all(s->refused);
        if (in->needs_all)
            TRY(take_lease(in, s, true, err));
    }
    if (in->needs_all)
        TRY(redefine_check_removed(in, err));
    for (ingest_source *s = in->sources; s->config; s++) {
        if (s->is_wanted && !s->is_held)
            TRY(take_lease(in, s, waits, err));
        if (s->is_held)
            TRY(read_held_source(in, s, err));
    }
    return TS_OK;
}
