/* A connection is cut with shutdown(), which wakes its thread and leaves the closing to libmicrohttpd. */
#include "sync/server/deadlines.h"

#include <poll.h>
#include <sys/socket.h>

#include "mapping/base/lock.h"

void deadlines_add(deadlines *set, deadline *d)
{
    d->link.data = d;
    HOLD_LOCK(&set->lock);
    g_queue_push_tail_link(&set->all, &d->link);
}

void deadlines_remove(deadlines *set, deadline *d)
{
    HOLD_LOCK(&set->lock);
    g_queue_unlink(&set->all, &d->link);
}

void deadline_set_work(deadlines *set, deadline *d, atomic_bool *stop, int64_t until_us,
                       bool is_only_for_client)
{
    HOLD_LOCK(&set->lock);
    d->stop = stop;
    d->work_until_us = until_us;
    d->is_only_for_client = is_only_for_client;
    if (stop && set->is_closing)
        *stop = true;
}

static bool has_hung_up(int socket)
{
    struct pollfd probe = {.fd = socket, .events = POLLRDHUP};
    return poll(&probe, 1, 0) > 0;
}

void deadlines_enforce(deadlines *set, bool is_closing)
{
    const int64_t now_us = g_get_monotonic_time();
    HOLD_LOCK(&set->lock);
    set->is_closing = is_closing;
    for (const GList *link = set->all.head; link; link = link->next) {
        deadline *d = link->data;
        if (now_us > d->client_until_us)
            shutdown(d->socket, SHUT_RDWR);
        if (d->stop &&
            (is_closing || now_us > d->work_until_us || (d->is_only_for_client && has_hung_up(d->socket))))
            *d->stop = true;
    }
}
