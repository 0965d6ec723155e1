/* The bulk writer's thread: it cuts the queue into requests, keeps several in flight, and paces itself.
 *
 * Any request may be sent again, because every action carries its version. A failure of any kind halves the
 * requests and pauses; progress doubles them again, but never to a size that the engine called too large. */
#include "sync/elastic/bulk.h"

#include <errno.h>

#include "mapping/base/lock.h"
#include "sync/base/retry.h"
#include "sync/elastic/bulk_queue.h"
#include "sync/elastic/http.h"

enum {
    REQUEST_BYTES = 4 << 20,
    REQUESTS_IN_FLIGHT = 3,
    WORTH_SENDING_BYTES = 1 << 20,  /* while another request is in flight */
    SMALL_REQUEST_BYTES = 64 << 10, /* only a 413 shrinks requests below this */
    MAX_WAITING_BYTES = 32 << 20,
    WORTH_REFRESHING_BYTES = 4 << 20,
    ITEM_REPLY_BYTES = 1024, /* an item's error, less what it quotes of the document */
    DISK_FULL_PAUSE_MS = 5000,
    STOP_CHECK_MS = 100
};

typedef struct {
    http_exchange exchange;
    bulk_load load; /* empty while this is free */
    buffer body;
    size_t action_count;
} flight;

struct bulk_writer {
    const observer *observer;
    const http_settings *http;
    char *path, *refresh_path;
    pthread_t thread;
    bool has_thread;
    CURLM *multi;

    pthread_mutex_t lock; /* over this group */
    pthread_cond_t changed;
    bulk_queue queue;
    ts_error failure;
    size_t drainers;
    bool is_closing;

    flight flights[REQUESTS_IN_FLIGHT]; /* from here on, the thread's own */
    http_exchange refresher;
    size_t in_flight, turn, unrefreshed_bytes;
    size_t limit_bytes, ceiling_bytes;
    retry attempts;
    int64_t resume_ms;
    bool told_disk_full;
};

/* Holds off after a failure that may pass, or makes it the writer's failure once patience has run out. */
static void back_off(bulk_writer *w, const ts_error *problem, int64_t least_pause_ms)
{
    int64_t pause_ms = 0;
    const int64_t patience_ms = retry_patience_ms();
    if (problem->status != TS_ERR_UNAVAILABLE || !retry_again(&w->attempts, patience_ms, &pause_ms)) {
        if (w->failure.status == TS_OK)
            w->failure = *problem;
        return;
    }
    w->resume_ms = monotonic_ms() + MAX(pause_ms, MIN(least_pause_ms, patience_ms / 2));
    if (w->limit_bytes > SMALL_REQUEST_BYTES)
        w->limit_bytes /= 2;
}

static void act_on_item(bulk_writer *w, const bulk_failure *f, const char *url)
{
    ts_error problem;
    if (f->kind == ANSWER_BAD_INDEX) {
        error_describe(&problem, TS_ERR_REFUSED, "the index at %s takes no documents", url);
        error_hint(&problem, "nothing is lost: open, unblock or rebuild the index, then run again");
    } else if (f->kind == ANSWER_DISK_FULL) {
        error_describe(&problem, TS_ERR_UNAVAILABLE, "the search engine at %s is short of disk space", url);
        error_hint(&problem, "nothing is lost: free some space there");
    } else {
        error_describe(&problem, TS_ERR_UNAVAILABLE, "the search engine at %s is too busy to take documents",
                       url);
    }
    error_cause(&problem, "%s", f->reason);
    if (f->kind == ANSWER_DISK_FULL && !w->told_disk_full) {
        w->told_disk_full = true;
        observer_note_error(w->observer, &problem);
    }
    back_off(w, &problem, f->kind == ANSWER_DISK_FULL ? DISK_FULL_PAUSE_MS : 0);
}

static void take_answers(bulk_writer *w, flight *f, const GArray *failures)
{
    const bulk_failure *all = (const void *)failures->data, *worst = NULL;
    for (size_t i = 0; i < failures->len && all[i].position < f->load.item_count; i++)
        if (all[i].kind >= ANSWER_BUSY && (!worst || all[i].kind > worst->kind))
            worst = &all[i];
    if (bulk_queue_settle(&w->queue, &f->load, all, failures->len))
        w->attempts = (retry){0};
    if (worst)
        act_on_item(w, worst, f->exchange.endpoint->url);
    else
        w->limit_bytes = MIN(2 * w->limit_bytes + 1, w->ceiling_bytes);
}

static void take_too_large(bulk_writer *w, flight *f)
{
    if (f->load.item_count == 1) {
        const bulk_failure alone = {.kind = ANSWER_BAD_DOCUMENT,
                                    .reason =
                                        "the document is larger than the search engine takes (HTTP 413)"};
        bulk_queue_settle(&w->queue, &f->load, &alone, 1);
        return;
    }
    w->ceiling_bytes = MIN(w->ceiling_bytes, f->load.byte_count / 2);
    w->limit_bytes = MIN(w->limit_bytes, w->ceiling_bytes);
}

/* Takes the request out of flight. Whatever it still holds waits again. */
static void ground(bulk_writer *w, flight *f)
{
    curl_multi_remove_handle(w->multi, f->exchange.curl);
    bulk_queue_put_back(&w->queue, &f->load);
    w->in_flight--;
}

static void land(bulk_writer *w, flight *f, CURLcode result)
{
    ts_error problem;
    g_autoptr(GArray) failures = NULL;
    if (http_judge(&f->exchange, result, &problem) == TS_OK) {
        failures = bulk_reply_read(buffer_str(&f->exchange.reply), f->action_count);
        if (!failures)
            http_garbled(&f->exchange, &problem);
    }
    HOLD_LOCK(&w->lock);
    if (failures) {
        take_answers(w, f, failures);
    } else if (f->exchange.status == 413) {
        take_too_large(w, f);
    } else {
        w->turn = (size_t)(f->exchange.endpoint - w->http->endpoints) + 1;
        back_off(w, &problem, 0);
    }
    ground(w, f);
}

/* How much to send now; 0 to wait. A partial request goes when the engine would otherwise be idle, and the
 * last of a drain is spread over the free connections. */
static size_t next_request_bytes(const bulk_writer *w)
{
    const size_t waiting = w->queue.waiting_bytes, free_flights = REQUESTS_IN_FLIGHT - w->in_flight;
    if (!waiting || !free_flights || monotonic_ms() < w->resume_ms)
        return 0;
    const size_t limit = MAX(w->limit_bytes, 1);
    if (w->drainers)
        return MIN(limit, MAX(waiting / free_flights + 1, SMALL_REQUEST_BYTES));
    return waiting >= MIN(limit, WORTH_SENDING_BYTES) || !w->in_flight ? limit : 0;
}

static void launch(bulk_writer *w, size_t limit_bytes)
{
    flight *f = w->flights;
    while (f->load.item_count)
        f++;
    bulk_queue_take(&w->queue, limit_bytes, &f->load);
    f->action_count = bulk_load_write(&f->load, &f->body);
    const http_request request = {"POST", w->path, "application/x-ndjson", buffer_str(&f->body),
                                  ITEM_REPLY_BYTES * f->action_count + f->body.size + REQUEST_BYTES};
    http_prepare(&f->exchange, w->http, w->turn, &request);
    curl_easy_setopt(f->exchange.curl, CURLOPT_PRIVATE, f);
    curl_multi_add_handle(w->multi, f->exchange.curl);
    w->in_flight++;
    w->unrefreshed_bytes += f->body.size;
}

/* The refresh that ends a load runs on one of the engine's threads. Begun beside the last requests, most of
 * it is done by then. The answer is of no interest. */
static void refresh_early(bulk_writer *w)
{
    if (!w->drainers || w->queue.waiting_bytes || !w->in_flight ||
        w->unrefreshed_bytes < WORTH_REFRESHING_BYTES)
        return;
    w->unrefreshed_bytes = 0;
    curl_multi_remove_handle(w->multi, w->refresher.curl);
    http_prepare(&w->refresher, w->http, w->turn,
                 &(http_request){"POST", w->refresh_path, "application/json", {0}, 0});
    curl_multi_add_handle(w->multi, w->refresher.curl);
}

static void give_up(bulk_writer *w)
{
    for (flight *f = w->flights; f < w->flights + REQUESTS_IN_FLIGHT; f++)
        if (f->load.item_count)
            ground(w, f);
    bulk_queue_abandon(&w->queue);
    w->attempts = (retry){0};
    w->resume_ms = 0;
}

/* Starts what can be sent, and sleeps while there is nothing to do. False when the thread is to end. */
static bool plan(bulk_writer *w)
{
    HOLD_LOCK(&w->lock);
    for (;;) {
        if (w->queue.open_groups && w->failure.status == TS_OK)
            observer_check(w->observer, &w->failure);
        if (w->failure.status != TS_OK || w->is_closing)
            give_up(w);
        for (size_t bytes; (bytes = next_request_bytes(w));)
            launch(w, bytes);
        refresh_early(w);
        pthread_cond_broadcast(&w->changed);
        if (w->queue.open_groups || w->is_closing)
            break;
        w->unrefreshed_bytes = w->drainers ? 0 : w->unrefreshed_bytes; /* a refresh follows every drain */
        pthread_cond_wait(&w->changed, &w->lock);
    }
    return !w->is_closing;
}

static void *run_writer(void *context)
{
    bulk_writer *w = context;
    while (plan(w)) {
        const int64_t pause_ms = w->resume_ms - monotonic_ms();
        int count = 0;
        curl_multi_poll(w->multi, NULL, 0, pause_ms >= 0 ? (int)MIN(pause_ms, STOP_CHECK_MS) : STOP_CHECK_MS,
                        NULL);
        curl_multi_perform(w->multi, &count);
        for (CURLMsg *done; (done = curl_multi_info_read(w->multi, &count));) {
            char *owner = NULL;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &owner);
            if (owner)
                land(w, (void *)owner, done->data.result);
        }
    }
    return NULL;
}

/* With the lock held. The thread may be waiting on either. */
static void wake(bulk_writer *w)
{
    pthread_cond_broadcast(&w->changed);
    curl_multi_wakeup(w->multi);
}

ts_status bulk_writer_new(engine *like, const char *alias, bulk_writer **out, ts_error *err)
{
    TRY(error_copy(err, &like->http.unusable));
    g_autoptr(bulk_writer) w = g_new0(bulk_writer, 1);
    w->http = &like->http;
    w->observer = like->observer;
    w->path = g_strconcat("/", alias, "/_bulk?require_alias=true&filter_path=" BULK_REPLY_FILTER, NULL);
    w->refresh_path = g_strconcat("/", alias, "/_refresh", NULL);
    w->turn = like->turn; /* so as not to wait for a dead URL again */
    w->limit_bytes = w->ceiling_bytes = REQUEST_BYTES;
    pthread_mutex_init(&w->lock, NULL);
    pthread_cond_init(&w->changed, NULL);
    w->multi = curl_multi_init();
    errno = w->multi ? pthread_create(&w->thread, NULL, run_writer, w) : ENOMEM;
    w->has_thread = errno == 0;
    if (!w->has_thread)
        return error_system(err, "cannot start the thread that writes to the search engine");
    *out = g_steal_pointer(&w);
    return TS_OK;
}

void bulk_submit(bulk_writer *w, bulk_group *g)
{
    HOLD_LOCK(&w->lock);
    while (w->queue.waiting_bytes >= MAX_WAITING_BYTES)
        pthread_cond_wait(&w->changed, &w->lock);
    bulk_queue_add(&w->queue, g);
    if (w->failure.status != TS_OK)
        bulk_queue_abandon(&w->queue);
    wake(w);
}

bulk_group *bulk_collect(bulk_writer *w)
{
    HOLD_LOCK(&w->lock);
    return g_queue_pop_head(&w->queue.finished);
}

ts_status bulk_drain(bulk_writer *w, ts_error *err)
{
    HOLD_LOCK(&w->lock);
    w->drainers++;
    wake(w);
    while (w->queue.open_groups)
        pthread_cond_wait(&w->changed, &w->lock);
    const ts_status status = error_copy(err, &w->failure);
    if (--w->drainers == 0)
        w->failure.status = TS_OK;
    return status;
}

void bulk_writer_free(bulk_writer *w)
{
    if (!w)
        return;
    if (w->has_thread) {
        pthread_mutex_lock(&w->lock);
        w->is_closing = true;
        wake(w);
        pthread_mutex_unlock(&w->lock);
        pthread_join(w->thread, NULL);
    }
    for (flight *f = w->flights; f < w->flights + REQUESTS_IN_FLIGHT; f++) {
        http_exchange_free(&f->exchange);
        buffer_free(&f->body);
    }
    curl_multi_remove_handle(w->multi, w->refresher.curl);
    http_exchange_free(&w->refresher);
    curl_multi_cleanup(w->multi);
    g_queue_clear_full(&w->queue.finished, (GDestroyNotify)bulk_group_free);
    pthread_cond_destroy(&w->changed);
    pthread_mutex_destroy(&w->lock);
    g_free(w->path);
    g_free(w->refresh_path);
    g_free(w);
}
