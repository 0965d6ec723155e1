#include "sync/base/parallel.h"

#include <pthread.h>
#include <sched.h>

typedef struct {
    parallel_task task;
    void *context;
    size_t items;
    atomic_size_t next_item, next_thread;
    atomic_bool has_failed;
    ts_error *first_failure;
    ts_status status;
} job;

size_t parallel_thread_count(void)
{
    const char *chosen = g_getenv("TAGSYNC_THREADS");
    cpu_set_t allowed;
    int64_t count = 1;
    if (chosen)
        count = g_ascii_strtoll(chosen, NULL, 10);
    else if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    return (size_t)CLAMP(count, 1, PARALLEL_MAX_THREADS);
}

static void *take_items(void *argument)
{
    job *j = argument;
    const size_t thread = j->next_thread++;
    ts_error err = {0};
    for (size_t item = j->next_item++; item < j->items && !j->has_failed; item = j->next_item++) {
        const ts_status status = j->task(j->context, thread, item, &err);
        if (status != TS_OK && !atomic_exchange(&j->has_failed, true)) {
            *j->first_failure = err;
            j->status = status;
        }
    }
    return NULL;
}

ts_status parallel_for(size_t items, size_t threads, parallel_task task, void *context, ts_error *err)
{
    job j = {.task = task, .context = context, .items = items, .first_failure = err};
    const size_t wanted = MIN(MIN(threads, items), PARALLEL_MAX_THREADS);
    pthread_t others[PARALLEL_MAX_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&others[started], NULL, take_items, &j) == 0)
        started++;
    take_items(&j);
    while (started)
        pthread_join(others[--started], NULL);
    return j.status;
}
