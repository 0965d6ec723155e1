/* A walk is cut into slices, and each slice pages with search_after, so that any request can be sent again.
 *
 * Elasticsearch slices a point in time cheaply by itself. It sorts on the document's number, _doc, and then
 * on _shard_doc, since 8.15 to 9.3 rescan the slice for each page of _shard_doc alone. OpenSearch has
 * _shard_doc only from 3.3, scans the whole shard for each page of it, and cuts up a shard by hashing every
 * _id. So there a slice never spans shards, which makes the plain document number, _doc, a unique key: it is
 * one whole shard, or a range of the numbers of the only shard. */
#include "sync/elastic/search.h"

#include "mapping/base/lock.h"
#include "sync/base/parallel.h"
#include "sync/elastic/http.h"

#define KEEP_ALIVE "10m"

enum { PAGE_MAX_HITS = 10000, FIRST_PAGE_OF_DOCUMENTS = 200, PAGE_BYTES = 8 << 20 };

typedef struct {
    const search_walk *request;
    engine *engines[PARALLEL_MAX_THREADS]; /* by thread; the first is the caller's */
    bool is_opensearch;
    size_t slice_count;
    int64_t range_size; /* document numbers in each slice; 0 when the engine slices */
    uint64_t total;

    pthread_mutex_t lock; /* guards the visitor and what follows */
    json_t *snapshot;     /* the id of the point in time, which any reply may replace */
    uint64_t visited;
    atomic_bool has_failed, has_lost_snapshot;
} walker;

typedef struct {
    walker *walker;
    int64_t after, last; /* the position reached, or -1; the last one that belongs to this slice */
    size_t page_size;
    bool is_done;
    reply_page page;
    ts_status status;
    ts_error *err;
} slice;

static json_int_t integer_at(const json_t *object, const char *outer, const char *inner)
{
    return json_integer_at(json_object_get(object, outer), inner);
}

static ts_status check_whole(G_GNUC_UNUSED const char *index, const json_t *reply, ts_error *err)
{
    const json_int_t shards = integer_at(reply, "_shards", "total");
    const json_int_t answered = integer_at(reply, "_shards", "successful");
    if (json_is_true(json_object_get(reply, "timed_out")))
        return error_set(err, TS_ERR_UNAVAILABLE,
                         "the search timed out in the engine, so its answer is partial");
    if (shards > 0 && answered == shards && integer_at(reply, "_shards", "failed") == 0)
        return TS_OK;
    error_describe(err, TS_ERR_UNAVAILABLE, "only %lld of the index's %lld shards answered", answered,
                   shards);
    error_hint(err, "try again when every shard is assigned");
    return TS_ERR_UNAVAILABLE;
}

json_t *search_body(const json_t *query)
{
    return json_pack("{si sb sO*}", "size", 0, "track_total_hits", true, "query", query);
}

ts_status search_once(engine *e, const char *index, const json_t *body, json_t **reply, ts_error *err)
{
    json_auto_t *answer = NULL;
    *reply = NULL;
    TRY(engine_call_shards(e, &(engine_request){"POST", SEARCH_PATH, body, 0, index}, check_whole, &answer,
                           err));
    const json_t *total = json_object_get(json_object_get(answer, "hits"), "total");
    if (g_strcmp0(json_text_at(total, "relation"), "eq") != 0)
        return error_set(err, TS_ERR_REFUSED, "the engine gave no exact count");
    *reply = g_steal_pointer(&answer);
    return TS_OK;
}

uint64_t search_total(const json_t *reply)
{
    return (uint64_t)integer_at(json_object_get(reply, "hits"), "total", "value");
}

ts_status search_count(engine *e, const char *index, const json_t *query, uint64_t *count, ts_error *err)
{
    json_auto_t *body = search_body(query);
    json_auto_t *reply = NULL;
    TRY(search_once(e, index, body, &reply, err));
    *count = search_total(reply);
    return TS_OK;
}

/* A shard that is missing here would be missing from the total as well, and so go unnoticed. */
static ts_status check_snapshot(const char *index, const json_t *reply, ts_error *err)
{
    return json_object_get(reply, "_shards") ? check_whole(index, reply, err) : TS_OK;
}

static ts_status open_snapshot(walker *w, ts_error *err)
{
    const char *path = w->is_opensearch
                           ? "/_search/point_in_time?allow_partial_pit_creation=false&keep_alive=" KEEP_ALIVE
                           : "/_pit?keep_alive=" KEEP_ALIVE;
    const engine_request request = {"POST", path, .index = w->request->index};
    json_auto_t *reply = NULL;
    TRY(engine_call_shards(w->engines[0], &request, check_snapshot, &reply, err));
    json_t *id = json_object_get(reply, w->is_opensearch ? "pit_id" : "id");
    if (!json_is_string(id))
        return error_set(err, TS_ERR_REFUSED, "the engine opened no point in time");
    w->snapshot = json_incref(id);
    return TS_OK;
}

/* A failure does no harm: the snapshot expires. */
static void close_snapshot(walker *w)
{
    json_auto_t *body =
        w->is_opensearch ? json_pack("{s[O]}", "pit_id", w->snapshot) : json_pack("{sO}", "id", w->snapshot);
    const char *path = w->is_opensearch ? "/_search/point_in_time" : "/_pit";
    ts_error ignored;
    (void)engine_call(w->engines[0], &(engine_request){"DELETE", path, body, 404, NULL}, NULL, &ignored);
}

static json_t *snapshot_body(walker *w)
{
    HOLD_LOCK(&w->lock);
    json_t *pit = json_pack("{ss ss}", "id", json_string_value(w->snapshot), "keep_alive", KEEP_ALIVE);
    json_t *query = json_deep_copy(w->request->query); /* encoding JSON is not safe across threads */
    return json_pack("{so so*}", "pit", pit, "query", query);
}

/* Call with the lock held, or before the threads start. */
static void renew_snapshot(walker *w, const json_t *reply)
{
    const json_t *id = json_object_get(reply, "pit_id");
    if (json_is_string(id))
        json_string_set(w->snapshot, json_string_value(id));
}

/* The threads mostly wait, and one more than the processors keeps the engine busy while a page is read. */
static size_t requests_in_flight(void)
{
    const size_t processors = parallel_thread_count();
    return MIN(processors + 1, PARALLEL_MAX_THREADS);
}

static ts_status plan_slices(walker *w, ts_error *err)
{
    json_auto_t *body = snapshot_body(w);
    json_auto_t *reply = NULL;
    json_object_update_new(body, search_body(NULL));
    if (w->is_opensearch)
        json_object_update_new(
            body, json_pack("{si s[{ss}] ss}", "size", 1, "sort", "_doc", "desc", "stored_fields", "_none_"));
    TRY(search_once(w->engines[0], NULL, body, &reply, err));
    renew_snapshot(w, reply);
    w->total = search_total(reply);
    w->slice_count = MIN(requests_in_flight(), (w->total + PAGE_MAX_HITS - 1) / PAGE_MAX_HITS);
    if (!w->is_opensearch || !w->total)
        return TS_OK;
    const size_t shards = (size_t)integer_at(reply, "_shards", "total");
    const json_t *last_hit = json_array_get(json_object_get(json_object_get(reply, "hits"), "hits"), 0);
    const int64_t last = json_integer_value(json_array_get(json_object_get(last_hit, "sort"), 0));
    if (shards == 1)
        w->range_size = last / (int64_t)w->slice_count + 1;
    else
        w->slice_count = shards;
    return TS_OK;
}

/* A second sort value is the cheapest way to the user from OpenSearch. Elasticsearch has a second already. */
static bool sorts_on_user(const walker *w)
{
    return w->request->wants_users && w->is_opensearch;
}

/* _shard_doc has the shard in its high half and the document in its low half. Swapped, they rise as the hits
 * do. */
static int64_t swap_halves(int64_t n)
{
    return (int64_t)((uint64_t)n << 32 | (uint64_t)n >> 32);
}

static json_t *search_after(const walker *w, int64_t position)
{
    if (!w->is_opensearch)
        return json_pack("[II]", (json_int_t)position >> 32, (json_int_t)swap_halves(position));
    /* Every id comes after the empty text. */
    return sorts_on_user(w) ? json_pack("[Is]", (json_int_t)position + 1, "")
                            : json_pack("[I]", (json_int_t)position);
}

static json_t *slice_body(walker *w, size_t index)
{
    const search_walk *r = w->request;
    json_t *body = snapshot_body(w);
    json_object_set_new(body, "track_total_hits", json_false());
    json_object_set_new(body, "sort",
                        json_pack("[s s*]", "_doc",
                                  !w->is_opensearch  ? "_shard_doc"
                                  : sorts_on_user(w) ? "user_id"
                                                     : NULL));
    json_object_set_new(body, "_source", json_boolean(r->with_source));
    if (r->with_version)
        json_object_set_new(body, "version", json_true());
    if (r->wants_users && !sorts_on_user(w))
        json_object_set_new(body, "docvalue_fields", json_pack("[s]", "user_id"));
    if (r->wants_users && !r->with_source && !r->with_version)
        json_object_set_new(body, "stored_fields", json_string("_none_"));
    if (!w->range_size && w->slice_count > 1)
        json_object_set_new(body, "slice",
                            json_pack("{si si}", "id", (int)index, "max", (int)w->slice_count));
    return body;
}

static ts_status visit_page(slice *s, ts_error *err)
{
    walker *w = s->walker;
    TRY(check_whole(w->request->index, s->page.envelope, err));
    renew_snapshot(w, s->page.envelope);
    s->is_done = s->page.hit_count < s->page_size;
    for (size_t i = 0; i < s->page.hit_count && !w->has_failed; i++) {
        search_hit hit;
        const bool is_read = reply_page_hit(&s->page, i, &hit);
        const int64_t position = w->is_opensearch ? hit.position : swap_halves(hit.tiebreak);
        if (!is_read || position <= s->after)
            return error_set(err, TS_ERR_REFUSED, "the engine sent a hit that is unreadable or out of order");
        if (position > s->last) {
            s->is_done = true;
            break;
        }
        if (w->request->wants_users && !hit.user.size) {
            error_describe(err, TS_ERR_REFUSED, "the index holds a document with no user_id");
            error_hint(err, "run: tagsync verify --repair");
            return TS_ERR_REFUSED;
        }
        s->after = position;
        w->visited++;
        TRY(w->request->visit(w->request->context, &hit, err));
    }
    observer_progress(w->engines[0]->observer, "reading the index", w->visited, w->total);
    return TS_OK;
}

/* Nothing is visited until the whole reply has been seen, so a page that is asked for again counts once. */
static bool take_page(void *context, str body)
{
    slice *s = context;
    if (!reply_page_split(&s->page, body))
        return false;
    pthread_mutex_lock(&s->walker->lock);
    s->status = visit_page(s, s->err);
    if (s->status != TS_OK)
        s->walker->has_failed = true;
    pthread_mutex_unlock(&s->walker->lock);
    const size_t fitting = s->page.hit_count * PAGE_BYTES / body.size;
    s->page_size = CLAMP(fitting, 1, PAGE_MAX_HITS);
    return true;
}

static ts_status read_pages(slice *s, engine *e, size_t index, ts_error *err)
{
    walker *w = s->walker;
    while (!s->is_done && s->after < s->last && !w->has_failed) {
        TRY(observer_check(e->observer, err));
        json_auto_t *body = slice_body(w, index);
        if (w->range_size)
            s->page_size = MIN(s->page_size, (size_t)(s->last - s->after));
        json_object_set_new(body, "size", json_integer((json_int_t)s->page_size));
        if (s->after >= 0)
            json_object_set_new(body, "search_after", search_after(w, s->after));
        const engine_request request = {.method = "POST", .path = SEARCH_PATH, .body = body};
        TRY(engine_call_raw(e, &request, take_page, s, err));
        TRY(s->status);
    }
    return TS_OK;
}

static ts_status walk_slice(void *context, size_t thread, size_t index, ts_error *err)
{
    walker *w = context;
    const int64_t first = (int64_t)index * w->range_size;
    slice s = {.walker = w,
               .after = first - 1,
               .last = w->range_size ? first + w->range_size - 1 : INT64_MAX,
               .page_size = w->request->with_source ? FIRST_PAGE_OF_DOCUMENTS : PAGE_MAX_HITS,
               .err = err};
    const ts_status status = read_pages(&s, w->engines[thread], index, err);
    if (status != TS_OK)
        w->has_failed = true;
    if (status != TS_OK && w->engines[thread]->exchange.has_lost_snapshot)
        w->has_lost_snapshot = true;
    reply_page_free(&s.page);
    return status;
}

static ts_status walk_snapshot(walker *w, ts_error *err)
{
    TRY(open_snapshot(w, err));
    TRY(plan_slices(w, err));
    const size_t threads = MIN(requests_in_flight(), w->slice_count);
    for (size_t i = 1; i < threads; i++)
        TRY(engine_new(w->engines[0]->config, w->engines[0]->observer, &w->engines[i], err));
    TRY(parallel_for(w->slice_count, threads, walk_slice, w, err));
    if (w->visited != w->total)
        return error_set(err, TS_ERR_REFUSED,
                         "the engine counted %" G_GUINT64_FORMAT " documents but sent %" G_GUINT64_FORMAT,
                         w->total, w->visited);
    return TS_OK;
}

static ts_status walk_once(engine *e, const search_walk *walk, bool *has_lost_snapshot, ts_error *err)
{
    walker w = {walk, {e}, e->is_opensearch, .lock = PTHREAD_MUTEX_INITIALIZER};
    const ts_status status = walk_snapshot(&w, err);
    *has_lost_snapshot = status != TS_OK && (w.has_lost_snapshot || e->exchange.has_lost_snapshot);
    if (w.snapshot)
        close_snapshot(&w);
    json_decref(w.snapshot);
    for (size_t i = 1; i < PARALLEL_MAX_THREADS; i++)
        engine_free(w.engines[i]);
    return status;
}

ts_status search_walk_all(engine *e, const search_walk *walk, ts_error *err)
{
    bool has_lost_snapshot = false;
    TRY(engine_identify(e, err));
    const ts_status status = walk_once(e, walk, &has_lost_snapshot, err);
    if (!has_lost_snapshot)
        return status;
    if (walk->restart)
        walk->restart(walk->context);
    return walk_once(e, walk, &has_lost_snapshot, err);
}
