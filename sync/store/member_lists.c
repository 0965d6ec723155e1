/* Each partition keeps its share of a list as one packed value, in the field "NAME EDITION" of its hash
 * "marks". An update writes a new edition beside the current one, and the root's hash "marks" then switches
 * to it. */
#include "sync/base/spill.h"
#include "sync/store/backend.h"

static const hash_id EDITIONS = {ROOT, "marks", 0};

struct member_list {
    store *store;
    char *name, *edition;
    char *current; /* the edition to compare with; "" if there is none */
    spill *next;
    int64_t began_us;
    arena fields;
};

static str field_of(member_list *list, const char *edition)
{
    g_autofree char *field = g_strdup_printf("%s %s", list->name, edition);
    return arena_copy(&list->fields, str_of(field));
}

ts_status member_list_begin(store *s, const char *name, member_list **out, ts_error *err)
{
    g_autoptr(member_list) list = g_new(member_list, 1);
    *list = (member_list){s, g_strdup(name), g_uuid_string_random(), .next = spill_new()};
    g_auto(operations) ops = {0};
    ops_set(&ops, EDITIONS, field_of(list, "next"), str_of(list->edition));
    const size_t current = ops_get(&ops, EDITIONS, field_of(list, "current"));
    const size_t now = ops_add(&ops, OP_TIME, EDITIONS, NULL, 0);
    TRY(store_run(s, &ops, err));
    list->current = g_strdup(arena_copy(&ops.memory, ops_value(&ops, current)).data);
    list->began_us = ops_reply(&ops, now)->number;
    *out = g_steal_pointer(&list);
    return TS_OK;
}

void member_list_free(member_list *list)
{
    if (!list)
        return;
    g_free(list->name);
    g_free(list->edition);
    g_free(list->current);
    spill_free(list->next);
    arena_free(&list->fields);
    g_free(list);
}

ts_status member_list_add(member_list *list, str user, str payload, ts_error *err)
{
    return spill_add(list->next, 0, user, payload, err);
}

static ts_status compare_partition(member_list *list, unsigned partition, spill_slice *slice,
                                   change_visitor visit, void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    ops_get(&ops, hash_in(partition, "marks"), field_of(list, list->current));
    TRY(store_run(list->store, &ops, err));
    g_auto(text_table) before = {0};
    for (cursor from = cursor_of(ops_value(&ops, 0)); cursor_left(&from);)
        text_table_append(&before, cursor_sized(&from));

    g_autofree bool *stays = g_new0(bool, before.count + 1);
    for (size_t s = 0; s < spill_slice_count(list->next, partition); s++) {
        TRY(spill_load(list->next, partition, s, 1, slice, err));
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
static ts_status check_claim(member_list *list, const char *which, ts_error *err)
{
    g_auto(operations) ops = {0};
    ops_get(&ops, EDITIONS, field_of(list, which));
    TRY(store_run(list->store, &ops, err));
    if (str_equal(ops_value(&ops, 0), str_of(list->edition)))
        return TS_OK;
    return error_set(err, TS_ERR_REFUSED, "another export of the changes \"%s\" began while this one ran",
                     list->name);
}

ts_status member_list_compare(member_list *list, change_visitor visit, void *context, ts_error *err)
{
    g_auto(spill_slice) slice = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        TRY(compare_partition(list, p, &slice, visit, context, err));
    return check_claim(list, "next", err);
}

/* Leaves out members erased since the export read them, whom `forget` has not found here. */
static ts_status pack_members(member_list *list, unsigned partition, const spill_slice *slice, buffer *packed,
                              ts_error *err)
{
    g_auto(operations) ops = {0};
    g_auto(text_table) recent = {0};
    TRY(store_ask(list->store, &ops, OP_GET_ALL, hash_in(partition, "erased"), NULL, err));
    const operation *pairs = ops_reply(&ops, 0);
    for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
        if (decimal_value(pairs->values[i + 1], 0) >= list->began_us)
            text_table_append(&recent, pairs->values[i]);
    for (const spill_group *member = slice->groups; member < slice->groups + slice->count; member++)
        if (!recent.count ||
            text_table_find(&recent, str_of(erasure_id_of(list->store, member->user).text)) == TEXT_NONE)
            buffer_add_sized(packed, member->user);
    return TS_OK;
}

static ts_status write_partition(member_list *list, unsigned partition, spill_slice *slice, ts_error *err)
{
    const hash_id hash = hash_in(partition, "marks");
    g_auto(buffer) packed = {0};
    for (size_t s = 0; s < spill_slice_count(list->next, partition); s++) {
        TRY(spill_load(list->next, partition, s, 1, slice, err));
        TRY(pack_members(list, partition, slice, &packed, err));
    }
    g_auto(operations) read = {0}, write = {0};
    TRY(store_ask(list->store, &read, OP_FIELDS, hash, NULL, err));
    TRY(check_claim(list, "next", err));

    const str prefix = field_of(list, ""), spared = field_of(list, list->current);
    for (size_t i = 0; i < ops_reply(&read, 0)->value_count; i++) {
        const str field = ops_reply(&read, 0)->values[i];
        const char *space = memrchr(field.data, ' ', field.size);
        if (space && str_equal((str){field.data, (size_t)(space + 1 - field.data)}, prefix) &&
            !str_equal(field, spared))
            ops_delete(&write, hash, field);
    }
    ops_put(&write, hash, field_of(list, list->edition), buffer_str(&packed), PUT_ALWAYS, STR(""), STR(""));
    return store_run(list->store, &write, err);
}

ts_status member_list_commit(member_list *list, ts_error *err)
{
    g_auto(spill_slice) slice = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        TRY(write_partition(list, p, &slice, err));

    g_auto(operations) ops = {0};
    ops_set(&ops, EDITIONS, field_of(list, "current"), str_of(list->edition));
    const store_guard guard = {EDITIONS, field_of(list, "next").data, str_of(list->edition), true};
    bool committed = false;
    TRY(list->store->backend->run_if(list->store, &guard, &ops, &committed, err));
    return committed ? TS_OK : check_claim(list, "current", err);
}

ts_status member_lists_drop(store *s, unsigned partition, text_table *users, operations *writes,
                            ts_error *err)
{
    g_auto(operations) ops = {0};
    TRY(store_ask(s, &ops, OP_GET_ALL, hash_in(partition, "marks"), NULL, err));
    const operation *lists = ops_reply(&ops, 0);
    for (size_t i = 0; i + 1 < lists->value_count; i += 2) {
        g_auto(buffer) kept = {0};
        for (cursor from = cursor_of(lists->values[i + 1]); cursor_left(&from);) {
            const str user = cursor_sized(&from);
            if (text_table_find(users, user) == TEXT_NONE)
                buffer_add_sized(&kept, user);
        }
        if (kept.size != lists->values[i + 1].size)
            ops_set(writes, hash_in(partition, "marks"), lists->values[i], buffer_str(&kept));
    }
    return TS_OK;
}
