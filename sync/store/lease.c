/* The hash "leases" maps a name to "EXPIRY_MS HOST PID TOKEN". */
#include "sync/store/lease.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "mapping/base/lock.h"

enum { LEASE_MS = 10000, RENEW_EVERY_SECONDS = 2, RETRY_MS = 25, NOTE_AFTER_US = 1000000 };

/* Takes or renews lease ARGV[1] for owner ARGV[2] if it is free, expired, theirs, or held by the dead
 * ARGV[4]. Returns the owner after that. */
static const char TAKE[] =
    "local time = redis.call('TIME')\n"
    "local now = time[1] * 1000 + math.floor(time[2] / 1000)\n"
    "local expiry, owner = string.match(redis.call('HGET', KEYS[1], ARGV[1]) or '', '^(%d+) (.*)')\n"
    "if owner and owner ~= ARGV[2] and owner ~= ARGV[4] and tonumber(expiry) > now then\n"
    "  return owner\n"
    "end\n"
    "redis.call('HSET', KEYS[1], ARGV[1], string.format('%.0f ', now + ARGV[3]) .. ARGV[2])\n"
    "return ARGV[2]\n";
static const char RELEASE[] =
    "local owner = string.match(redis.call('HGET', KEYS[1], ARGV[1]) or '', '^%d+ (.*)')\n"
    "return owner == ARGV[2] and redis.call('HDEL', KEYS[1], ARGV[1]) or 0\n";

struct leases {
    workspace *workspace;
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

leases *leases_new(workspace *w)
{
    g_autofree char *token = g_uuid_string_random();
    leases *l = g_new(leases, 1);
    *l = (leases){.workspace = w, .host = name_host(), .held = g_ptr_array_new_with_free_func(g_free)};
    l->owner = g_strdup_printf("%s %d %s", l->host, (int)getpid(), token);
    pthread_mutex_init(&l->lock, NULL);
    pthread_cond_init(&l->ending, NULL);
    return l;
}

static void add_call(const leases *l, redis_commands *q, const char *script, const char *name,
                     const char *dead)
{
    redis_script(q, script, meta_key(l->workspace, "leases").text);
    redis_arg_text(q, name);
    redis_arg_text(q, l->owner);
    redis_arg_number(q, LEASE_MS);
    redis_arg_text(q, dead);
}

/* A failure costs nothing but time: the lease runs out. */
static void call_for_all(leases *l, redis *connection, const char *script)
{
    g_auto(redis_commands) q = {0};
    for (size_t i = 0; i < l->held->len; i++)
        add_call(l, &q, script, g_ptr_array_index(l->held, i), "");
    ts_error ignored;
    if (l->held->len)
        (void)redis_run(connection, &q, &ignored);
}

static void *renew(void *argument)
{
    leases *l = argument;
    g_autoptr(redis) connection = NULL;
    ts_error ignored;
    if (redis_clone(l->workspace->redis, NULL, &connection, &ignored) != TS_OK)
        return NULL;
    HOLD_LOCK(&l->lock);
    while (!l->is_ending) {
        const struct timespec until = {.tv_sec = time(NULL) + RENEW_EVERY_SECONDS};
        if (pthread_cond_timedwait(&l->ending, &l->lock, &until) == ETIMEDOUT)
            call_for_all(l, connection, TAKE);
    }
    return NULL;
}

static bool has_died_here(const leases *l, const char *owner)
{
    if (!g_str_has_prefix(owner, l->host))
        return false;
    const pid_t process = (pid_t)g_ascii_strtoll(owner + strlen(l->host), NULL, 10);
    return process > 0 && kill(process, 0) != 0 && errno == ESRCH;
}

static ts_status take(leases *l, const char *name, const char *dead, char **owner, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    add_call(l, &q, TAKE, name, dead);
    TRY(redis_run(l->workspace->redis, &q, err));
    *owner = g_strndup(redis_reply(&q, 0)->str, redis_reply(&q, 0)->len);
    return TS_OK;
}

ts_status leases_try(leases *l, const char *name, bool *taken, ts_error *err)
{
    g_autofree char *first = NULL, *second = NULL;
    TRY(take(l, name, "", &first, err));
    if (has_died_here(l, first))
        TRY(take(l, name, first, &second, err));
    *taken = g_str_equal(second ? second : first, l->owner);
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
            observer_note(l->workspace->observer, "waiting for another tagsync that is busy with %s", name);
        has_said = waited_us > NOTE_AFTER_US;
        TRY(observer_sleep(l->workspace->observer, RETRY_MS, err));
    }
}

ts_status leases_any_held(workspace *w, int64_t now_us, bool *held, ts_error *err)
{
    g_autoptr(leases) here = leases_new(w);
    g_auto(redis_commands) q = {0};
    redis_command(&q, "HVALS", meta_key(w, "leases").text);
    TRY(redis_run(w->redis, &q, err));
    *held = false;
    for (size_t i = 0; i < redis_reply(&q, 0)->elements; i++) {
        g_autofree char *lease = g_strdup_printf("%.*s", STR_ARG(reply_str(redis_reply(&q, 0)->element[i])));
        char *owner = NULL;
        const int64_t expiry_ms = g_ascii_strtoll(lease, &owner, 10);
        *held |= expiry_ms * 1000 > now_us && !has_died_here(here, g_strchug(owner));
    }
    return TS_OK;
}

void leases_release(leases *l)
{
    HOLD_LOCK(&l->lock);
    call_for_all(l, l->workspace->redis, RELEASE);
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
