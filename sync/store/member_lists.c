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
    int64_t time_us, began_us;
    str recalled[PARTITIONS]; /* with NULL data where the store's share holds */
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
    const size_t time = ops_get(&ops, EDITIONS, field_of(list, "time"));
    const size_t now = ops_add(&ops, OP_TIME, EDITIONS, NULL, 0);
    TRY(store_run(s, &ops, err));
    list->current = g_strdup(arena_copy(&ops.memory, ops_value(&ops, current)).data);
    list->time_us = decimal_value(ops_value(&ops, time), 0);
    list->began_us = MAX(ops_reply(&ops, now)->number, list->time_us + 1);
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

int64_t member_list_time(const member_list *list)
{
    return list->time_us;
}

int64_t member_list_next_time(const member_list *list)
{
    return list->began_us;
}

void member_list_recall(member_list *list, unsigned partition, str members)
{
    list->recalled[partition] = arena_copy(&list->fields, members);
}

ts_status member_list_add(member_list *list, str user, str payload, ts_error *err)
{
    return spill_add(list->next, 0, user, payload, err);
}

/* With no slice, compares with nobody. */
static ts_status compare_partition(member_list *list, unsigned partition, spill_slice *slice,
                                   change_visitor visit, void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    ops_get(&ops, hash_in(partition, "marks"), field_of(list, list->current));
    TRY(store_run(list->store, &ops, err));
    g_auto(text_table) before = {0};
    const str members = list->recalled[partition].data ? list->recalled[partition] : ops_value(&ops, 0);
    for (cursor from = cursor_of(members); cursor_left(&from);)
        text_table_append(&before, cursor_sized(&from));

    g_autofree bool *stays = g_new0(bool, before.count + 1);
    for (size_t s = 0; slice && s < spill_slice_count(list->next, partition); s++) {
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

ts_status member_list_visit(member_list *list, change_visitor visit, void *context, ts_error *err)
{
    for (unsigned p = 0; p < PARTITIONS; p++)
        TRY(compare_partition(list, p, NULL, visit, context, err));
    return TS_OK;
}

static ts_status write_partition(member_list *list, unsigned partition, spill_slice *slice, buffer *packed,
                                 ts_error *err)
{
    const hash_id hash = hash_in(partition, "marks");
    for (size_t s = 0; s < spill_slice_count(list->next, partition); s++) {
        TRY(spill_load(list->next, partition, s, 1, slice, err));
        for (const spill_group *member = slice->groups; member < slice->groups + slice->count; member++)
            buffer_add_sized(packed, member->user);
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
    ops_put(&write, hash, field_of(list, list->edition), buffer_str(packed), PUT_ALWAYS, STR(""), STR(""));
    return store_run(list->store, &write, err);
}

/* It has the ids of users who have been erased since. */
static ts_status drop_last_edition(member_list *list, ts_error *err)
{
    g_auto(operations) ops = {0};
    for (unsigned p = 0; p < PARTITIONS; p++)
        ops_delete(&ops, hash_in(p, "marks"), field_of(list, list->current));
    return store_run(list->store, &ops, err);
}

ts_status member_list_commit(member_list *list, void (*saw)(void *context, unsigned partition, str members),
                             void *context, ts_error *err)
{
    g_auto(spill_slice) slice = {0};
    for (unsigned p = 0; p < PARTITIONS; p++) {
        g_auto(buffer) packed = {0};
        TRY(write_partition(list, p, &slice, &packed, err));
        saw(context, p, buffer_str(&packed));
    }

    g_auto(operations) ops = {0};
    ops_set(&ops, EDITIONS, field_of(list, "current"), str_of(list->edition));
    ops_set(&ops, EDITIONS, field_of(list, "time"), ops_number(&ops, list->began_us));
    const store_guard guard = {EDITIONS, field_of(list, "next").data, str_of(list->edition), true};
    bool committed = false;
    TRY(list->store->backend->run_if(list->store, &guard, &ops, &committed, err));
    if (!committed)
        TRY(check_claim(list, "current", err));
    (void)drop_last_edition(list, &(ts_error){0}); /* else the next update does */
    return TS_OK;
}

ts_status member_lists_older_than(store *s, int64_t time_us, GPtrArray *names, ts_error *err)
{
    g_auto(operations) ops = {0};
    TRY(store_ask(s, &ops, OP_GET_ALL, EDITIONS, NULL, err));
    const operation *pairs = ops_reply(&ops, 0);
    g_autoptr(GHashTable) fields = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
        g_hash_table_insert(fields, (char *)arena_copy(&ops.memory, pairs->values[i]).data,
                            (str *)&pairs->values[i + 1]);
    for (size_t i = 0; i + 1 < pairs->value_count; i += 2) {
        g_autofree char *name = g_strndup(pairs->values[i].data, pairs->values[i].size);
        if (!g_str_has_suffix(name, " current"))
            continue;
        *strrchr(name, ' ') = '\0';
        g_autofree char *field = g_strconcat(name, " time", NULL);
        const str *made = g_hash_table_lookup(fields, field);
        if (!made || decimal_value(*made, 0) < time_us)
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    return TS_OK;
}
