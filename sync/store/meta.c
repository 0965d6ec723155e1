#include "sync/store/meta.h"

/* "token" guards commits. "edition" names the catalog's text, so that readers need not fetch it to see a
 * change. */
static const char *const PEEKED[] = {"edition",        "clock",        NOTE_TRIMMED,    NOTE_INDEX,
                                     NOTE_SPARE,       NOTE_DELIVERED, NOTE_LAST_ERROR, NOTE_LAST_EVENT,
                                     NOTE_LAST_IMPORT, NOTE_UNREADABLE};

typedef struct {
    char text[24];
} decimal;

static decimal decimal_of(int64_t number)
{
    decimal d;
    g_snprintf(d.text, sizeof d.text, "%" G_GINT64_FORMAT, number);
    return d;
}

static void remember(meta *m, str name, str text)
{
    g_hash_table_insert(m->fields, g_strndup(name.data, name.size),
                        g_strndup(text.size ? text.data : "", text.size));
}

void meta_free(meta *m)
{
    catalog_free(m->catalog);
    g_clear_pointer(&m->fields, g_hash_table_unref);
    *m = (meta){0};
}

ts_status meta_load(workspace *w, meta *m, ts_error *err)
{
    const store_key key = meta_key(w, "store");
    g_auto(redis_commands) q = {0};
    const size_t all = redis_command(&q, "HGETALL", key.text);
    const size_t now = redis_keyless(&q, "TIME", key.text);
    TRY(redis_run(w->redis, &q, err));

    meta_free(m);
    m->loaded_monotonic_us = g_get_monotonic_time();
    m->loaded_wall_us = reply_number(redis_reply(&q, now)->element[0], 0) * SECOND_US +
                        reply_number(redis_reply(&q, now)->element[1], 0);
    m->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const redisReply *pairs = redis_reply(&q, all);
    for (size_t i = 0; i + 1 < pairs->elements; i += 2)
        remember(m, reply_str(pairs->element[i]), reply_str(pairs->element[i + 1]));
    m->clock_us = meta_number(m, "clock", NO_CLOCK);
    return *meta_note(m, "catalog") ? catalog_parse(str_of(meta_note(m, "catalog")), &m->catalog, err)
                                    : TS_OK;
}

ts_status meta_require_catalog(const workspace *w, const meta *m, ts_error *err)
{
    if (m->catalog)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "nothing has been synced under the name \"%s\" to Redis at %s",
                   w->config->name, redis_address(w->redis));
    error_hint(err, "run tagsync sync first, or check that this is the right Redis");
    return TS_ERR_REFUSED;
}

int64_t meta_now_us(const meta *m)
{
    return m->loaded_wall_us + g_get_monotonic_time() - m->loaded_monotonic_us;
}

const char *meta_note(const meta *m, const char *name)
{
    const char *text = m->fields ? g_hash_table_lookup(m->fields, name) : NULL;
    return text ? text : "";
}

int64_t meta_number(const meta *m, const char *name, int64_t absent)
{
    return *meta_note(m, name) ? g_ascii_strtoll(meta_note(m, name), NULL, 10) : absent;
}

static ts_status store_note(workspace *w, meta *m, const char *name, const char *text, bool only_up,
                            ts_error *err)
{
    static const char SCRIPT[] = "if redis.call('HEXISTS', KEYS[1], 'catalog') == 0 then return 0 end\n"
                                 "if ARGV[2] == '' then return redis.call('HDEL', KEYS[1], ARGV[1]) end\n"
                                 "local old = ARGV[3] == '1' and redis.call('HGET', KEYS[1], ARGV[1])\n"
                                 "if old and tonumber(old) > tonumber(ARGV[2]) then return 0 end\n"
                                 "return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])\n";
    g_auto(redis_commands) q = {0};
    redis_script(&q, SCRIPT, meta_key(w, "store").text);
    redis_arg_text(&q, name);
    redis_arg_text(&q, text);
    redis_arg_number(&q, only_up);
    TRY(redis_run(w->redis, &q, err));
    remember(m, str_of(name), str_of(text));
    return TS_OK;
}

ts_status meta_set(workspace *w, meta *m, const char *name, const char *text, ts_error *err)
{
    return store_note(w, m, name, text, false, err);
}

ts_status meta_clear(workspace *w, meta *m, const char *name, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    redis_script(&q,
                 "return redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] and redis.call('HDEL', KEYS[1], "
                 "ARGV[1]) or 0",
                 meta_key(w, "store").text);
    redis_arg_text(&q, name);
    redis_arg_text(&q, meta_note(m, name));
    TRY(redis_run(w->redis, &q, err));
    remember(m, str_of(name), STR(""));
    return TS_OK;
}

ts_status meta_set_number(workspace *w, meta *m, const char *name, int64_t number, ts_error *err)
{
    return store_note(w, m, name, decimal_of(number).text, false, err);
}

ts_status meta_raise(workspace *w, meta *m, const char *name, int64_t number, ts_error *err)
{
    return number > meta_number(m, name, INT64_MIN)
               ? store_note(w, m, name, decimal_of(number).text, true, err)
               : TS_OK;
}

ts_status meta_commit(workspace *w, meta *m, redis_commands *along, bool is_large, bool *committed,
                      ts_error *err)
{
    const store_key key = meta_key(w, "store");
    g_autofree char *text = catalog_format(m->catalog);
    g_autofree char *token = g_uuid_string_random();
    const decimal clock = decimal_of(m->clock_us);
    const char *const changes[][2] = {
        {"token", token}, {"clock", clock.text}, {"catalog", text}, {"edition", token}};
    const size_t count = g_str_equal(text, meta_note(m, "catalog")) ? 2 : G_N_ELEMENTS(changes);
    redis_command(along, "HSET", key.text);
    for (size_t i = 0; i < 2 * count; i++)
        redis_arg_text(along, changes[i / 2][i % 2]);
    const redis_guard guard = {key.text, "token", str_of(meta_note(m, "token")), !is_large};
    TRY(redis_run_if(w->redis, &guard, along, committed, err));
    if (!*committed) { /* perhaps only the reply was lost */
        g_auto(redis_commands) q = {0};
        redis_command(&q, "HGET", key.text);
        redis_arg_text(&q, "token");
        TRY(redis_run(w->redis, &q, err));
        *committed = str_equal(reply_str(redis_reply(&q, 0)), str_of(token));
    }
    for (size_t i = 0; *committed && i < count; i++)
        remember(m, str_of(changes[i][0]), str_of(changes[i][1]));
    return TS_OK;
}

size_t meta_peek(const workspace *w, redis_commands *q)
{
    const size_t index = redis_command(q, "HMGET", meta_key(w, "store").text);
    for (size_t i = 0; i < G_N_ELEMENTS(PEEKED); i++)
        redis_arg_text(q, PEEKED[i]);
    return index;
}

bool meta_catch_up(meta *m, const redisReply *peeked)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PEEKED); i++) {
        const str found = reply_str(peeked->element[i]);
        if (str_equal(found, str_of(meta_note(m, PEEKED[i]))))
            continue;
        if (i == 0)
            return false;
        remember(m, str_of(PEEKED[i]), found);
    }
    m->clock_us = meta_number(m, "clock", NO_CLOCK);
    return m->catalog != NULL;
}
