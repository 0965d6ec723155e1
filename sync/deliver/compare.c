#include "sync/deliver/compare.h"

#include "mapping/base/lock.h"
#include "mapping/model/user_id.h"
#include "sync/elastic/index.h"
#include "sync/elastic/search.h"
#include "sync/store/store.h"

/* Our versions are microseconds since 1970; the engine counts other clients' writes from 1. */
#define LEAST_OWN_VERSION INT64_C(1000000000000000)

typedef struct {
    comparison *wanted;
    const observer *observer;
    spill **indexed; /* for each user: the version, then the content's digest */
    uint64_t hits;
    buffer user, payload;
    pthread_mutex_t lock; /* guards wanted->examples */
} survey;

static uint64_t digest_of(str json, compare_by by)
{
    if (by != COMPARE_CONTENT)
        return by == COMPARE_BYTES ? hash_str(json) : 0;
    json_auto_t *parsed = json_loadb(json.data, json.size, JSON_ALLOW_NUL, NULL);
    g_autofree char *canonical = json_dumps(parsed, JSON_COMPACT | JSON_SORT_KEYS);
    return canonical ? hash_str(str_of(canonical)) : 0;
}

static void find(survey *s, atomic_uint_fast64_t *count, str user, const char *problem)
{
    ++*count;
    HOLD_LOCK(&s->lock);
    if (s->wanted->examples && json_array_size(s->wanted->examples) < COMPARE_EXAMPLES)
        json_array_append_new(s->wanted->examples,
                              json_pack("{ss% ss}", "user_id", user.data, user.size, "problem", problem));
}

static void forget_hits(void *context)
{
    survey *s = context;
    spill_free(*s->indexed);
    *s->indexed = spill_new();
    s->hits = 0;
    s->wanted->extra = 0;
    s->wanted->foreign = 0;
    json_array_clear(s->wanted->examples);
    if (s->wanted->other_ids)
        g_ptr_array_set_size(s->wanted->other_ids, 0);
}

static ts_status note_hit(void *context, const search_hit *hit, ts_error *err)
{
    survey *s = context;
    observer_progress(s->observer, "reading the index", s->hits++, 0);
    s->user.size = s->payload.size = 0;
    /* Upper and lower case hex would be two documents of one user. */
    const bool is_user = user_id_from_key(&s->user, hit->key);
    if (is_user)
        user_id_write_key(&s->payload, buffer_str(&s->user));
    if (!is_user || !str_equal(buffer_str(&s->payload), hit->key)) {
        if (s->wanted->other_ids)
            g_ptr_array_add(s->wanted->other_ids, g_strndup(hit->key.data, hit->key.size));
        if (s->wanted->counts_foreign_as_extra)
            find(s, &s->wanted->extra, hit->key, "an _id that no user can have");
        else
            s->wanted->foreign++;
        return TS_OK;
    }
    s->payload.size = 0;
    buffer_add_varint(&s->payload, (uint64_t)hit->version);
    buffer_add_fixed(&s->payload, digest_of(hit->source, s->wanted->by), 8);
    return spill_add(*s->indexed, 0, buffer_str(&s->user), buffer_str(&s->payload), err);
}

typedef struct {
    survey *survey;
    worker *worker;
    size_t slice, slice_count;
    bool *is_stored; /* by group of the slice */
    buffer differing;
} matching;

static ts_status is_same(matching *m, str user, str packed, const partition_state *state, cursor indexed,
                         bool *same, ts_error *err)
{
    const int64_t version = (int64_t)cursor_varint(&indexed);
    *same = version == record_header_of(packed).version;
    const compare_by by = m->survey->wanted->by;
    if (by == COMPARE_VERSIONS)
        return TS_OK;
    bool agrees = false;
    TRY(worker_render(m->worker, user, packed, state, &agrees, err));
    *same = digest_of(buffer_str(&m->worker->document), by) == cursor_fixed(&indexed, 8);
    return TS_OK;
}

static ts_status match_record(void *context, str user, str packed, const partition_state *state,
                              ts_error *err)
{
    matching *m = context;
    comparison *c = m->survey->wanted;
    if (!record_header_of(packed).digest || spill_slice_of(user, m->slice_count) != m->slice)
        return TS_OK;
    const spill_group *indexed = spill_find(&m->worker->slice, user);
    bool same = false;
    if (indexed) {
        m->is_stored[indexed - m->worker->slice.groups] = true;
        TRY(is_same(m, user, packed, state, cursor_of(indexed->payloads[0]), &same, err));
    }
    if (same) {
        c->equal++;
        return TS_OK;
    }
    find(m->survey, indexed ? &c->different : &c->missing, user,
         indexed ? "differs from the store" : "missing from the index");
    buffer_add_sized(&m->differing, user);
    return TS_OK;
}

static void find_extra(matching *m)
{
    const spill_slice *slice = &m->worker->slice;
    comparison *c = m->survey->wanted;
    for (size_t i = 0; i < slice->count; i++) {
        cursor indexed = cursor_of(slice->groups[i].payloads[0]);
        if (m->is_stored[i])
            continue;
        if ((int64_t)cursor_varint(&indexed) < LEAST_OWN_VERSION && !c->counts_foreign_as_extra) {
            c->foreign++;
            continue;
        }
        find(m->survey, &c->extra, slice->groups[i].user, "not in the store");
        buffer_add_sized(&m->differing, slice->groups[i].user);
    }
}

static ts_status match_slice(matching *m, ts_error *err)
{
    worker *w = m->worker;
    const comparison *c = m->survey->wanted;
    TRY(spill_load(*m->survey->indexed, w->partition, m->slice, 1, &w->slice, err));
    g_autofree bool *is_stored = g_new0(bool, w->slice.count + 1);
    m->is_stored = is_stored;
    m->differing.size = 0;
    TRY(store_scan(w->store, w->partition, &w->state, match_record, m, err));
    find_extra(m);
    g_auto(user_list) users = {0};
    user_list_unpack(&users, buffer_str(&m->differing));
    return c->mend && users.count ? c->mend(w, c->context, users.items, users.count, err) : TS_OK;
}

static ts_status match_partition(worker *w, void *context, ts_error *err)
{
    survey *s = context;
    matching m = {
        .survey = s, .worker = w, .slice_count = MAX(1, spill_slice_count(*s->indexed, w->partition))};
    ts_status status = TS_OK;
    for (; status == TS_OK && m.slice < m.slice_count; m.slice++)
        status = match_slice(&m, err);
    buffer_free(&m.differing);
    return status;
}

ts_status compare_index(loaded_store *ls, comparison *c, ts_error *err)
{
    g_autoptr(spill) indexed = spill_new();
    survey s = {.wanted = c,
                .observer = ls->workspace->observer,
                .indexed = &indexed,
                .lock = PTHREAD_MUTEX_INITIALIZER};
    const search_walk walk = {.index = c->index,
                              .with_version = true,
                              .with_source = c->by != COMPARE_VERSIONS,
                              .visit = note_hit,
                              .restart = forget_hits,
                              .context = &s};
    TRY(index_refresh(ls->workspace->engine, c->index, err));
    const ts_status walked = search_walk_all(ls->workspace->engine, &walk, err);
    buffer_free(&s.user);
    buffer_free(&s.payload);
    TRY(walked);
    TRY(loaded_store_reload(ls, err));
    return pass_run(&(pass){.stored = ls, .sink = c->sink}, "comparing", match_partition, &s, err);
}
