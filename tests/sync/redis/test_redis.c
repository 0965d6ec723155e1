/* The connection against a real server of its own, on a Unix socket. Clusters are in tests/e2e. */
#include "tests/support/unit.h"

#include <glib/gstdio.h>
#include <sys/wait.h>

#include "sync/redis/commands.h"

static struct {
    char *folder, *socket, *url;
    GPid process;
    redis_config config;
    arena replies;
    redis *redis;
} server;

static void start_server(void)
{
    const char *program = g_getenv("TAGSYNC_REDIS_SERVER");
    const char *words[] = {
        program ? program : "redis-server", "--port", "0", "--unixsocket", server.socket, "--save", "", NULL};
    assert_true(g_spawn_async(server.folder, (char **)words, NULL,
                              G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                              NULL, NULL, &server.process, NULL));
}

static void kill_server(void)
{
    kill(server.process, SIGKILL);
    waitpid(server.process, NULL, 0);
    g_unlink(server.socket);
}

static int set_up(G_GNUC_UNUSED void **state)
{
    ts_error err;
    g_unsetenv("TAGSYNC_REDIS_URL");
    g_unsetenv("TAGSYNC_REDIS_PASSWORD");
    server.folder = g_dir_make_tmp("tagsync-XXXXXX", NULL);
    server.socket = g_build_filename(server.folder, "socket", NULL);
    server.url = g_strconcat("unix://", server.socket, "?db=3", NULL);
    server.config.url = server.url;
    start_server();
    for (int i = 0; i < 6000 && !g_file_test(server.socket, G_FILE_TEST_EXISTS); i++)
        g_usleep(5000);
    g_usleep(20000); /* it binds, then listens */
    return (int)redis_new(&server.config, NULL, NULL, &server.redis, &err);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    redis_free(server.redis);
    arena_free(&server.replies);
    kill_server();
    g_rmdir(server.folder);
    return 0;
}

static void configure(const char *name, const char *setting)
{
    g_auto(redis_commands) q = {0};
    ts_error err;
    redis_keyless(&q, "CONFIG", "");
    redis_arg_text(&q, "SET");
    redis_arg_text(&q, name);
    redis_arg_text(&q, setting);
    assert_ok(redis_run(server.redis, &q, &server.replies, &err), &err);
}

static long long field_count(const char *key)
{
    g_auto(redis_commands) q = {0};
    ts_error err;
    redis_command(&q, "HLEN", key);
    assert_ok(redis_run(server.redis, &q, &server.replies, &err), &err);
    return redis_reply(&q, 0)->integer;
}

static void add_fields(redis_commands *q, const char *key, int count, str content)
{
    for (int i = 0; i < count; i++) {
        if (i % (REDIS_MAX_ARGUMENTS / 2) == 0)
            redis_command(q, "HSET", key);
        redis_arg_number(q, i);
        redis_arg(q, content);
    }
}

static void slots_follow_the_specification(G_GNUC_UNUSED void **state)
{
    assert_int_equal(key_slot("123456789"), 0x31C3);
    assert_int_equal(key_slot("shop:{123456789}:users}"), 0x31C3);
    assert_int_not_equal(key_slot("a{}{123456789}"), 0x31C3);
}

static void large_binary_commands_come_back_whole(G_GNUC_UNUSED void **state)
{
    enum { FIELDS = 10000 };
    const char content[400] = "a\0\r\n$-1\r\n";
    g_auto(redis_commands) q = {0};
    ts_error err;
    add_fields(&q, "large", FIELDS, (str){content, sizeof content});
    const size_t read = redis_command(&q, "HMGET", "large");
    for (int i = 0; i <= FIELDS; i++)
        redis_arg_number(&q, i);
    const size_t echoed = redis_script(&q, "return ARGV[1]", "large");
    redis_arg_number(&q, INT64_MIN);
    assert_ok(redis_run(server.redis, &q, &server.replies, &err), &err);
    const redisReply *values = redis_reply(&q, read);
    assert_int_equal(values->elements, FIELDS + 1);
    for (size_t i = 0; i < FIELDS; i++)
        assert_true(str_equal(reply_str(values->element[i]), (str){content, sizeof content}));
    assert_int_equal(values->element[FIELDS]->type, REDIS_REPLY_NIL);
    assert_str_equal(reply_str(redis_reply(&q, echoed)), "-9223372036854775808");
}

static void an_error_reply_fails_the_call_but_not_the_next(G_GNUC_UNUSED void **state)
{
    g_auto(redis_commands) q = {0};
    ts_error err;
    add_fields(&q, "hash", 2, STR("x"));
    redis_command(&q, "GET", "hash");
    redis_command(&q, "TYPE", "hash");
    assert_int_equal(redis_run(server.redis, &q, &server.replies, &err), TS_ERR_REFUSED);
    assert_non_null(strstr(err.cause, "WRONGTYPE"));
    assert_int_equal(field_count("hash"), 2);
}

/* Adds 9,001 fields to `key`, and moves the guard from absent to "1". */
static ts_status take_step(const char *key, bool even_when_full, bool *committed, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    add_fields(&q, key, 9001, STR("x"));
    redis_command(&q, "HSET", "guards");
    redis_arg_text(&q, key);
    redis_arg_number(&q, 1);
    const redis_guard guard = {.key = "guards", .field = key, .even_when_full = even_when_full};
    return redis_run_if(server.redis, &guard, &q, committed, err);
}

static void a_step_runs_only_while_its_guard_holds(G_GNUC_UNUSED void **state)
{
    for (int scripted = 0; scripted < 2; scripted++) {
        const char *key = scripted ? "scripted" : "watched";
        bool committed = false;
        ts_error err;
        assert_ok(take_step(key, scripted, &committed, &err), &err);
        assert_true(committed);
        assert_int_equal(field_count(key), 9001);

        g_auto(redis_commands) q = {0};
        redis_command(&q, "DEL", key);
        redis_guard guard = {"guards", key, STR("2"), scripted};
        assert_ok(redis_run_if(server.redis, &guard, &q, &committed, &err), &err);
        assert_false(committed);
        assert_int_equal(field_count(key), 9001);
        guard.expected = STR("1");
        assert_ok(redis_run_if(server.redis, &guard, &q, &committed, &err), &err);
        assert_true(committed);
        assert_int_equal(field_count(key), 0);
    }
}

static void a_full_server_takes_only_steps_that_must_work(G_GNUC_UNUSED void **state)
{
    bool committed = false;
    ts_error err;
    configure("maxmemory", "1");
    assert_int_equal(take_step("full", false, &committed, &err), TS_ERR_UNAVAILABLE);
    assert_non_null(strstr(err.message, "out of memory"));
    assert_int_equal(field_count("full"), 0);
    assert_ok(take_step("full", true, &committed, &err), &err);
    assert_int_equal(field_count("full"), 9001);
    configure("maxmemory", "0");
}

static void an_unsafe_server_is_refused(G_GNUC_UNUSED void **state)
{
    redis_health health;
    ts_error err;
    assert_int_equal(redis_check_safe(server.redis, &health, &err), TS_ERR_REFUSED);
    assert_non_null(strstr(err.hint, "volatile: true"));
    server.config.is_volatile = true;
    configure("maxmemory-policy", "allkeys-lru");
    assert_int_equal(redis_check_safe(server.redis, &health, &err), TS_ERR_REFUSED);
    assert_string_equal(health.evicts, "allkeys-lru");
    configure("maxmemory-policy", "volatile-lru");
    assert_ok(redis_check_safe(server.redis, &health, &err), &err);
}

static void a_restart_is_ridden_out_and_shows_in_the_run_id(G_GNUC_UNUSED void **state)
{
    redis_health before, after;
    ts_error err;
    assert_ok(redis_inspect(server.redis, &before, &err), &err);
    kill_server();
    g_autoptr(redis) stranger = NULL;
    assert_ok(redis_new(&server.config, NULL, NULL, &stranger, &err), &err);
    assert_int_equal(redis_inspect(stranger, &after, &err), TS_ERR_UNAVAILABLE);
    start_server();
    assert_ok(redis_inspect(server.redis, &after, &err), &err);
    assert_true(before.run_id != after.run_id);

    g_auto(redis_commands) q = {0};
    redis_keyless(&q, "CLIENT", "");
    redis_arg_text(&q, "LIST");
    assert_ok(redis_run(server.redis, &q, &server.replies, &err), &err);
    assert_non_null(strstr(redis_reply(&q, 0)->str, " db=3 "));
}

static const struct url_case {
    const char *name, *url, *address; /* the address is NULL if the URL is refused */
} URLS[] = {
    {"the port has a default", "redis://cache", "redis://cache:6379"},
    {"credentials are left out", "rediss://app:s3cret@[::1]:7000/2", "rediss://[::1]:7000/2"},
    {"a socket takes credentials", "unix://:s3cret@/run/redis.sock?db=1", "unix:///run/redis.sock?db=1"},
    {"a slash in a password", "redis://app:12/s3cret@cache", NULL},
    {"a hash in a password", "redis://app:12#s3cret@cache", NULL},
    {"an at sign in a password", "redis://app:x@s3cret@cache", NULL},
    {"a password as a parameter", "redis://cache?password=s3cret", NULL},
    {"a database that is no number", "redis://cache/s3cret", NULL},
    {"another scheme", "http://:s3cret@cache", NULL},
    {"no scheme", "cache:6379", NULL},
};

static void test_url(void **state)
{
    const struct url_case *c = *state;
    const redis_config settings = {.url = c->url};
    g_autoptr(redis) r = NULL;
    ts_error err = {0};
    assert_int_equal(redis_new(&settings, NULL, NULL, &r, &err), c->address ? TS_OK : TS_ERR_CONFIG);
    assert_null(memmem(&err, sizeof err, "s3cret", strlen("s3cret")));
    if (c->address)
        assert_string_equal(redis_address(r), c->address);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_follow_the_specification),
        cmocka_unit_test(large_binary_commands_come_back_whole),
        cmocka_unit_test(an_error_reply_fails_the_call_but_not_the_next),
        cmocka_unit_test(a_step_runs_only_while_its_guard_holds),
        cmocka_unit_test(a_full_server_takes_only_steps_that_must_work),
        cmocka_unit_test(an_unsafe_server_is_refused),
        cmocka_unit_test(a_restart_is_ridden_out_and_shows_in_the_run_id),
    };
    const int failures = cmocka_run_group_tests(tests, set_up, tear_down);
    return failures + RUN_CASES(URLS, test_url);
}
