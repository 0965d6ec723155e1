/* A ledger's entries as inputs: for the merge, for `tagsync inputs`, and to be withdrawn. */
#include "sync/source/ledger.h"

/* Format 1 did not say which stream gave a row, so those entries have no id. */
static bool is_input(const ledger_entry *e)
{
    return e->kind != ENTRY_COPY && e->kind != ENTRY_COMMAND && e->kind != ENTRY_FAILED &&
           (e->input.id || e->kind == ENTRY_FORGOTTEN);
}

/* It gave a file a new id whenever it read that from the start, and with `id` for each stretch. */
static void add_former_ids(ledger *l, ledger_entry *e)
{
    if (e->kind != ENTRY_FILE || !e->input.is_withdrawn)
        return;
    if (e->key != e->input.id)
        input_table_add(&l->inputs, &e->input, e->key);
    for (size_t i = 0; i < list_length(e->stretches); i++) {
        const uint64_t id = g_array_index(e->stretches, stretch, i).order_us;
        if (id > e->key && id < e->input.id)
            input_table_add(&l->inputs, &e->input, id);
    }
}

input_table *checkpoint_inputs(ledger *l)
{
    ledger_entry *e = NULL, *forgotten = ledger_forgotten(l);
    input_table_free(&l->inputs);
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        e->input.name = e->name;
        e->input.is_stream = !entry_is_file(e);
        if (is_input(e)) {
            input_table_add(&l->inputs, &e->input, e->input.id);
            add_former_ids(l, e);
        } else if (e->input.is_unmeasured) {
            forgotten->input.is_unmeasured = forgotten->is_changed = e->is_changed = true;
            e->input.is_unmeasured = false;
        }
    }
    input_table_sort(&l->inputs);
    return &l->inputs;
}

void checkpoint_end_batch(ledger *l)
{
    ledger_entry *e = NULL;
    input_table_free(&l->inputs);
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        e->input.in_batch = BATCH_NONE;
        e->input.is_given = false;
    }
}

void checkpoint_add_tail(ledger *l, uint64_t input_id, str user)
{
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        if (e->kind == ENTRY_FILE && e->input.id == input_id) {
            entry_add_tail(e, input_id, user);
            e->is_changed = true;
        }
    }
}

static int oldest_first(const void *a, const void *b)
{
    return COMPARE((*(ledger_entry *const *)a)->key, (*(ledger_entry *const *)b)->key);
}

/* Those worth showing, oldest first, with a name for each. Several may have had one path: the latest gets it
 * as it is, and the others with their number. */
static GPtrArray *name_entries(const ledger *l, GPtrArray *names)
{
    GPtrArray *entries = g_ptr_array_new();
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        if ((row_total(e->rows) + row_total(e->tail_rows) || e->original) && !entry_is_withdrawn(e))
            g_ptr_array_add(entries, e);
    g_ptr_array_sort(entries, oldest_first);

    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_set_size(names, (int)entries->len);
    for (unsigned i = entries->len; i--;) {
        e = g_ptr_array_index(entries, i);
        g_autoptr(GDateTime) day =
            g_date_time_new_from_unix_utc(e->input.is_request ? e->input.order_us / SECOND_US : 0);
        g_autofree char *name = e->input.is_request && day ? g_date_time_format(day, "requests of %F")
                                                           : g_utf8_make_valid(e->name, -1);
        const bool is_taken = g_hash_table_contains(taken, name);
        names->pdata[i] =
            is_taken ? g_strdup_printf("%s#%" G_GUINT64_FORMAT, name, e->key) : g_steal_pointer(&name);
        g_hash_table_add(taken, names->pdata[i]);
    }
    return entries;
}

static const char *state_of(const ledger_entry *e, const config *c)
{
    if (!entry_is_file(e))
        return "not a file";
    if (e->is_replaced)
        return "overwritten";
    return entry_is_on_disk(e, c) ? "there" : "gone";
}

ts_status checkpoint_list(ledger *l, const config *c,
                          ts_status (*visit)(void *context, const listed_input *listed, ts_error *err),
                          void *context, ts_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) entries = name_entries(l, names);
    for (unsigned i = 0; i < entries->len; i++) {
        const ledger_entry *e = g_ptr_array_index(entries, i), *original = ledger_by_key(l, e->original);
        const known_input copy = {.span = original ? original->input.span : NO_SPAN,
                                  .rows = original ? original->input.rows : 0};
        const known_input *input = e->original ? &copy : &e->input;
        const listed_input listed = {g_ptr_array_index(names, i),
                                     input,
                                     (int64_t)e->read_us,
                                     input->rows - MIN(input->rows, input->new_rows),
                                     e->rows.rejected + e->tail_rows.rejected,
                                     state_of(e, c)};
        TRY(visit(context, &listed, err));
    }
    return TS_OK;
}

/* Another file that is there and has the same content, or NULL. */
static const ledger_entry *find_twin(const ledger *l, const ledger_entry *e, const config *c)
{
    ledger_entry *other = e->original ? ledger_by_key(l, e->original) : NULL;
    if (other)
        return other;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &other);)
        if (other->original == e->key && other->prefix.hash == e->tail_hash && entry_is_on_disk(other, c))
            return other;
    return NULL;
}

static ts_status find_named(const ledger *l, const config *c, const char *name, ledger_entry **out,
                            ts_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) entries = name_entries(l, names);
    g_autofree char *from_here = g_canonicalize_filename(name, NULL);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = config_path(c, g_ptr_array_index(names, i));
        *out = g_ptr_array_index(entries, i);
        if (g_str_equal(g_ptr_array_index(names, i), name) || g_str_equal(path, from_here))
            return TS_OK;
    }
    error_describe(err, TS_ERR_CONFIG, "the source has no input \"%s\"", name);
    error_hint(err, "tagsync inputs lists them");
    return TS_ERR_CONFIG;
}

ts_status checkpoint_withdraw(ledger *l, const config *c, const char *name, const observer *o, ts_error *err)
{
    ledger_entry *e = NULL;
    TRY(find_named(l, c, name, &e, err));
    const ledger_entry *twin = find_twin(l, e, c);
    if (twin) {
        observer_note(o, "%s has the same content, so its rows stay", twin->name);
        return TS_OK;
    }
    if (!e->input.id || e->kind == ENTRY_COPY) {
        error_describe(err, TS_ERR_REFUSED, "the store does not know which rows came from %s", name);
        error_hint(err, "withdraw the whole source with --source alone");
        return TS_ERR_REFUSED;
    }
    if (entry_is_on_disk(e, c))
        observer_note(o, "%s is still there: remove it, or the next sync reads it again", name);
    input_withdraw(&e->input, INT64_MIN);
    entry_end_unread_rows(e);
    e->is_reset = true;
    return TS_OK;
}
