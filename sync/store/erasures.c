/* A partition's hash "erased" maps an erasure's id to its time, and after a space the subject_set that
 * suppressed the user, if there was one. For erased links, another space and their bytes follow. */
#include "mapping/base/take.h"
#include "mapping/model/alias.h"
#include "sync/store/backend.h"

enum { OF_USER = ':', OF_LINKS = '>' };

static erasure_id make_id(const store *s, char mark, str user)
{
    g_autofree char *text = g_strdup_printf("%s%c%.*s", s->name, mark, STR_ARG(user));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    erasure_id id;
    g_snprintf(id.text, sizeof id.text, "%02x%.30s", partition_of(user), hash);
    return id;
}

erasure_id erasure_id_of(const store *s, str user)
{
    return make_id(s, OF_USER, user);
}

erasure_id erasure_id_of_links(const store *s, str alias)
{
    return make_id(s, OF_LINKS, alias);
}

str erasure_format(operations *ops, erasure erased)
{
    g_autofree char *links = g_base64_encode((const guchar *)erased.links.data, erased.links.size);
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT " %u %s", erased.time_us, erased.suppressed_by, links);
    return erased.suppressed_by || *links ? arena_copy(&ops->memory, str_trim(str_of(text)))
                                          : ops_number(ops, erased.time_us);
}

static erasure parse_erasure(str text, arena *memory)
{
    erasure e = {.time_us = decimal_value(text, NOT_ERASED)};
    char *rest =
        text.size && memchr(text.data, ' ', text.size) ? strchr(arena_copy(memory, text).data, ' ') : NULL;
    if (rest)
        e.suppressed_by = (subject_set)g_ascii_strtoull(rest, &rest, 10);
    if (rest && strlen(rest) > 1)
        e.links.data = (const char *)g_base64_decode_inplace(rest, &e.links.size);
    return e;
}

static ts_status find(store *s, char mark, const str *users, size_t count, erasure *found, arena *memory,
                      ts_error *err)
{
    enum { USERS_A_TRIP = 4096 };
    g_auto(operations) ops = {0};
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        ops_clear(&ops);
        for (size_t i = first; i < end; i++)
            ops_join(&ops, OP_GET, hash_in(partition_of(users[i]), "erased"),
                     str_of(make_id(s, mark, users[i]).text));
        TRY(store_run(s, &ops, err));
        for (const operation *op = ops.list.items; op < ops.list.items + ops.list.count; op++)
            for (size_t i = 0; i < op->count; i++)
                *found++ = parse_erasure(op->values[i], memory);
    }
    return TS_OK;
}

ts_status erasures_find(store *s, const str *users, size_t count, erasure *found, ts_error *err)
{
    g_auto(arena) memory = {0};
    return find(s, OF_USER, users, count, found, &memory, err);
}

ts_status erasures_find_links(store *s, const str *aliases, size_t count, erasure *found, arena *memory,
                              ts_error *err)
{
    return find(s, OF_LINKS, aliases, count, found, memory, err);
}

ts_status erasures_touch(store *s, const char *const *alias_kinds, const str *names, size_t count,
                         bool *is_touched, ts_error *err)
{
    g_auto(arena) memory = {0};
    g_auto(user_list) aliases = {0};
    for (size_t i = 0; i < count; i++)
        if (name_is_alias(alias_kinds, names[i]))
            user_list_borrow(&aliases, names[i]);
    erasure *own = ARENA_NEW(&memory, erasure, count), *links = ARENA_NEW(&memory, erasure, aliases.count);
    TRY(erasures_find(s, names, count, own, err));
    TRY(erasures_find_links(s, aliases.items, aliases.count, links, &memory, err));
    for (size_t i = 0; i < count; i++)
        is_touched[i] = (name_is_alias(alias_kinds, names[i]) && links++->time_us != NOT_ERASED) ||
                        own[i].time_us != NOT_ERASED;
    return TS_OK;
}

ts_status erasures_visit(store *s, erasure_visitor visit, void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        ops_add(&ops, OP_GET_ALL, hash_in(p, "erased"), NULL, 0);
    TRY(store_run(s, &ops, err));
    for (const operation *pairs = ops.list.items; pairs < ops.list.items + PARTITIONS; pairs++)
        for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
            visit(context, pairs->values[i], parse_erasure(pairs->values[i + 1], &ops.memory));
    return TS_OK;
}

void erasures_add(void *changes, str id, erasure erased)
{
    if (id.size != ERASURE_ID_BYTES)
        return;
    const unsigned partition =
        (unsigned)(g_ascii_xdigit_value(id.data[0]) * 16 + g_ascii_xdigit_value(id.data[1])) % PARTITIONS;
    ops_put(changes, hash_in(partition, "erased"), id, erasure_format(changes, erased), PUT_IF_GREATER,
            STR(""), STR(""));
}

ts_status erasures_save(store *s, operations *changes, uint64_t *added, ts_error *err)
{
    TRY(store_run(s, changes, err));
    *added = 0;
    for (size_t i = 0; i < changes->list.count; i++) {
        const str time = changes->arguments.items[ops_reply(changes, i)->first + PUT_VALUE];
        *added += decimal_value(ops_value(changes, i), NOT_ERASED) < decimal_value(time, 0);
    }
    return TS_OK;
}
