/* Visits timelines on several threads, a partition at a time. */
#include <pthread.h>
#include <sys/resource.h>

#include "mapping/timeline/record.h"
#include "sync/base/parallel.h"
#include "sync/query/cache.h"
#include "sync/query/view.h"

typedef struct scan scan;

typedef struct {
    const scan *shared;
    size_t thread;
    store *store;
    record *record;
} scan_thread;

struct scan {
    const store_view *view;
    const scan_request *request;
    timeline_visitor visit;
    void *context;
    pthread_t caller;
    store_states states;
    bool uses_cache;
    bool is_all_cached;
    bool fetches; /* the candidates, rather than scanning everyone for them */
    user_list candidates[PARTITIONS];
    scan_thread threads[PARALLEL_MAX_THREADS];
};

bool is_worth_fetching(uint64_t count, const store_states *states)
{
    enum { SHARE = 4, MOST = 4000000 };
    return count <= MIN(states->total.users / SHARE, MOST);
}

bool scan_scope_has(scan_scope scope, const store_view *v, str packed)
{
    const holder_kind holder = record_holder_of(packed);
    if (scope == SCAN_LISTED)
        return holder_has_document(holder, v->config->definitions);
    return scope == SCAN_RECORDS || holder == HOLDER_USER || holder == HOLDER_VISITOR;
}

bool record_lacks_document(const store_view *v, str packed, const partition_state *state)
{
    const record_header header = record_header_of(packed);
    return !header.digest && header.due_us > v->root.clock_us && state->swept >= v->root.catalog->sweep;
}

static scan_scope scope_of(const scan_request *request)
{
    return request->needs_document ? SCAN_LISTED : request->scope;
}

static ts_status visit_record(void *context, str user, str packed, const partition_state *state,
                              ts_error *err)
{
    const scan_thread *s = context;
    const scan *shared = s->shared;
    const scan_request *request = shared->request;

    if (!shared->visit || !packed.size || !scan_scope_has(scope_of(request), shared->view, packed) ||
        (request->needs_document && record_lacks_document(shared->view, packed, state)) ||
        (request->only && !shared->fetches && !id_set_has(request->only, user)))
        return TS_OK;
    TRY(record_load(s->record, user, packed, err));
    restore_check_erase(&shared->view->restore, s->store, s->record);
    return shared->visit(shared->context, s->thread, record_timeline(s->record), err);
}

/* A scan waits whenever Redis does, so its extra threads give way to a Redis on this machine, and to
 * look-ups. On Linux this is the thread's own priority. */
static void give_way(const scan *shared)
{
    enum { NICENESS = 10 };
    if (!pthread_equal(pthread_self(), shared->caller))
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
}

static ts_status scan_partition(void *context, size_t thread, size_t item, ts_error *err)
{
    scan *shared = context;
    const workspace *w = shared->view->workspace;
    const unsigned partition = (unsigned)item;
    const user_list *candidates = &shared->candidates[partition];
    scan_thread *s = &shared->threads[thread];
    if (shared->fetches && !candidates->count)
        return TS_OK;
    if (!s->record) {
        if (!shared->is_all_cached)
            give_way(shared);
        *s = (scan_thread){shared, thread, NULL, record_new(shared->view->root.catalog)};
        s->record->wanted_slots = shared->request->slots;
        TRY(store_clone(w->store, w->observer, &s->store, err));
    }
    observer_progress(w->observer, "reading timelines", partition, PARTITIONS);
    const partition_state *state = &shared->states.of[partition];
    g_autoptr(cached_partition) cached = NULL;
    if (shared->uses_cache)
        TRY(timeline_cache_get(&(cache_reader){shared->view, s->store, s->record}, partition, state, false,
                               &cached, err));
    if (cached) {
        const scan_request *request = shared->request;
        const int hiding = (scope_of(request) == SCAN_LISTED ? USER_IS_UNLISTED : 0) |
                           (request->needs_document ? USER_LACKS_DOCUMENT : 0);
        TRY(observer_check(w->observer, err));
        return cached_partition_visit(cached, (uint8_t)hiding, request->visit_block, shared->context, thread,
                                      err);
    }
    return shared->fetches ? store_fetch(s->store, partition, state, candidates->items, candidates->count,
                                         visit_record, s, err)
                           : store_scan(s->store, partition, state, visit_record, s, err);
}

ts_status store_view_scan(const store_view *v, const scan_request *request, timeline_visitor visit,
                          void *context, ts_error *err)
{
    g_autofree scan *shared = g_new(scan, 1);
    *shared = (scan){v, request, visit, context, .caller = pthread_self()};
    ts_status status = states_load(v->workspace->store, &shared->states, err);
    shared->fetches = request->only && is_worth_fetching(id_set_size(request->only), &shared->states);
    str user;
    for (size_t position = 0; shared->fetches && id_set_next(request->only, &position, &user);)
        user_list_borrow(&shared->candidates[partition_of(user)], user);

    shared->uses_cache = v->workspace->cache && request->visit_block && !request->only;
    shared->is_all_cached =
        shared->uses_cache && timeline_cache_size(v->workspace->cache).partitions == PARTITIONS;
    /* More than there are cores, so that Redis always has a request waiting. */
    const size_t thread_count =
        (shared->is_all_cached || v->workspace->is_local ? 1 : 3) * parallel_thread_count();
    if (status == TS_OK)
        status = parallel_for(PARTITIONS, thread_count, scan_partition, shared, err);
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++) {
        store_free(shared->threads[i].store);
        record_free(shared->threads[i].record);
    }
    for (size_t i = 0; i < PARTITIONS; i++)
        user_list_free(&shared->candidates[i]);
    states_free(&shared->states);
    return status;
}
