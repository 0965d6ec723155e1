#include "sync/ingest/step.h"

#include "sync/ingest/exchange.h"
#include "sync/workspace/spelling_notes.h"

/* One try at a step. */
typedef struct {
    worker *worker;
    const step *step;
    partition_state *state; /* as read, then what it will be */
    bulk_group *documents;  /* NULL without a sink */
    pass_counts counts;
    uint64_t swept;       /* as read */
    bool has_old_letters; /* it may have */
} attempt;

static void attempt_clear(attempt *a)
{
    bulk_group_free(a->documents);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(attempt, attempt_clear)

static bool carries_input_of(const attempt *a, size_t source)
{
    return a->step->arrivals && a->worker->pass->batch &&
           a->worker->pass->shares[source].touches[a->worker->partition];
}

static uint64_t next_mark(const source_share *share, unsigned partition)
{
    return MAX(share->marks[partition], share->batch_number << MARK_STEP_BITS) + 1;
}

/* Rows add to their holders' counts, so they must be applied exactly once, and on top of all earlier ones. */
static ts_status check_marks(const attempt *a, bool *is_applied, ts_error *err)
{
    const loaded_store *ls = a->worker->stored;
    for (size_t i = 0; !a->worker->pass->is_dry_run && i < ls->config->definitions->source_count; i++) {
        if (!carries_input_of(a, i))
            continue;
        const source_share *share = &a->worker->pass->shares[i];
        const uint64_t found = state_mark(a->state, catalog_source(ls->root.catalog, i)->number);
        const uint64_t next = next_mark(share, a->worker->partition);
        *is_applied = found == next;
        if (found < share->marks[a->worker->partition] || found > next) {
            error_describe(err, TS_ERR_UNAVAILABLE, "the store changed while source %s was being applied",
                           ls->config->definitions->sources[i].name);
            error_cause(err,
                        found > next ? "another tagsync took the source over" : "Redis went back in time");
            error_hint(err, "nothing is lost: the next sync reads the input again");
            return TS_ERR_UNAVAILABLE;
        }
    }
    return TS_OK;
}

static void advance_state(attempt *a)
{
    const loaded_store *ls = a->worker->stored;
    const catalog *c = ls->root.catalog;
    partition_state *state = a->state;
    state->version = MAX(state->version + 1, root_now_us(&ls->root));
    for (size_t i = 0; a->step->index_versions && i < a->step->count; i++)
        state->version = MAX(state->version, MIN(a->step->index_versions[i], INT64_MAX / 2) + 1);
    /* Only a sweep lets a partition's clock go back. */
    state->clock_us =
        state->revision < c->sweep ? ls->root.clock_us : MAX(state->clock_us, ls->root.clock_us);
    state->revision = c->revision;
    if (a->step->ends_sweep || !state->users)
        state->swept = c->sweep;
}

static void write_record(worker *w, size_t index, str packed, record_header header)
{
    w->packed.size = 0;
    if (!record_is_empty(w->record)) {
        record_header_pack(&w->packed, header);
        if (w->record->is_changed)
            record_pack(w->record, &w->packed);
        else
            buffer_add(&w->packed, packed.data + RECORD_HEADER_BYTES, packed.size - RECORD_HEADER_BYTES);
    }
    store_step_put(&w->step, index, buffer_str(&w->packed));
}

/* Rows that are dated ahead must stay out too, when they are read again. */
static void erase(attempt *a, size_t index)
{
    worker *w = a->worker;
    timeline *t = record_timeline(w->record);
    erasure erased = w->step.erased[index];
    /* One who has come back since an earlier erasure is judged by their record. */
    if (!record_is_empty(w->record) && w->judge)
        erased.suppressed_by = judge_causes(w->judge, t, a->state->clock_us);
    erased.time_us = MAX(erased.time_us + 1, a->step->erased_us);
    if (t->event_count)
        erased.time_us = MAX(erased.time_us, t->events[t->event_count - 1].time_us);
    store_step_put_erasure(&w->step, index, erased);
    const size_t linked = w->record->linked.count; /* an alias's users must hear of it */
    record_clear(w->record, t->user);
    w->record->linked.count = linked;
    w->record->is_changed = true;
}

static ts_status causes_after_merge(attempt *a, size_t index, int64_t erased_us, subject_set *causes,
                                    ts_error *err)
{
    worker *w = a->worker;
    const spill_group *arrivals = &a->step->arrivals[index];
    record_merge(w->record, arrivals->payloads, arrivals->count, batch_readings(w->pass->batch, &(size_t){0}),
                 erased_us);
    *causes = judge_causes(w->judge, record_timeline(w->record), a->state->clock_us);
    return record_load(w->record, a->step->users[index], w->step.records[index], err);
}

/* An unsubscription that an erasure keeps out of the record goes into the erasure. */
static ts_status update_erasure(attempt *a, size_t index, ts_error *err)
{
    erasure *erased = &a->worker->step.erased[index];
    subject_set of_all = 0, of_kept = 0;
    TRY(causes_after_merge(a, index, NOT_ERASED, &of_all, err));
    TRY(causes_after_merge(a, index, erased->time_us, &of_kept, err));
    if (!(of_all & ~of_kept & ~erased->suppressed_by))
        return TS_OK;
    *erased = (erasure){erased->time_us + 1, .suppressed_by = erased->suppressed_by |
                                                              (of_all & ~of_kept)}; /* the later one wins */
    store_step_put_erasure(&a->worker->step, index, *erased);
    a->counts.has_changed_erasures = true;
    return TS_OK;
}

static bool is_judged(const worker *w)
{
    return w->judge && holder_has_document(w->record->holder, w->stored->config->definitions);
}

static ts_status change_record(attempt *a, size_t index, ts_error *err)
{
    worker *w = a->worker;
    const step *s = a->step;
    const str packed = w->step.records[index];
    const erasure *erased = &w->step.erased[index];
    const ts_status loaded = record_load(w->record, s->users[index], packed, err);
    if (s->kind == STEP_ERASE) {
        if (loaded != TS_OK) /* a damaged record is erased all the same */
            record_clear(w->record, s->users[index]);
        erase(a, index);
        return TS_OK;
    }
    TRY(loaded);
    if (s->arrivals && s->arrivals[index].count && w->judge && erased->time_us != NOT_ERASED)
        TRY(update_erasure(a, index, err));
    /* The arrivals may take away what a new `suppress` has yet to keep. */
    if (s->arrivals && is_judged(w) && packed.size && a->state->swept < w->stored->root.catalog->sweep)
        judge_and_keep(w->judge, record_timeline(w->record), NULL, a->state->clock_us, *erased);
    return worker_merge(w, packed, s->arrivals ? &s->arrivals[index] : NULL, erased->time_us, &a->counts,
                        err);
}

static void settle(attempt *a, size_t index)
{
    worker *w = a->worker;
    const holder_news news = {a->step->arrivals ? &a->step->arrivals[index] : NULL,
                              w->step.erased[index],
                              w->step.erased_links ? w->step.erased_links[index] : (erasure){0},
                              a->state->clock_us,
                              a->has_old_letters,
                              a->swept < w->stored->root.catalog->relinking,
                              a->swept < w->stored->root.catalog->sweep};
    worker_settle(w, &news, &a->counts);
    if (w->record->holder == HOLDER_USER || !w->division.erased.is_changed)
        return;
    store_step_put_erased_links(
        &w->step, index,
        erased_links_pack(&w->division.erased, news.erased_links, a->state->version, &w->packed));
    a->counts.has_changed_erasures = true;
}

static ts_status update_user(attempt *a, size_t index, ts_error *err)
{
    worker *w = a->worker;
    const step *s = a->step;
    const str user = s->users[index], packed = w->step.records[index];
    const record_header old = record_header_of(packed);
    TRY(change_record(a, index, err));
    settle(a, index);
    record_header header = worker_compute(w, a->state->clock_us, &a->counts);
    if (is_judged(w) && !record_is_empty(w->record) &&
        judge_and_keep(w->judge, &w->record->view, &w->profile, a->state->clock_us, w->step.erased[index])
            .is_beyond_document)
        store_step_set_kept(&w->step, index);
    if (record_is_empty(w->record))
        header.due_us = NEVER_US;

    const bool is_new_version =
        header.digest != old.digest ||
        (s->kind == STEP_ERASE && holder_has_document(w->record->holder, w->stored->config->definitions)) ||
        (s->kind == STEP_OUTBID && old.version < s->index_versions[index]);
    header.version = is_new_version ? a->state->version : old.version;
    a->counts.documents_changed += is_new_version;
    const bool differs = w->record->is_changed || is_new_version || header.due_us != old.due_us;
    if (differs && (packed.size || !record_is_empty(w->record)) && !w->pass->is_dry_run)
        write_record(w, index, packed, header);
    if ((is_new_version || s->kind == STEP_RESEND) && !w->stored->workspace->is_local) {
        store_step_add_to_backlog(&w->step, index);
        if (a->documents)
            bulk_group_add(a->documents, user, header.digest ? header.version : a->state->version,
                           buffer_str(&w->document));
    }
    return TS_OK;
}

static ts_status save_names(void *context, ts_error *err)
{
    const worker *w = context;
    return spelling_notes_save(w->store, &w->stored->root, w->stored->names, err);
}

/* Notes go first, since no later run may meet these users again. */
static ts_status commit(attempt *a, bool *committed, ts_error *err)
{
    worker *w = a->worker;
    if (w->stored->names)
        TRY(spelling_tell_news(w->stored->names, save_names, w, err));
    const catalog *c = w->stored->root.catalog;
    g_autofree uint64_t *marks = g_new(uint64_t, c->sources->len + 1);
    for (size_t i = 0; i < c->sources->len; i++)
        marks[i] = carries_input_of(a, i) ? next_mark(&w->pass->shares[i], w->partition)
                                          : state_mark(a->state, catalog_source(c, i)->number);
    exchange_file(w, a->state->version);
    return store_step_commit(w->store, &w->step, c, marks, a->step->ends_due, committed, err);
}

static ts_status refuse_stale(pass *p, ts_error *err)
{
    p->is_stale = true;
    return error_set(err, TS_ERR_UNAVAILABLE, "the catalog has changed");
}

static ts_status try_step(attempt *a, bool *committed, ts_error *err)
{
    worker *w = a->worker;
    pass *p = w->pass;
    if (a->state->revision > w->stored->root.catalog->revision && !p->is_dry_run)
        return refuse_stale(p, err);
    if (w->stored->config->definitions->alias_kinds)
        TRY(store_step_find_erased_links(w->store, &w->step, w->stored->config->definitions->alias_kinds,
                                         err));
    a->has_old_letters = exchange_begin_step(w, a->state->version);
    a->swept = a->state->swept;
    advance_state(a);
    w->changes.count = w->mail.size = 0;
    a->documents = p->sink.send ? bulk_group_new(w->partition, a->state->version) : NULL;
    for (size_t i = 0; i < a->step->count; i++)
        TRY(update_user(a, i, err));
    *committed = p->is_dry_run;
    return p->is_dry_run ? TS_OK : commit(a, committed, err);
}

static void account(attempt *a, const pass_counts *counted)
{
    worker *w = a->worker;
    pass_counts_add(&w->counts, counted);
    for (const input_change *change = w->changes.items; change < w->changes.items + w->changes.count;
         change++) {
        if (!change->table)
            continue;
        known_input *input = input_table_find(change->table, change->input_id);
        __atomic_fetch_add(&input->new_rows, change->new_rows, __ATOMIC_RELAXED);
        __atomic_fetch_add(&input->replaced_rows, change->replaced_rows, __ATOMIC_RELAXED);
        __atomic_store_n(&input->is_changed, true, __ATOMIC_RELAXED);
    }
    for (size_t i = 0; i < w->stored->config->definitions->source_count; i++)
        if (carries_input_of(a, i))
            w->pass->shares[i].marks[w->partition] = next_mark(&w->pass->shares[i], w->partition);
}

static ts_status write_ahead(worker *w, const step *s, ts_error *err)
{
    TRY(store_step_begin(w->store, &w->step, w->partition, s->users, s->count, err));
    if (w->step.state.revision > w->stored->root.catalog->revision && !w->pass->is_dry_run)
        return refuse_stale(w->pass, err);
    for (size_t i = 0; i < s->count; i++)
        TRY(worker_write_ahead(w, w->step.records[i], &s->arrivals[i], w->step.erased[i].time_us,
                               s->kind == STEP_WRITE_LEAVING, err));
    return exchange_send(w, 0, err);
}

ts_status step_run(worker *w, const step *s, ts_error *err)
{
    if (s->kind == STEP_WRITE_AHEAD || s->kind == STEP_WRITE_LEAVING)
        return write_ahead(w, s, err);
    for (pass_counts last_try = {0};;) {
        g_auto(attempt) a = {.worker = w, .step = s, .state = &w->step.state};
        bool is_applied = false, committed = false;
        TRY(store_step_begin(w->store, &w->step, w->partition, s->users, s->count, err));
        w->state = *a.state;
        TRY(check_marks(&a, &is_applied, err));
        if (is_applied) { /* only the reply was lost; the backlog has the documents, and the letters are owed
                           */
            account(&a, &last_try);
            return TS_OK;
        }
        TRY(try_step(&a, &committed, err));
        last_try = a.counts;
        if (!committed)
            continue;
        account(&a, &a.counts);
        if (!w->pass->is_dry_run)
            w->state = *a.state;
        TRY(exchange_send(w, a.state->version, err));
        const document_sink *sink = &w->pass->sink;
        return a.documents && bulk_group_size(a.documents)
                   ? sink->send(sink->context, w->store, g_steal_pointer(&a.documents), err)
                   : TS_OK;
    }
}

ts_status step_run_all(worker *w, const step *s, ts_error *err)
{
    size_t done = 0;
    do {
        step page = *s;
        page.count = MIN(state_page_size(&w->state), s->count - done);
        page.users = s->count ? s->users + done : NULL;
        page.index_versions = s->index_versions ? s->index_versions + done : NULL;
        done += page.count;
        page.ends_sweep &= done == s->count;
        page.ends_due &= done == s->count;
        TRY(observer_check(worker_observer(w), err));
        TRY(step_run(w, &page, err));
    } while (done < s->count);
    return TS_OK;
}
