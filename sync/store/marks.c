/* Each partition keeps its members of a set as one packed list, in the field "NAME EDITION" of its hash
 * "marks". An update writes a new edition beside the current one, and the root's hash "marks" then switches
 * to it. */
#include "sync/store/marks.h"

#include "sync/spill.h"
#include "sync/store/erasures.h"
#include "sync/store/meta.h"

struct marks_update {
    workspace *workspace;
    char *name, *edition;
    char *current; /* the edition to compare with; "" if there is none */
    spill *next;
    int64_t began_us;
};

static char *field_of(const marks_update *u, const char *edition)
{
    return g_strdup_printf("%s %s", u->name, edition);
}

ts_status marks_begin(workspace *w, const char *name, marks_update **out, ts_error *err)
{
    g_auto(meta) root = {0};
    TRY(meta_load(w, &root, err));
    g_autoptr(marks_update) u = g_new(marks_update, 1);
    *u = (marks_update){w, g_strdup(name), g_uuid_string_random(), NULL, spill_new(), meta_now_us(&root)};
    g_autofree char *claim = field_of(u, "next");
    g_autofree char *current = field_of(u, "current");
    g_auto(redis_commands) q = {0};
    redis_command(&q, "HSET", meta_key(w, "marks").text);
    redis_arg_text(&q, claim);
    redis_arg_text(&q, u->edition);
    redis_command(&q, "HGET", meta_key(w, "marks").text);
    redis_arg_text(&q, current);
    TRY(redis_run(w->redis, &q, err));
    u->current = g_strdup_printf("%.*s", STR_ARG(reply_str(redis_reply(&q, 1))));
    *out = g_steal_pointer(&u);
    return TS_OK;
}

void marks_free(marks_update *u)
{
    if (!u)
        return;
    g_free(u->name);
    g_free(u->edition);
    g_free(u->current);
    spill_free(u->next);
    g_free(u);
}

ts_status marks_add(marks_update *u, str user, str payload, ts_error *err)
{
    return spill_add(u->next, 0, user, payload, err);
}

typedef ts_status (*change_visitor)(void *context, str user, bool entered, str payload, ts_error *err);

static ts_status compare_partition(marks_update *u, unsigned partition, spill_slice *slice,
                                   change_visitor visit, void *context, ts_error *err)
{
    g_autofree char *field = field_of(u, u->current);
    g_auto(redis_commands) q = {0};
    partition_users_command(&q, "HGET", u->workspace, partition, "marks", &(str){field, strlen(field)}, 1);
    TRY(redis_run(u->workspace->redis, &q, err));
    g_auto(text_table) before = {0};
    for (cursor from = cursor_of(reply_str(redis_reply(&q, 0))); cursor_left(&from);)
        text_table_append(&before, cursor_sized(&from));

    g_autofree bool *stays = g_new0(bool, before.count + 1);
    for (size_t s = 0; s < spill_slice_count(u->next, partition); s++) {
        TRY(spill_load(u->next, partition, s, 1, slice, err));
        for (const spill_group *member = slice->groups; member < slice->groups + slice->count; member++) {
            const uint32_t known = text_table_find(&before, member->user);
            if (known == TEXT_NONE)
                TRY(visit(context, member->user, true, member->payloads[0], err));
            else
                stays[known] = true;
        }
    }
    for (uint32_t i = 0; i < before.count; i++)
        if (!stays[i])
            TRY(visit(context, before.texts[i], false, (str){0}, err));
    return TS_OK;
}

/* Only the update that began last may go on, since it drops the editions of the others. */
static ts_status check_claim(marks_update *u, const char *which, ts_error *err)
{
    g_autofree char *field = field_of(u, which);
    g_auto(redis_commands) q = {0};
    redis_command(&q, "HGET", meta_key(u->workspace, "marks").text);
    redis_arg_text(&q, field);
    TRY(redis_run(u->workspace->redis, &q, err));
    if (str_equal(reply_str(redis_reply(&q, 0)), str_of(u->edition)))
        return TS_OK;
    return error_set(err, TS_ERR_REFUSED, "another export of the changes \"%s\" began while this one ran",
                     u->name);
}

ts_status marks_compare(marks_update *u, change_visitor visit, void *context, ts_error *err)
{
    g_auto(spill_slice) slice = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        TRY(compare_partition(u, p, &slice, visit, context, err));
    return check_claim(u, "next", err);
}

/* Leaves out members erased since the export read them, whom `forget` has not found here. */
static ts_status pack_members(marks_update *u, unsigned partition, const spill_slice *slice, buffer *list,
                              ts_error *err)
{
    g_autofree str *users = g_new(str, slice->count + 1);
    g_auto(redis_commands) q = {0};
    for (size_t i = 0; i < slice->count; i++)
        users[i] = slice->groups[i].user;
    partition_command(&q, "HVALS", u->workspace, partition, "erased");
    TRY(redis_run(u->workspace->redis, &q, err));
    bool has_recent = false;
    for (size_t i = 0; i < redis_reply(&q, 0)->elements; i++)
        has_recent |= reply_number(redis_reply(&q, 0)->element[i], 0) >= u->began_us;
    g_autofree int64_t *erased_us = g_new0(int64_t, slice->count + 1);
    if (has_recent)
        TRY(erasures_find(u->workspace, users, slice->count, erased_us, err));
    for (size_t i = 0; i < slice->count; i++)
        if (erased_us[i] < u->began_us)
            buffer_add_sized(list, users[i]);
    return TS_OK;
}

/* Sets field ARGV[1] to ARGV[2], and drops the name's editions but for that and ARGV[3]. */
static const char WRITE_EDITION[] =
    "local prefix = string.match(ARGV[1], '^(.* )')\n"
    "for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do\n"
    "  if string.match(field, '^(.* )') == prefix and field ~= ARGV[3] then redis.call('HDEL', KEYS[1], "
    "field) end\n"
    "end\n"
    "return ARGV[2] ~= '' and redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) or 0\n";

static ts_status write_partition(marks_update *u, unsigned partition, spill_slice *slice, ts_error *err)
{
    g_auto(buffer) list = {0};
    for (size_t s = 0; s < spill_slice_count(u->next, partition); s++) {
        TRY(spill_load(u->next, partition, s, 1, slice, err));
        TRY(pack_members(u, partition, slice, &list, err));
    }
    g_autofree char *field = field_of(u, u->edition);
    g_autofree char *spared = field_of(u, u->current);
    g_auto(redis_commands) q = {0};
    TRY(check_claim(u, "next", err));
    redis_script(&q, WRITE_EDITION, partition_key(u->workspace, partition, "marks").text);
    redis_arg_text(&q, field);
    redis_arg(&q, buffer_str(&list));
    redis_arg_text(&q, spared);
    return redis_run(u->workspace->redis, &q, err);
}

ts_status marks_commit(marks_update *u, ts_error *err)
{
    g_auto(spill_slice) slice = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        TRY(write_partition(u, p, &slice, err));

    const store_key key = meta_key(u->workspace, "marks");
    g_autofree char *claim = field_of(u, "next");
    g_autofree char *current = field_of(u, "current");
    g_auto(redis_commands) q = {0};
    redis_command(&q, "HSET", key.text);
    redis_arg_text(&q, current);
    redis_arg_text(&q, u->edition);
    bool committed = false;
    TRY(redis_run_if(u->workspace->redis, &(redis_guard){key.text, claim, str_of(u->edition), true}, &q,
                     &committed, err));
    return committed ? TS_OK : check_claim(u, "current", err);
}

ts_status marks_drop_users(workspace *w, unsigned partition, const str *users, size_t count,
                           redis_commands *step, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    partition_command(&q, "HGETALL", w, partition, "marks");
    TRY(redis_run(w->redis, &q, err));
    g_auto(text_table) dropped = {0};
    for (size_t i = 0; i < count; i++)
        text_table_add(&dropped, users[i]);
    const redisReply *sets = redis_reply(&q, 0);
    for (size_t i = 0; i + 1 < sets->elements; i += 2) {
        g_auto(buffer) list = {0};
        for (cursor from = cursor_of(reply_str(sets->element[i + 1])); cursor_left(&from);) {
            const str user = cursor_sized(&from);
            if (text_table_find(&dropped, user) == TEXT_NONE)
                buffer_add_sized(&list, user);
        }
        if (list.size == sets->element[i + 1]->len)
            continue;
        partition_command(step, "HSET", w, partition, "marks");
        redis_arg(step, reply_str(sets->element[i]));
        redis_arg(step, buffer_str(&list));
    }
    return TS_OK;
}
