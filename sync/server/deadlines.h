/* Time limits on connections. libmicrohttpd's own limit starts again with every byte, so a client that sends
 * one now and then could hold a connection for ever; and it knows nothing of the work behind a reply. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* One connection. Times are those of g_get_monotonic_time. */
typedef struct {
    int socket;
    _Atomic int64_t client_until_us; /* after this the connection is cut; INT64_MAX during our own turn */
    int64_t work_until_us;
    atomic_bool *stop; /* of the work in progress, or NULL */
    bool is_only_for_client;
    GList link;
} deadline;

/* Threads share it. Empty and ready once its lock is initialised. */
typedef struct {
    pthread_mutex_t lock;
    GQueue all;
    bool is_closing;
} deadlines;

void deadlines_add(deadlines *set, deadline *d);
/* Before the socket is closed. */
void deadlines_remove(deadlines *set, deadline *d);

/* Sets `*stop` at `until_us`, or sooner if the work `is_only_for_client` and the client hangs up. A NULL
 * `stop` says that the work is over. */
void deadline_set_work(deadlines *set, deadline *d, atomic_bool *stop, int64_t until_us,
                       bool is_only_for_client);

/* Call it several times a second. Once `is_closing`, all work is stopped, even that which starts later. */
void deadlines_enforce(deadlines *set, bool is_closing);
