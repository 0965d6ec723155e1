/* Turns what a step has changed into one guarded write: records, due lists, backlog and state. */
#include "mapping/model/alias.h"
#include "sync/store/due.h"

struct step_changes {
    unsigned partition;
    const str *users;
    size_t count;
    str state_read;
    bool has_erasures, has_parked, has_kept, adds_record, drops_record, erases;
    int64_t recent_steps;
    user_list filed, kept, put;

    due_edit due;
    operations reads, writes;
    const store *store;
    buffer bytes;
};

void store_step_free(store_step *step)
{
    struct step_changes *c = step->changes;
    if (!c)
        return;
    user_list_free(&c->filed);
    user_list_free(&c->kept);
    user_list_free(&c->put);

    due_edit_free(&c->due);
    operations_free(&c->reads);
    operations_free(&c->writes);
    buffer_free(&c->bytes);
    g_clear_pointer(&step->changes, g_free);
}

ts_status store_step_begin(store *s, store_step *step, unsigned partition, const str *users, size_t count,
                           ts_error *err)
{
    if (!step->changes)
        step->changes = g_new0(struct step_changes, 1);
    struct step_changes *c = step->changes;
    c->store = s;
    c->partition = partition;
    c->users = users;
    c->count = count;
    c->adds_record = c->drops_record = c->erases = false;
    c->filed.count = c->kept.count = c->put.count = 0;

    due_edit_clear(&c->due);
    ops_clear(&c->writes);

    ops_clear(&c->reads);
    const size_t state = state_request(&c->reads, partition);
    const size_t erased = ops_add(&c->reads, OP_COUNT, hash_in(partition, "erased"), NULL, 0);
    const size_t parked = ops_add(&c->reads, OP_COUNT, hash_in(partition, "parked"), NULL, 0);
    const size_t kept = ops_add(&c->reads, OP_COUNT, hash_in(partition, "unreadable"), NULL, 0);
    const size_t recent = ops_add(&c->reads, OP_COUNT, hash_in(partition, "recent"), NULL, 0);
    const size_t records = count ? ops_add(&c->reads, OP_GET, hash_in(partition, "users"), users, count) : 0;
    TRY(store_run(s, &c->reads, err));
    c->state_read = ops_value(&c->reads, state);
    c->recent_steps = ops_reply(&c->reads, recent)->number;
    c->has_parked = ops_reply(&c->reads, parked)->number > 0;
    c->has_kept = ops_reply(&c->reads, kept)->number > 0;
    c->has_erasures = ops_reply(&c->reads, erased)->number > 0;
    step->erased_links = NULL;
    step->state = state_unpack(c->state_read);
    step->records = ops_reply(&c->reads, records)->values;
    step->erased = ARENA_NEW(&c->reads.memory, erasure, count);
    for (size_t i = 0; i < count; i++)
        step->erased[i] = (erasure){.time_us = NOT_ERASED};
    return c->has_erasures ? erasures_find(s, users, count, step->erased, err) : TS_OK;
}

ts_status store_step_find_erased_links(store *s, store_step *step, const char *const *alias_kinds,
                                       ts_error *err)
{
    struct step_changes *c = step->changes;
    g_auto(user_list) aliases = {0};
    for (size_t i = 0; c->has_erasures && i < c->count; i++)
        if (name_is_alias(alias_kinds, c->users[i]))
            user_list_borrow(&aliases, c->users[i]);
    erasure *found = ARENA_NEW(&c->reads.memory, erasure, aliases.count);
    TRY(erasures_find_links(s, aliases.items, aliases.count, found, &c->reads.memory, err));
    step->erased_links = ARENA_NEW(&c->reads.memory, erasure, c->count);
    for (size_t i = 0; i < c->count; i++)
        step->erased_links[i] = aliases.count && name_is_alias(alias_kinds, c->users[i])
                                    ? *found++
                                    : (erasure){.time_us = NOT_ERASED};
    return TS_OK;
}

void store_step_owe(store_step *step, str mail)
{
    struct step_changes *c = step->changes;
    c->bytes.size = 0;
    for (cursor from = cursor_of(mail); cursor_left(&from);) {
        const str recipient = cursor_sized(&from);
        cursor letter = cursor_of(cursor_sized(&from));
        buffer_add_sized(&c->bytes, cursor_sized(&letter));
        buffer_add_sized(&c->bytes, recipient);
    }
    if (mail.size)
        ops_set(&c->writes, hash_in(c->partition, "owed"), ops_number(&c->writes, step->state.version),
                buffer_str(&c->bytes));
}

void store_step_put(store_step *step, size_t index, str packed)
{
    struct step_changes *c = step->changes;
    const str before = step->records[index];
    const record_header old = record_header_of(before), new = record_header_of(packed);
    ops_set_or_delete(&c->writes, hash_in(c->partition, "users"), c->users[index], packed);
    c->adds_record |= packed.size > 0;
    c->drops_record |= !packed.size;
    *VECTOR_PUSH(&c->put) = c->users[index];
    step->state.users += (uint64_t)((packed.size > 0) - (before.size > 0));
    step->state.documents += (uint64_t)((new.digest != 0) - (old.digest != 0));
    step->state.bytes += packed.size - before.size;
    due_move(&c->due, c->users[index], old.due_us, new.due_us);
}

void store_step_add_to_backlog(store_step *step, size_t index)
{
    *VECTOR_PUSH(&step->changes->filed) = step->changes->users[index];
}

void store_step_set_kept(store_step *step, size_t index)
{
    *VECTOR_PUSH(&step->changes->kept) = step->changes->users[index];
}

static void put_erasure(struct step_changes *c, erasure_id id, erasure erased)
{
    c->erases = true;
    ops_set(&c->writes, hash_in(c->partition, "erased"), str_of(id.text), erasure_format(&c->writes, erased));
}

void store_step_put_erasure(store_step *step, size_t index, erasure erased)
{
    put_erasure(step->changes, erasure_id_of(step->changes->store, step->changes->users[index]), erased);
}

void store_step_put_erased_links(store_step *step, size_t index, erasure erased)
{
    put_erasure(step->changes, erasure_id_of_links(step->changes->store, step->changes->users[index]),
                erased);
}

static void write_sets(struct step_changes *c, int64_t version)
{
    c->bytes.size = 0;
    for (size_t i = 0; i < c->filed.count; i++)
        buffer_add_sized(&c->bytes, c->filed.items[i]);
    if (c->filed.count)
        ops_set(&c->writes, hash_in(c->partition, "pending"), ops_number(&c->writes, version),
                buffer_str(&c->bytes));
    if (c->filed.count && c->has_parked)
        ops_add(&c->writes, OP_DELETE, hash_in(c->partition, "parked"), c->filed.items, c->filed.count);
    if (c->count && c->has_kept)
        ops_add(&c->writes, OP_DELETE, hash_in(c->partition, "unreadable"), c->users, c->count);
    for (size_t i = 0; i < c->kept.count; i++)
        ops_set(&c->writes, hash_in(c->partition, "unreadable"), c->kept.items[i], STR(""));
}

/* So that a server need not read a whole partition again for a few users. */
static void write_recent(struct step_changes *c, int64_t version)
{
    enum { MOST_STEPS = 16, FEW_USERS = 4, MOST_USERS = 1024, SHARE = 8 };
    const partition_state before = state_unpack(c->state_read);
    const hash_id recent = hash_in(c->partition, "recent");
    const bool is_told = !c->erases && !c->drops_record && before.users &&
                         c->put.count <= CLAMP(before.users / SHARE, FEW_USERS, MOST_USERS);
    if (c->recent_steps >= (is_told ? MOST_STEPS : 1))
        ops_add(&c->writes, OP_DROP, recent, NULL, 0);
    if (!is_told)
        return;
    c->bytes.size = 0;
    buffer_add_varint(&c->bytes, (uint64_t)version);
    for (size_t i = 0; i < c->put.count; i++)
        buffer_add_sized(&c->bytes, c->put.items[i]);
    ops_set(&c->writes, recent, ops_number(&c->writes, before.version), buffer_str(&c->bytes));
}

ts_status store_next_step(store *s, unsigned partition, int64_t *version, user_list *users, ts_error *err)
{
    g_auto(operations) ops = {0};
    ops_get(&ops, hash_in(partition, "recent"), ops_number(&ops, *version));
    TRY(store_run(s, &ops, err));
    if (!ops_value(&ops, 0).size)
        return TS_OK;
    cursor from = cursor_of(ops_value(&ops, 0));
    *version = (int64_t)cursor_varint(&from);
    while (cursor_left(&from))
        user_list_add(users, cursor_sized(&from));
    return TS_OK;
}

ts_status store_step_commit(store *s, store_step *step, const catalog *c, const uint64_t *marks,
                            bool ends_due, bool *committed, ts_error *err)
{
    struct step_changes *made = step->changes;
    const hash_id state = hash_in(made->partition, "state");
    write_sets(made, step->state.version);
    write_recent(made, step->state.version);

    TRY(due_write(&made->due, s, made->partition, ends_due, step->state.clock_us, &made->writes,
                  &step->state.next_due_us, err));
    made->bytes.size = 0;
    state_pack(&made->bytes, &step->state, c, marks);
    ops_set(&made->writes, state, STR("state"), buffer_str(&made->bytes));

    const bool frees_memory =
        made->erases || !made->adds_record || step->state.bytes < state_unpack(made->state_read).bytes;
    return s->backend->run_if(s, &(store_guard){state, "state", made->state_read, frees_memory},
                              &made->writes, committed, err);
}
