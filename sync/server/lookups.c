/* A thread that finds a free place leads: it fetches its own user and those of everyone who is waiting, wakes
 * them, and hands its place to the first who has come since. A ticket lives on its
 * owner's stack, so nobody touches it after waking them. */
#include "sync/server/lookups.h"

#include <semaphore.h>

#include "mapping/base/lock.h"
#include "sync/parallel.h"

enum { MAX_PARTY = 64 };

typedef struct {
    str user;
    arena *memory;
    str document;
    ts_status status;
    ts_error *err;
    bool leads;
    sem_t woken;
    GList link;
} ticket;

struct lookups {
    pool *pool;
    pthread_mutex_t lock;
    GQueue waiting;
    size_t free_places;
};

typedef struct {
    request_worker *worker;
    ticket *tickets[MAX_PARTY];
    str users[MAX_PARTY];
    size_t count, answered;
} party;

lookups *lookups_new(pool *p)
{
    lookups *l = g_new0(lookups, 1);
    l->pool = p;
    l->free_places = parallel_thread_count();
    pthread_mutex_init(&l->lock, NULL);
    return l;
}

void lookups_free(lookups *l)
{
    if (l)
        pthread_mutex_destroy(&l->lock);
    g_free(l);
}

static void gather(lookups *l, ticket *leader, party *out)
{
    HOLD_LOCK(&l->lock);
    out->tickets[out->count++] = leader;
    while (l->waiting.length && out->count < MAX_PARTY)
        out->tickets[out->count++] = g_queue_pop_head_link(&l->waiting)->data;
    for (size_t i = 0; i < out->count; i++)
        out->users[i] = out->tickets[i]->user;
}

static ts_status deliver(void *context, size_t position, timeline *t G_GNUC_UNUSED, const profile *user,
                         ts_error *err G_GNUC_UNUSED)
{
    party *p = context;
    buffer *text = &p->worker->scratch;
    if (user) {
        text->size = 0;
        profile_write(store_view_profiler(p->worker->view), user, text);
        buffer_add_byte(text, '\n');
        p->tickets[position]->document = arena_copy(p->tickets[position]->memory, buffer_str(text));
    }
    p->answered++;
    return TS_OK;
}

static ts_status fetch(pool *workers, party *p, ts_error *err)
{
    TRY(pool_take(workers, QUEUE_LOOKUP, 0, &p->worker, err));
    TRY(request_worker_open_view(p->worker, err));
    return request_worker_get_users(p->worker, p->users, p->count, deliver, p, err);
}

static void hand_over(lookups *l)
{
    HOLD_LOCK(&l->lock);
    if (!l->waiting.length) {
        l->free_places++;
        return;
    }
    ticket *next = g_queue_pop_head_link(&l->waiting)->data;
    next->leads = true;
    sem_post(&next->woken);
}

static void lead(lookups *l, ticket *own)
{
    party p = {0};
    gather(l, own, &p);
    const ts_status status = fetch(l->pool, &p, own->err);
    pool_return(p.worker);
    for (size_t i = p.answered; i < p.count; i++) {
        p.tickets[i]->status = status;
        *p.tickets[i]->err = *own->err;
    }
    for (size_t i = 1; i < p.count; i++)
        sem_post(&p.tickets[i]->woken);
    hand_over(l);
}

static bool take_place_or_queue(lookups *l, ticket *own)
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
    ticket own = {.user = user, .memory = memory, .err = err};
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
