/* The hash "leases" maps a name to "EXPIRY_MS HOST PID TOKEN". */
#include "sync/store/backend.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "mapping/base/lock.h"

enum { LEASE_MS = 10000, RENEW_EVERY_SECONDS = 2, RETRY_MS = 25, NOTE_AFTER_US = 1000000 };

static const hash_id LEASES = {ROOT, "leases", 0};

struct leases {
    store *store;
    char *host, *owner;
    GPtrArray *held;
    pthread_t renewer;
    bool is_renewing, is_ending;
    pthread_mutex_t lock; /* guards `held` and `is_ending` */
    pthread_cond_t ending;
};

/* Names the space in which this process's id means something; a random name if that cannot be told. */
static char *name_host(void)
{
    g_autofree char *boot = NULL;
    g_autofree char *space = g_file_read_link("/proc/self/ns/pid", NULL);
    if (!space || !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return g_uuid_string_random();
    return g_strconcat(g_strstrip(boot), "/", space, NULL);
}

leases *leases_new(store *s)
{
    g_autofree char *token = g_uuid_string_random();
    leases *l = g_new(leases, 1);
    *l = (leases){.store = s, .host = name_host(), .held = g_ptr_array_new_with_free_func(g_free)};
    l->owner = g_strdup_printf("%s %d %s", l->host, (int)getpid(), token);
    pthread_mutex_init(&l->lock, NULL);
    pthread_cond_init(&l->ending, NULL);
    return l;
}

static bool has_died_here(const leases *l, const char *owner)
{
    if (!g_str_has_prefix(owner, l->host))
        return false;
    const pid_t process = (pid_t)g_ascii_strtoll(owner + strlen(l->host), NULL, 10);
    return process > 0 && kill(process, 0) != 0 && errno == ESRCH;
}

/* The owner of a lease, or "" if it is missing, has run out or has been left behind. */
static const char *living_owner(const leases *l, str lease, int64_t now_us, arena *memory)
{
    char *owner = NULL;
    const int64_t expiry_ms = g_ascii_strtoll(arena_copy(memory, lease).data, &owner, 10);
    return expiry_ms > now_us / 1000 && !has_died_here(l, g_strchug(owner)) ? owner : "";
}

/* Takes or renews the lease, or else releases it, unless someone else has it. */
static ts_status change(const leases *l, store *s, const char *name, bool takes, bool *changed, ts_error *err)
{
    g_auto(operations) read = {0}, write = {0};
    ops_get(&read, LEASES, str_of(name));
    ops_add(&read, OP_TIME, LEASES, NULL, 0);
    TRY(store_run(s, &read, err));
    const int64_t now_us = ops_reply(&read, 1)->number;
    const char *owner = living_owner(l, ops_value(&read, 0), now_us, &read.memory);
    *changed = false;
    if (*owner && !g_str_equal(owner, l->owner))
        return TS_OK;

    g_autofree char *lease = g_strdup_printf("%" G_GINT64_FORMAT " %s", now_us / 1000 + LEASE_MS, l->owner);
    ops_put(&write, LEASES, str_of(name), str_of(takes ? lease : ""), PUT_IF_EQUAL, ops_value(&read, 0),
            STR(""));
    TRY(store_run(s, &write, err));
    const str before = ops_value(&write, 0);
    *changed = str_equal(before, ops_value(&read, 0)) || str_equal(before, str_of(lease)); /* if sent twice */
    return TS_OK;
}

/* A failure costs nothing but time: the leases run out. */
static void change_all(const leases *l, store *s, bool renews)
{
    for (size_t i = 0; i < l->held->len; i++)
        if (change(l, s, g_ptr_array_index(l->held, i), renews, &(bool){false}, &(ts_error){0}) != TS_OK)
            return;
}

static void *renew(void *argument)
{
    leases *l = argument;
    g_autoptr(store) connection = NULL;
    ts_error ignored;
    if (store_clone(l->store, NULL, &connection, &ignored) != TS_OK)
        return NULL;
    HOLD_LOCK(&l->lock);
    while (!l->is_ending) {
        const struct timespec until = {.tv_sec = time(NULL) + RENEW_EVERY_SECONDS};
        if (pthread_cond_timedwait(&l->ending, &l->lock, &until) == ETIMEDOUT)
            change_all(l, connection, true);
    }
    return NULL;
}

ts_status leases_try(leases *l, const char *name, bool *taken, ts_error *err)
{
    TRY(change(l, l->store, name, true, taken, err));
    if (!*taken)
        return TS_OK;
    HOLD_LOCK(&l->lock);
    g_ptr_array_add(l->held, g_strdup(name));
    if (!l->is_renewing)
        l->is_renewing = pthread_create(&l->renewer, NULL, renew, l) == 0;
    return TS_OK;
}

ts_status leases_wait(leases *l, const char *name, int64_t patience_us, ts_error *err)
{
    const int64_t began_us = g_get_monotonic_time();
    for (bool has_said = false;;) {
        bool taken = false;
        TRY(leases_try(l, name, &taken, err));
        if (taken)
            return TS_OK;
        const int64_t waited_us = g_get_monotonic_time() - began_us;
        if (waited_us > patience_us)
            return error_set(err, TS_ERR_UNAVAILABLE, "another tagsync is busy with %s", name);
        if (!has_said && waited_us > NOTE_AFTER_US)
            observer_note(l->store->observer, "waiting for another tagsync that is busy with %s", name);
        has_said = waited_us > NOTE_AFTER_US;
        TRY(observer_sleep(l->store->observer, RETRY_MS, err));
    }
}

ts_status leases_any_held(store *s, const char *name, bool *held, ts_error *err)
{
    g_autoptr(leases) here = leases_new(s);
    g_auto(operations) ops = {0};
    ops_add(&ops, OP_GET_ALL, LEASES, NULL, 0);
    ops_add(&ops, OP_TIME, LEASES, NULL, 0);
    TRY(store_run(s, &ops, err));
    *held = false;
    for (size_t i = 1; i < ops_reply(&ops, 0)->value_count; i += 2)
        *held |=
            (!name || str_equal(ops_reply(&ops, 0)->values[i - 1], str_of(name))) &&
            *living_owner(here, ops_reply(&ops, 0)->values[i], ops_reply(&ops, 1)->number, &ops.memory) != 0;
    return TS_OK;
}

void leases_release(leases *l)
{
    HOLD_LOCK(&l->lock);
    change_all(l, l->store, false);
    g_ptr_array_set_size(l->held, 0);
}

void leases_free(leases *l)
{
    if (!l)
        return;
    leases_release(l);
    pthread_mutex_lock(&l->lock);
    l->is_ending = true;
    pthread_cond_signal(&l->ending);
    pthread_mutex_unlock(&l->lock);
    if (l->is_renewing)
        pthread_join(l->renewer, NULL);
    pthread_cond_destroy(&l->ending);
    pthread_mutex_destroy(&l->lock);
    g_ptr_array_unref(l->held);
    g_free(l->host);
    g_free(l->owner);
    g_free(l);
}

char *lease_of_source(const char *source)
{
    return g_strconcat("source ", source, NULL);
}
