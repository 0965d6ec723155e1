/* A thread that finds a free place leads: it fetches its own user and those of everyone who is waiting, wakes
 * them, and hands its place to the first who has come since. A lookup lives on its
 * owner's stack, so nobody touches it after waking them. */
#include "sync/server/lookups.h"

#include <semaphore.h>

#include "mapping/base/lock.h"
#include "sync/base/parallel.h"

enum { BATCH_MAX = 64 };

typedef struct {
    str user;
    arena *memory;
    str document;
    ts_status status;
    ts_error *err;
    bool leads;
    sem_t woken;
    GList link;
} lookup;

typedef struct {
    request_worker *worker;
    lookup *waiting[BATCH_MAX];
    str users[BATCH_MAX];
    size_t count, answered;
} lookup_batch;

void lookups_init(lookups *l, pool *p)
{
    *l = (lookups){p, PTHREAD_MUTEX_INITIALIZER, .free_places = parallel_thread_count()};
}

static void gather(lookups *l, lookup *leader, lookup_batch *out)
{
    HOLD_LOCK(&l->lock);
    out->waiting[out->count++] = leader;
    while (l->waiting.length && out->count < BATCH_MAX)
        out->waiting[out->count++] = g_queue_pop_head_link(&l->waiting)->data;
    for (size_t i = 0; i < out->count; i++)
        out->users[i] = out->waiting[i]->user;
}

static ts_status deliver(void *context, size_t position G_GNUC_UNUSED, const profile *user,
                         ts_error *err G_GNUC_UNUSED)
{
    lookup_batch *b = context;
    buffer *text = &b->worker->scratch;
    if (user) {
        text->size = 0;
        store_view_write(b->worker->view, user, text);
        buffer_add_byte(text, '\n');
        b->waiting[b->answered]->document = arena_copy(b->waiting[b->answered]->memory, buffer_str(text));
    }
    b->answered++;
    return TS_OK;
}

static ts_status fetch(pool *workers, lookup_batch *b, ts_error *err)
{
    TRY(pool_take(workers, QUEUE_LOOKUP, 0, &b->worker, err));
    TRY(request_worker_open_view(b->worker, err));
    if (store_view_get(b->worker->view, VIEW_LATEST, b->users, b->count, deliver, b, err) == TS_OK)
        return TS_OK;
    /* The fault may be one user's damaged record, which must not fail the others. */
    while (b->count > 1 && b->answered < b->count && err->status == TS_ERR_REFUSED) {
        lookup *next = b->waiting[b->answered];
        ts_error failure;
        next->status = store_view_get(b->worker->view, VIEW_LATEST, &next->user, 1, deliver, b, &failure);
        if (next->status == TS_OK)
            continue;
        *next->err = failure;
        b->answered++;
        if (next->status != TS_ERR_REFUSED)
            *err = failure;
    }
    return err->status;
}

static void hand_over(lookups *l)
{
    HOLD_LOCK(&l->lock);
    if (!l->waiting.length) {
        l->free_places++;
        return;
    }
    lookup *next = g_queue_pop_head_link(&l->waiting)->data;
    next->leads = true;
    sem_post(&next->woken);
}

static void lead(lookups *l, lookup *own)
{
    lookup_batch b = {0};
    gather(l, own, &b);
    ts_error failure;
    const ts_status status = fetch(l->pool, &b, &failure);
    pool_return(b.worker);
    for (size_t i = b.answered; i < b.count; i++) {
        b.waiting[i]->status = status;
        *b.waiting[i]->err = failure;
    }
    for (size_t i = 1; i < b.count; i++)
        sem_post(&b.waiting[i]->woken);
    hand_over(l);
}

static bool take_place_or_queue(lookups *l, lookup *own)
{
    HOLD_LOCK(&l->lock);
    if (l->free_places) {
        l->free_places--;
        return true;
    }
    own->link.data = own;
    g_queue_push_tail_link(&l->waiting, &own->link);
    return false;
}

ts_status lookups_get(lookups *l, str user, arena *memory, str *document, ts_error *err)
{
    lookup own = {.user = user, .memory = memory, .err = err};
    sem_init(&own.woken, 0, 0);
    if (take_place_or_queue(l, &own))
        own.leads = true;
    else
        TEMP_FAILURE_RETRY(sem_wait(&own.woken));
    if (own.leads)
        lead(l, &own);
    sem_destroy(&own.woken);
    *document = own.document;
    return own.status;
}
