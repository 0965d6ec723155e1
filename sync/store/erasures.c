/* A partition's hash "erased" maps an erasure's id to its time, and after a space the subject_set that
 * suppressed the user, if there was one. */
#include "mapping/base/take.h"
#include "sync/store/backend.h"

erasure_id erasure_id_of(const store *s, str user)
{
    g_autofree char *text = g_strdup_printf("%s:%.*s", s->name, STR_ARG(user));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    erasure_id id;
    g_snprintf(id.text, sizeof id.text, "%02x%.30s", partition_of(user), hash);
    return id;
}

str erasure_format(operations *ops, erasure erased)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT " %u", erased.time_us, erased.suppressed_by);
    return erased.suppressed_by ? arena_copy(&ops->memory, str_of(text)) : ops_number(ops, erased.time_us);
}

static erasure parse_erasure(str text)
{
    const char *space = text.size ? memchr(text.data, ' ', text.size) : NULL;
    return (erasure){decimal_value(text, NOT_ERASED),
                     space ? (subject_set)decimal_value(str_between(space, text.data + text.size), 0) : 0};
}

ts_status erasures_find(store *s, const str *users, size_t count, erasure *found, ts_error *err)
{
    enum { USERS_A_TRIP = 4096 };
    g_auto(operations) ops = {0};
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        ops_clear(&ops);
        for (size_t i = first; i < end; i++)
            ops_join(&ops, OP_GET, hash_in(partition_of(users[i]), "erased"),
                     str_of(erasure_id_of(s, users[i]).text));
        TRY(store_run(s, &ops, err));
        for (const operation *op = ops.list.items; op < ops.list.items + ops.list.count; op++)
            for (size_t i = 0; i < op->count; i++)
                *found++ = parse_erasure(op->values[i]);
    }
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
            visit(context, pairs->values[i], parse_erasure(pairs->values[i + 1]));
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
