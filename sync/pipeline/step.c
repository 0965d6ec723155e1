#include "sync/pipeline/step.h"

#include "sync/pipeline/courier.h"
#include "sync/store/erasures.h"
#include "sync/store/marks.h"

/* One try at a step. */
typedef struct {
    worker *worker;
    const step *step;
    str state_read;
    partition_state state;                /* what it will be */
    const redisReply *records, *erasures; /* `erasures` may be NULL */
    bool has_parked, has_unreadable, is_setting_users;
    user_list dropped, erased; /* whose records go; who must leave no trace */
    user_list unreadable;      /* whose imported tags are in doubt */
    bulk_group *documents;     /* NULL without a courier */
    tally tally;
} attempt;

static void attempt_clear(attempt *a)
{
    user_list_free(&a->dropped);
    user_list_free(&a->erased);
    user_list_free(&a->unreadable);
    bulk_group_free(a->documents);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(attempt, attempt_clear)

static ts_status read_users(attempt *a, ts_error *err)
{
    worker *w = a->worker;
    const step *s = a->step;
    redis_commands_clear(&w->reads);
    const size_t state = state_request(&w->reads, w->workspace, w->partition);
    const size_t erased = partition_command(&w->reads, "HLEN", w->workspace, w->partition, "erased");
    const size_t parked = partition_command(&w->reads, "HLEN", w->workspace, w->partition, "parked");
    const size_t unreadable = partition_command(&w->reads, "HLEN", w->workspace, w->partition, "unreadable");
    const size_t records = s->count ? partition_users_command(&w->reads, "HMGET", w->workspace, w->partition,
                                                              "users", s->users, s->count)
                                    : 0;
    TRY(redis_run(w->workspace->redis, &w->reads, err));
    a->state_read = reply_str(redis_reply(&w->reads, state));
    a->state = w->state = state_unpack(a->state_read);
    a->records = redis_reply(&w->reads, records);
    a->has_parked = redis_reply(&w->reads, parked)->integer > 0;
    a->has_unreadable = redis_reply(&w->reads, unreadable)->integer > 0;
    if (!s->count || !redis_reply(&w->reads, erased)->integer)
        return TS_OK;
    redis_commands_clear(&w->erasure_reads);
    erasures_request(&w->erasure_reads, w->workspace, w->partition, s->users, s->count);
    TRY(redis_run(w->workspace->redis, &w->erasure_reads, err));
    a->erasures = redis_reply(&w->erasure_reads, 0);
    return TS_OK;
}

static bool carries_input_of(const attempt *a, size_t source)
{
    return a->step->arrivals && a->worker->pipeline->shares[source].touches[a->worker->partition];
}

static uint64_t next_mark(const source_share *share, unsigned partition)
{
    return MAX(share->marks[partition], share->batch_number << MARK_STEP_BITS) + 1;
}

/* Rows add to their holders' counts, so they must be applied exactly once, and on top of all earlier ones. */
static ts_status check_marks(const attempt *a, bool *is_applied, ts_error *err)
{
    const pipeline *p = a->worker->pipeline;
    for (size_t i = 0; !p->is_dry_run && i < p->config->definitions->source_count; i++) {
        if (!carries_input_of(a, i))
            continue;
        const source_share *share = &p->shares[i];
        const uint64_t found = state_mark(&a->state, catalog_source(p->meta.catalog, i)->number);
        const uint64_t next = next_mark(share, a->worker->partition);
        *is_applied = found == next;
        if (found < share->marks[a->worker->partition] || found > next) {
            error_describe(err, TS_ERR_UNAVAILABLE, "the store changed while source %s was being applied",
                           p->config->definitions->sources[i].name);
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
    const pipeline *p = a->worker->pipeline;
    const catalog *c = p->meta.catalog;
    partition_state *state = &a->state;
    state->version = MAX(state->version + 1, meta_now_us(&p->meta));
    for (size_t i = 0; a->step->index_versions && i < a->step->count; i++)
        state->version = MAX(state->version, MIN(a->step->index_versions[i], INT64_MAX / 2) + 1);
    /* Only a sweep lets a partition's clock go back. */
    state->clock_us = state->revision < c->sweep ? p->meta.clock_us : MAX(state->clock_us, p->meta.clock_us);
    state->revision = c->revision;
    if (a->step->ends_sweep || !state->users)
        state->swept = c->sweep;
}

static void write_record(attempt *a, str user, str packed, record_header header)
{
    worker *w = a->worker;
    w->packed.size = 0;
    if (record_is_empty(w->record)) {
        *VECTOR_PUSH(&a->dropped) = user;
    } else {
        record_header_pack(&w->packed, header);
        if (w->record->is_changed)
            record_pack(w->record, &w->packed);
        else
            buffer_add(&w->packed, packed.data + RECORD_HEADER_BYTES, packed.size - RECORD_HEADER_BYTES);
        if (!a->is_setting_users)
            partition_command(&w->writes, "HSET", w->workspace, w->partition, "users");
        a->is_setting_users = true;
        redis_arg(&w->writes, user);
        redis_arg(&w->writes, buffer_str(&w->packed));
    }
    const record_header old = record_header_of(packed);
    a->state.users += (uint64_t)((w->packed.size > 0) - (packed.size > 0));
    a->state.documents += (uint64_t)((header.digest != 0) - (old.digest != 0));
    a->state.bytes += w->packed.size - packed.size;
    due_move(&w->due, user, old.due_us, header.due_us);
}

static ts_status update_user(attempt *a, size_t index, ts_error *err)
{
    worker *w = a->worker;
    const step *s = a->step;
    const str user = s->users[index], packed = reply_str(a->records->element[index]);
    const record_header old = record_header_of(packed);
    TRY(record_load(w->record, user, s->kind == STEP_ERASE ? (str){0} : packed, err));
    const int64_t erased_us =
        a->erasures ? reply_number(a->erasures->element[index], NOT_ERASED) : NOT_ERASED;
    TRY(worker_merge(w, packed, s->arrivals ? &s->arrivals[index] : NULL, erased_us, &a->tally, err));
    if (s->kind == STEP_ERASE || (erased_us != NOT_ERASED && packed.size && record_is_empty(w->record)))
        *VECTOR_PUSH(&a->erased) = user;
    if (w->pipeline->trim_until_us != INT64_MIN) {
        const int64_t trimmed_us = record_trim(w->record, w->pipeline->trim_until_us);
        a->tally.trimmed_us = MAX(a->tally.trimmed_us, trimmed_us);
    }
    record_header header = worker_compute(w, a->state.clock_us, &a->tally);
    if (record_is_empty(w->record))
        header.due_us = NEVER_US;
    if (w->record->view.imports && timeline_has_unreadable(&w->record->view, a->state.clock_us, NULL))
        *VECTOR_PUSH(&a->unreadable) = user;

    const bool is_new_version = header.digest != old.digest || s->kind == STEP_ERASE ||
                                (s->kind == STEP_OUTBID && old.version < s->index_versions[index]);
    header.version = is_new_version ? a->state.version : old.version;
    a->tally.documents_changed += is_new_version;
    const bool differs = w->record->is_changed || is_new_version || header.due_us != old.due_us;
    if (differs && (packed.size || !record_is_empty(w->record)) && !w->pipeline->is_dry_run)
        write_record(a, user, packed, header);
    if (is_new_version || s->kind == STEP_RESEND) {
        buffer_add_sized(&w->filed, user);
        if (a->documents)
            bulk_group_add(a->documents, user, header.digest ? header.version : a->state.version,
                           buffer_str(&w->document));
    }
    return TS_OK;
}

static void write_backlog(attempt *a)
{
    worker *w = a->worker;
    partition_command(&w->writes, "HSET", w->workspace, w->partition, "pending");
    redis_arg_number(&w->writes, a->state.version);
    redis_arg(&w->writes, buffer_str(&w->filed));
    if (!a->has_parked)
        return;
    g_auto(user_list) filed = {0};
    user_list_unpack(&filed, buffer_str(&w->filed));
    partition_users_command(&w->writes, "HDEL", w->workspace, w->partition, "parked", filed.items,
                            filed.count);
}

static void write_unreadable(attempt *a)
{
    worker *w = a->worker;
    if (a->has_unreadable && a->step->count)
        partition_users_command(&w->writes, "HDEL", w->workspace, w->partition, "unreadable", a->step->users,
                                a->step->count);
    if (a->unreadable.count)
        partition_command(&w->writes, "HSET", w->workspace, w->partition, "unreadable");
    for (size_t i = 0; i < a->unreadable.count; i++) {
        redis_arg(&w->writes, a->unreadable.items[i]);
        redis_arg_text(&w->writes, "");
    }
}

static void write_erasures(attempt *a)
{
    worker *w = a->worker;
    partition_command(&w->writes, "HSET", w->workspace, w->partition, "erased");
    for (size_t i = 0; i < a->step->count; i++) {
        redis_arg_text(&w->writes, erasure_id_of(w->workspace, a->step->users[i]).text);
        redis_arg_number(&w->writes, a->step->erased_us);
    }
}

static void write_state(attempt *a)
{
    worker *w = a->worker;
    const pipeline *p = w->pipeline;
    g_autofree uint64_t *marks = g_new(uint64_t, p->config->definitions->source_count + 1);
    for (size_t i = 0; i < p->config->definitions->source_count; i++)
        marks[i] = carries_input_of(a, i) ? next_mark(&p->shares[i], w->partition)
                                          : state_mark(&a->state, catalog_source(p->meta.catalog, i)->number);
    w->packed.size = 0;
    state_pack(&w->packed, &a->state, p->meta.catalog, marks);
    partition_command(&w->writes, "HSET", w->workspace, w->partition, "state");
    redis_arg_text(&w->writes, "state");
    redis_arg(&w->writes, buffer_str(&w->packed));
}

static ts_status commit(attempt *a, bool *committed, ts_error *err)
{
    worker *w = a->worker;
    const step *s = a->step;
    if (a->dropped.count)
        partition_users_command(&w->writes, "HDEL", w->workspace, w->partition, "users", a->dropped.items,
                                a->dropped.count);
    if (w->filed.size)
        write_backlog(a);
    write_unreadable(a);
    if (s->kind == STEP_ERASE)
        write_erasures(a);
    if (a->erased.count)
        TRY(marks_drop_users(w->workspace, w->partition, a->erased.items, a->erased.count, &w->writes, err));
    TRY(due_write(&w->due, w->workspace, w->partition, s->ends_due, a->state.clock_us, &w->writes,
                  &a->state.next_due_us, err));
    write_state(a);
    const store_key key = partition_key(w->workspace, w->partition, "state");
    /* What frees memory or only moves the state on must work when Redis is full. */
    const redis_guard guard = {key.text, "state", a->state_read,
                               s->kind == STEP_ERASE || !a->is_setting_users ||
                                   a->state.bytes < w->state.bytes};
    return redis_run_if(w->workspace->redis, &guard, &w->writes, committed, err);
}

static ts_status try_step(attempt *a, bool *committed, ts_error *err)
{
    worker *w = a->worker;
    pipeline *p = w->pipeline;
    if (a->state.revision > p->meta.catalog->revision && !p->is_dry_run) {
        p->is_stale = true;
        return error_set(err, TS_ERR_UNAVAILABLE, "the catalog has changed");
    }
    advance_state(a);
    redis_commands_clear(&w->writes);
    due_edit_clear(&w->due);
    w->filed.size = 0;
    a->documents = p->courier ? bulk_group_new(w->partition, a->state.version) : NULL;
    for (size_t i = 0; i < a->step->count; i++)
        TRY(update_user(a, i, err));
    *committed = p->is_dry_run;
    return p->is_dry_run ? TS_OK : commit(a, committed, err);
}

static void account(attempt *a, const tally *counted)
{
    worker *w = a->worker;
    tally_add(&w->tally, counted);
    for (size_t i = 0; i < w->pipeline->config->definitions->source_count; i++)
        if (carries_input_of(a, i))
            w->pipeline->shares[i].marks[w->partition] = next_mark(&w->pipeline->shares[i], w->partition);
}

ts_status step_run(worker *w, const step *s, ts_error *err)
{
    for (tally last_try = {.trimmed_us = INT64_MIN};;) {
        g_auto(attempt) a = {.worker = w, .step = s, .tally.trimmed_us = INT64_MIN};
        bool is_applied = false, committed = false;
        TRY(read_users(&a, err));
        TRY(check_marks(&a, &is_applied, err));
        if (is_applied) { /* only the reply was lost; the backlog has the documents */
            account(&a, &last_try);
            return TS_OK;
        }
        TRY(try_step(&a, &committed, err));
        last_try = a.tally;
        if (!committed)
            continue;
        account(&a, &a.tally);
        if (!w->pipeline->is_dry_run)
            w->state = a.state;
        return a.documents && w->filed.size
                   ? courier_send(w->pipeline->courier, w->workspace, g_steal_pointer(&a.documents), err)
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
        TRY(observer_check(w->workspace->observer, err));
        TRY(step_run(w, &page, err));
    } while (done < s->count);
    return TS_OK;
}
