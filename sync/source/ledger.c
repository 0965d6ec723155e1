/* Keeps a ledger's entries: loading, saving, doubt and pruning. */
#include "sync/source/ledger.h"

#include "mapping/base/take.h"

enum { KEPT_GONE_FILES = 20000, KEPT_STREAMS = 1000, KEY_BYTES = 24 };

ledger *checkpoint_new(uint64_t last_number)
{
    ledger *l = g_new(ledger, 1);
    *l = (ledger){.last_number = last_number,
                  .entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free),
                  .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                  .deleted = g_array_new(false, false, sizeof(uint64_t)),
                  .unread_files = g_hash_table_new(g_str_hash, g_str_equal),
                  .failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return l;
}

void checkpoint_free(ledger *l)
{
    if (!l)
        return;
    g_hash_table_unref(l->by_name);
    g_hash_table_unref(l->entries);
    g_hash_table_unref(l->failed);
    g_hash_table_unref(l->unread_files);
    json_decref(l->headers);
    g_array_unref(l->deleted);
    input_table_free(&l->inputs);
    g_free(l);
}

uint64_t checkpoint_take_number(ledger *l)
{
    return ++l->last_number;
}

ledger_entry *ledger_by_key(const ledger *l, uint64_t key)
{
    return g_hash_table_lookup(l->entries, &key);
}

ledger_entry *ledger_add(ledger *l, entry_kind kind)
{
    const uint64_t key = checkpoint_take_number(l);
    ledger_entry *e = g_new(ledger_entry, 1);
    *e = (ledger_entry){.key = key, .kind = kind, .input = {.id = key, .span = NO_SPAN}, .is_changed = true};
    g_hash_table_insert(l->entries, &e->key, e);
    return e;
}

static void unname(ledger *l, const ledger_entry *e)
{
    if (e->name && g_hash_table_lookup(l->by_name, e->name) == e)
        g_hash_table_remove(l->by_name, e->name);
}

void ledger_delete(ledger *l, ledger_entry *e)
{
    const uint64_t key = e->key;
    unname(l, e);
    if (e->kind == ENTRY_FAILED)
        g_hash_table_remove(l->unread_files, e->name);
    g_array_append_val(l->deleted, key);
    g_hash_table_remove(l->entries, &key);
}

ledger_entry *ledger_summary(ledger *l, entry_kind kind, const char *name, bool adds)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (e->kind == kind && g_str_equal(e->name, name))
            return e;
    e = adds ? ledger_add(l, kind) : NULL;
    if (e)
        e->name = g_strdup(name);
    return e;
}

ledger_entry *ledger_forgotten(ledger *l)
{
    ledger_entry *e = ledger_summary(l, ENTRY_FORGOTTEN, "older files", true);
    e->input.id = 0;
    e->input.order_us = INT64_MIN;
    return e;
}

void ledger_place(ledger *l, ledger_entry *e, const char *name, file_stamp stamp)
{
    unname(l, e);
    ledger_entry *former = g_hash_table_lookup(l->by_name, name);
    entry_move_columns(e, former);
    if (former)
        former->is_replaced = former->is_changed = true;
    char *copy = g_strdup(name);
    g_free(e->name);
    e->name = copy;
    e->stamp = stamp;
    e->is_replaced = false;
    e->is_changed = e->is_claimed = e->is_found = true;
    g_hash_table_replace(l->by_name, e->name, e);
}

void ledger_note_reading(ledger_entry *e)
{
    e->is_changed = e->is_unstamped = e->was_just_read = true;
    e->read_us = (uint64_t)g_get_real_time();
}

ts_status checkpoint_load(ledger *l, str key, str entry, ts_error *err)
{
    int64_t number = 0;
    ledger_entry *e = g_new0(ledger_entry, 1);
    if (!take_digits(&key, 18, &number) || key.size || ledger_by_key(l, (uint64_t)number) ||
        !entry_decode(entry, e)) {
        entry_free(e);
        return error_set(err, TS_ERR_REFUSED, "the stored list of files is damaged, or from a newer tagsync");
    }
    e->key = (uint64_t)number;
    g_hash_table_insert(l->entries, &e->key, e);
    if (entry_is_file(e) && !e->is_replaced)
        g_hash_table_replace(l->by_name, e->name, e);
    if (e->kind == ENTRY_FAILED)
        g_hash_table_replace(l->unread_files, e->name, e);
    l->last_number = MAX(l->last_number, MAX(e->key, e->input.id));
    return TS_OK;
}

bool checkpoint_has_changes(const ledger *l)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (e->is_changed || e->input.is_changed || e->input.is_withdrawal_owed)
            return true;
    return l->deleted->len > 0;
}

bool ledger_has_had_rows(const ledger *l)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (entry_gave_rows(e))
            return true;
    return false;
}

static str key_text(char text[KEY_BYTES], uint64_t key)
{
    return (str){text, (size_t)g_snprintf(text, KEY_BYTES, "%" G_GUINT64_FORMAT, key)};
}

void checkpoint_save(ledger *l, uint64_t batch_number, void (*put)(void *context, str key, str entry),
                     void *context)
{
    char key[KEY_BYTES];
    g_auto(buffer) encoded = {0};
    for (unsigned i = 0; i < l->deleted->len; i++)
        put(context, key_text(key, g_array_index(l->deleted, uint64_t, i)), STR(""));
    g_array_set_size(l->deleted, 0);
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        if (!e->is_changed && !e->input.is_changed)
            continue;
        if (e->input.is_withdrawal_sent)
            e->withdrawn_batch = batch_number;
        if (e->is_unstamped)
            e->last_batch = batch_number;
        for (size_t i = 0; i < list_length(e->runs); i++)
            if (!g_array_index(e->runs, command_run, i).batch)
                g_array_index(e->runs, command_run, i).batch = batch_number;
        e->is_changed = e->is_unstamped = e->input.is_changed = e->input.is_withdrawal_sent = false;
        encoded.size = 0;
        entry_encode(&encoded, e);
        put(context, key_text(key, e->key), buffer_str(&encoded));
    }
    l->was_saved = true;
}

void checkpoint_doubt(ledger *l, uint64_t from_batch)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        while (list_length(e->runs) &&
               g_array_index(e->runs, command_run, e->runs->len - 1).batch >= from_batch) {
            g_array_set_size(e->runs, e->runs->len - 1);
            e->is_changed = true;
        }
        if (e->kind != ENTRY_COPY && e->last_batch >= from_batch && !e->is_doubted)
            e->is_doubted = e->is_changed = true;
        if (e->input.is_withdrawn && e->withdrawn_batch >= from_batch)
            e->input.is_withdrawal_owed = e->is_changed = true;
    }
}

void checkpoint_forbid_resuming(ledger *l)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if (e->kind == ENTRY_FILE && !e->is_unresumable)
            e->is_unresumable = e->is_changed = true;
}

GArray *checkpoint_tail_users(const ledger *l, arena *names)
{
    GArray *users = g_array_new(FALSE, FALSE, sizeof(str));
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        for (size_t i = 0; i < list_length(e->tails); i++) {
            const str user = arena_copy(names, str_of(g_array_index(e->tails, given_tail, i).user));
            g_array_append_val(users, user);
        }
    }
    return users;
}

void checkpoint_forget_user(ledger *l, str user)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        for (size_t i = list_length(e->tails); i--;)
            if (str_equal(str_of(g_array_index(e->tails, given_tail, i).user), user)) {
                g_array_remove_index(e->tails, (unsigned)i);
                e->is_changed = true;
            }
}

static int newest_first(const void *a, const void *b)
{
    return COMPARE((*(ledger_entry *const *)b)->last_batch, (*(ledger_entry *const *)a)->last_batch);
}

static void forget(ledger_entry *forgotten, const ledger_entry *e)
{
    forgotten->rows.kept += e->rows.kept + e->tail_rows.kept;
    forgotten->input.rows += e->input.rows;
    forgotten->input.span = span_join(forgotten->input.span, input_span(&e->input));
    forgotten->input.is_unmeasured |= e->input.is_unmeasured;
    forgotten->last_batch = MAX(forgotten->last_batch, e->last_batch);
    forgotten->is_doubted |= e->is_doubted;
    forgotten->is_changed = true;
}

void ledger_prune(ledger *l, bool has_listed_all)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        const bool is_gone = entry_is_file(e) ? has_listed_all && !e->is_claimed
                                              : e->kind == ENTRY_STREAM || e->kind == ENTRY_RUN;
        const bool is_owed =
            e->input.is_withdrawal_owed || e->is_mended || e->is_reset || entry_has_unread_rows(e);
        if (is_gone && !is_owed && !e->input.in_batch)
            g_ptr_array_add(gone, e);
    }
    g_ptr_array_sort(gone, newest_first);

    ledger_entry *forgotten = NULL;
    for (unsigned i = 0, files = 0, streams = 0; i < gone->len; i++) {
        e = g_ptr_array_index(gone, i);
        if (entry_gave_rows(e) && (entry_is_file(e) ? files++ < KEPT_GONE_FILES : streams++ < KEPT_STREAMS))
            continue;
        if (entry_gave_rows(e))
            forget(forgotten = forgotten ? forgotten : ledger_forgotten(l), e);
        ledger_delete(l, e);
    }
}
