/* Builds lists of operations, and hands them and the store's other calls to its backend. */
#include "sync/store/backend.h"

void ops_argument(operations *ops, str argument)
{
    *VECTOR_PUSH(&ops->arguments) = arena_copy(&ops->memory, argument);
    ops->list.items[ops->list.count - 1].count++;
}

size_t ops_add(operations *ops, operation_kind kind, hash_id hash, const str *arguments, size_t count)
{
    *VECTOR_PUSH(&ops->list) = (operation){.kind = kind, .hash = hash, .first = ops->arguments.count};
    for (size_t i = 0; i < count; i++)
        ops_argument(ops, arguments[i]);
    return ops->list.count - 1;
}

size_t ops_get(operations *ops, hash_id hash, str field)
{
    return ops_add(ops, OP_GET, hash, &field, 1);
}

static bool is_alike(const operation *op, operation_kind kind, hash_id hash)
{
    return op->kind == kind && op->hash.partition == hash.partition && op->hash.number == hash.number &&
           g_str_equal(op->hash.name, hash.name);
}

void ops_join(operations *ops, operation_kind kind, hash_id hash, str field)
{
    if (!ops->list.count || !is_alike(&ops->list.items[ops->list.count - 1], kind, hash))
        ops_add(ops, kind, hash, NULL, 0);
    ops_argument(ops, field);
}

void ops_set(operations *ops, hash_id hash, str field, str content)
{
    ops_join(ops, OP_SET, hash, field);
    ops_argument(ops, content);
}

void ops_delete(operations *ops, hash_id hash, str field)
{
    ops_join(ops, OP_DELETE, hash, field);
}

void ops_set_or_delete(operations *ops, hash_id hash, str field, str content)
{
    if (content.size)
        ops_set(ops, hash, field, content);
    else
        ops_delete(ops, hash, field);
}

size_t ops_put(operations *ops, hash_id hash, str field, str content, put_condition when, str expected,
               str needed)
{
    const size_t index = ops_add(ops, OP_PUT, hash, (str[]){field, content, expected, needed}, PUT_ARGUMENTS);
    ops->list.items[index].when = when;
    return index;
}

void ops_clear(operations *ops)
{
    ops->list.count = ops->arguments.count = 0;
    arena_reset(&ops->memory);
}

void operations_free(operations *ops)
{
    g_free(ops->list.items);
    g_free(ops->arguments.items);
    arena_free(&ops->memory);
    *ops = (operations){0};
}

str ops_number(operations *ops, int64_t number)
{
    enum { ROOM = 24 };
    char *text = arena_alloc(&ops->memory, ROOM);
    return (str){text, (size_t)g_snprintf(text, ROOM, "%" G_GINT64_FORMAT, number)};
}

int64_t decimal_value(str text, int64_t absent)
{
    char digits[40] = "";
    if (!text.size)
        return absent;
    memcpy(digits, text.data, MIN(text.size, sizeof digits - 1));
    return g_ascii_strtoll(digits, NULL, 10);
}

ts_status store_run(store *s, operations *list, ts_error *err)
{
    return list->list.count ? s->backend->run(s, list, err) : TS_OK;
}

ts_status store_ask(store *s, operations *ops, operation_kind kind, hash_id hash, const str *field,
                    ts_error *err)
{
    ops_clear(ops);
    ops_add(ops, kind, hash, field, field != NULL);
    return store_run(s, ops, err);
}

ts_status store_clone(const store *parent, const observer *o, store **out, ts_error *err)
{
    return parent->backend->clone(parent, o, out, err);
}

void store_free(store *s)
{
    if (s)
        s->backend->free(s);
}

const char *store_address(const store *s)
{
    return s->address;
}

ts_status store_inspect(store *s, store_health *out, ts_error *err)
{
    return s->backend->inspect(s, false, out, err);
}

ts_status store_check_safe(store *s, ts_error *err)
{
    return s->backend->inspect(s, true, &(store_health){0}, err);
}

ts_status store_try_writing(store *s, ts_error *err)
{
    const hash_id scratch = hash_in(ROOT, "check");
    const str field = STR("field");
    g_auto(operations) ops = {0};
    ops_set(&ops, scratch, field, field);
    ops_delete(&ops, scratch, field);
    ops_add(&ops, OP_DROP, scratch, NULL, 0);
    TRY(s->backend->run_if(s, &(store_guard){scratch, field.data, STR(""), false}, &ops, &(bool){0}, err));
    TRY(s->backend->run_if(s, &(store_guard){scratch, field.data, STR(""), true}, &ops, &(bool){0}, err));
    ops_clear(&ops);
    const size_t arguments[] = {[OP_GET] = 2, [OP_HAS] = 1, [OP_TIME] = 0};
    for (operation_kind kind = OP_GET; kind <= OP_TIME; kind++)
        ops_add(&ops, kind, scratch, (str[]){field, field}, arguments[kind]);
    return store_run(s, &ops, err);
}

ts_status store_time(store *s, int64_t *now_us, ts_error *err)
{
    g_auto(operations) ops = {0};
    TRY(store_ask(s, &ops, OP_TIME, hash_in(ROOT, "store"), NULL, err));
    *now_us = ops_reply(&ops, 0)->number;
    return TS_OK;
}

uint64_t store_dials(const store *s)
{
    return s->dials;
}
