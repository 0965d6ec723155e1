/* The state of a partition. */
#include "sync/store/backend.h"

partition_state state_unpack(str packed)
{
    partition_state state = {.clock_us = INT64_MIN, .next_due_us = NEVER_US};
    if (!packed.size)
        return state;
    cursor from = cursor_of(packed);
    state.version = (int64_t)cursor_varint(&from);
    state.revision = cursor_varint(&from);
    state.swept = cursor_varint(&from);
    state.clock_us = unzigzag(cursor_varint(&from));
    state.next_due_us = unzigzag(cursor_varint(&from));
    state.users = cursor_varint(&from);
    state.documents = cursor_varint(&from);
    state.bytes = cursor_varint(&from);
    state.marks = cursor_bytes(&from, cursor_left(&from));
    return state;
}

void state_pack(buffer *out, const partition_state *state, const catalog *c, const uint64_t *marks)
{
    const uint64_t numbers[] = {
        (uint64_t)state->version,   state->revision, state->swept,     zigzag(state->clock_us),
        zigzag(state->next_due_us), state->users,    state->documents, state->bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        buffer_add_varint(out, numbers[i]);
    for (size_t i = 0; i < c->sources->len; i++) {
        buffer_add_varint(out, catalog_source(c, i)->number);
        buffer_add_varint(out, marks[i]);
    }
}

uint64_t state_mark(const partition_state *state, uint64_t source_number)
{
    for (cursor from = cursor_of(state->marks); cursor_left(&from);) {
        const uint64_t number = cursor_varint(&from), mark = cursor_varint(&from);
        if (number == source_number)
            return mark;
    }
    return 0;
}

size_t state_request(operations *ops, unsigned partition)
{
    return ops_get(ops, hash_in(partition, "state"), STR("state"));
}

ts_status state_load(store *s, unsigned partition, partition_state *state, ts_error *err)
{
    g_auto(operations) ops = {0};
    state_request(&ops, partition);
    TRY(store_run(s, &ops, err));
    *state = state_unpack(ops_value(&ops, 0));
    state->marks = (str){0};
    return TS_OK;
}

ts_status states_load(store *s, store_states *states, ts_error *err)
{
    ops_clear(&states->reads);
    for (unsigned p = 0; p < PARTITIONS; p++)
        state_request(&states->reads, p);
    TRY(store_run(s, &states->reads, err));

    partition_state total = {.swept = UINT64_MAX, .next_due_us = NEVER_US};
    for (unsigned p = 0; p < PARTITIONS; p++) {
        const partition_state *state = &states->of[p];
        states->of[p] = state_unpack(ops_value(&states->reads, p));
        total.version = (int64_t)((uint64_t)total.version + (uint64_t)state->version);
        states->latest_version = MAX(p ? states->latest_version : 0, state->version);
        total.revision = MAX(total.revision, state->revision);
        total.swept = state->users ? MIN(total.swept, state->swept) : total.swept;
        total.next_due_us = MIN(total.next_due_us, state->next_due_us);
        total.users += state->users;
        total.documents += state->documents;
        total.bytes += state->bytes;
    }
    states->total = total;
    return TS_OK;
}

void states_free(store_states *states)
{
    operations_free(&states->reads);
}

bool states_owe_work(const store_states *states, const store_root *root)
{
    return states->total.swept < root->catalog->sweep || states->total.next_due_us <= root->clock_us;
}

size_t state_page_size(const partition_state *state)
{
    enum { PAGE_BYTES = 4 << 20, PAGE_MAX_USERS = 4096 };
    const uint64_t fitting = state->bytes ? PAGE_BYTES * state->users / state->bytes : PAGE_MAX_USERS;
    return (size_t)CLAMP(fitting, 1, PAGE_MAX_USERS);
}
