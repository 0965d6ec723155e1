/* One entry's bounded lists, and its stored form: a version, the kind, the flags, the name, the numbers in
 * the order of NUMBERS, the four lists, and the columns as JSON if there are any. Every number is a varint.
 */
#include "sync/source/ledger.h"

#include <sys/stat.h>

enum { ENTRY_VERSION = 2 };

#define AT(member) offsetof(ledger_entry, member)

static const size_t NUMBERS[] = {
    AT(stamp.inode), AT(stamp.size), AT(stamp.modified_ns), AT(stamp.changed_ns), AT(head), AT(prefix.size),
    AT(prefix.hash), AT(prefix.anchor), AT(lines), AT(tail_size), AT(tail_hash), AT(rows.kept),
    AT(rows.filtered), AT(rows.userless), AT(rows.rejected), AT(tail_rows.kept), AT(tail_rows.filtered),
    AT(tail_rows.userless), AT(tail_rows.rejected), AT(input.id), AT(last_batch), AT(original),
    /* Version 1 had eight others in place of the rest. */
    AT(read_us), AT(withdrawn_batch), AT(input.order_us), AT(input.span.first_us), AT(input.span.last_us),
    AT(input.rows), AT(input.new_rows), AT(input.replaced_rows), AT(input.separate_rows), AT(input.family),
    AT(input.replaced_by), AT(input.predecessor), AT(input.rows_again), AT(input.again_from_us),
    AT(input.withdrawn_from_us), AT(origin), AT(unread_line), AT(values_hash)};
enum { NUMBERS_IN_BOTH = 22, NUMBERS_ONLY_IN_1 = 8 };

static const size_t FLAGS[] = {AT(is_doubted),
                               AT(is_unresumable),
                               AT(is_waiting),
                               AT(is_replaced),
                               AT(is_unverified),
                               AT(is_lost),
                               AT(gave_stand_ins),
                               AT(input.is_precise),
                               AT(input.is_request),
                               AT(input.is_unmeasured),
                               AT(input.replaces),
                               AT(input.is_withdrawn),
                               AT(input.is_withdrawal_owed),
                               AT(input.is_of_format_1),
                               AT(has_unread_tail),
                               AT(has_header),
                               AT(gave_doubts),
                               AT(is_mended),
                               AT(is_reset),
                               AT(was_no_news)};

static void clear_tail(void *item)
{
    g_free(((given_tail *)item)->user);
}

static GArray *appended(GArray **list, const void *item, unsigned size)
{
    if (!*list)
        *list = g_array_new(false, false, size);
    return g_array_append_vals(*list, item, 1);
}

void entry_add_tail(ledger_entry *e, uint64_t input_id, str user)
{
    const given_tail tail = {input_id, g_strndup(user.data, user.size)};
    g_array_set_clear_func(appended(&e->tails, &tail, sizeof tail), clear_tail);
    if (e->tails->len > KEPT_TAILS)
        g_array_remove_index(e->tails, 0);
}

/* The oldest two are joined at the earlier place, so that reading them again can never undo a correction. */
void entry_add_stretch(ledger_entry *e, stretch added)
{
    if (appended(&e->stretches, &added, sizeof added)->len <= KEPT_STRETCHES)
        return;
    stretch *all = &g_array_index(e->stretches, stretch, 0);
    all[1].order_us = all[0].order_us;
    g_array_remove_index(e->stretches, 0);
}

void entry_add_former_id(ledger_entry *e, uint64_t id)
{
    if (appended(&e->former_ids, &id, sizeof id)->len > KEPT_FORMER_IDS)
        g_array_remove_index(e->former_ids, 0);
}

void entry_add_run(ledger_entry *e, command_run run)
{
    if (appended(&e->runs, &run, sizeof run)->len > KEPT_RUNS)
        g_array_remove_index(e->runs, 0);
}

void entry_free(void *entry)
{
    ledger_entry *e = entry;
    g_clear_pointer(&e->stretches, g_array_unref);
    g_clear_pointer(&e->tails, g_array_unref);
    g_clear_pointer(&e->runs, g_array_unref);
    g_clear_pointer(&e->former_ids, g_array_unref);
    json_decref(e->columns);
    g_free(e->name);
    g_free(e);
}

bool entry_is_on_disk(const ledger_entry *e, const config *c)
{
    if (!entry_is_file(e) || e->is_replaced || entry_is_withdrawn(e))
        return false;
    g_autofree char *path = config_path(c, e->name);
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const file_stamp now = file_stamp_of(&status);
    return (now.inode == e->stamp.inode && now.size > e->stamp.size) ||
           (now.size == e->stamp.size && now.modified_ns == e->stamp.modified_ns);
}

GHashTable *entry_index_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

static void index_under(GHashTable *index, uint64_t clue, ledger_entry *e)
{
    GPtrArray *entries = g_hash_table_lookup(index, &clue);
    if (!entries) {
        entries = g_ptr_array_new();
        g_hash_table_insert(index, g_memdup2(&clue, sizeof clue), entries);
    }
    g_ptr_array_add(entries, e);
}

void entry_index_add(GHashTable *index, ledger_entry *e)
{
    if (e->head)
        index_under(index, e->head, e);
    if (e->values_hash)
        index_under(index, e->values_hash, e);
    if (e->stamp.inode)
        index_under(index, e->stamp.inode, e);
}

GPtrArray *entry_index_find(GHashTable *index, uint64_t head, uint64_t inode)
{
    GPtrArray *found = g_ptr_array_new();
    GPtrArray *by_head = g_hash_table_lookup(index, &head), *by_inode = g_hash_table_lookup(index, &inode);
    if (by_head)
        g_ptr_array_extend(found, by_head, NULL, NULL);
    if (by_inode)
        g_ptr_array_extend(found, by_inode, NULL, NULL);
    return found;
}

/* For lists whose items are nothing but numbers. */
static void encode_list(buffer *out, GArray *list)
{
    buffer_add_varint(out, list_length(list));
    const size_t numbers = list ? list->len * (g_array_get_element_size(list) / sizeof(uint64_t)) : 0;
    for (size_t i = 0; i < numbers; i++)
        buffer_add_varint(out, g_array_index(list, uint64_t, i));
}

static void decode_list(cursor *from, GArray **list, unsigned item_size, size_t unused)
{
    for (uint64_t left = cursor_varint(from); left && !from->failed; left--) {
        uint64_t item[sizeof(stretch) / sizeof(uint64_t)];
        for (size_t i = 0; i < item_size / sizeof *item; i++)
            item[i] = cursor_varint(from);
        for (size_t i = 0; i < unused; i++)
            cursor_varint(from);
        appended(list, item, item_size);
    }
}

void entry_encode(buffer *out, const ledger_entry *e)
{
    const char *members = (const char *)e;
    uint64_t flags = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(FLAGS); i++)
        flags |= (uint64_t)G_STRUCT_MEMBER(const bool, members, FLAGS[i]) << i;
    buffer_add_varint(out, ENTRY_VERSION);
    buffer_add_varint(out, e->kind);
    buffer_add_varint(out, flags);
    buffer_add_sized(out, str_of(e->name));
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS); i++)
        buffer_add_varint(out, G_STRUCT_MEMBER(const uint64_t, members, NUMBERS[i]));
    encode_list(out, e->stretches);
    encode_list(out, e->runs);
    encode_list(out, e->former_ids);
    buffer_add_varint(out, list_length(e->tails));
    for (size_t i = 0; i < list_length(e->tails); i++) {
        const given_tail *tail = &g_array_index(e->tails, given_tail, i);
        buffer_add_varint(out, tail->input_id);
        buffer_add_sized(out, str_of(tail->user));
    }
    g_autofree char *columns = e->columns && !e->is_replaced ? json_dumps(e->columns, JSON_COMPACT) : NULL;
    if (columns)
        buffer_add_sized(out, str_of(columns));
}

/* Format 1 counted its inputs as they stand, so they are not judged again. It gave all streams the id 0, or
 * with `id` one each that it did not keep. A stretch's input id becomes its order, as in the stored rows. */
static void upgrade(ledger_entry *e)
{
    e->is_unverified = false;
    e->is_lost |= e->kind == ENTRY_FILE && e->rows.rejected; /* it rejected whole events for one cell */
    e->input = (known_input){.id = e->kind == ENTRY_FILE ? e->input.id : 0,
                             .order_us = (int64_t)(e->stamp.modified_ns / 1000),
                             .span = NO_SPAN,
                             .rows = e->rows.kept + e->tail_rows.kept,
                             .is_of_format_1 = true,
                             .is_unmeasured = e->kind != ENTRY_COPY};
}

bool entry_decode(str bytes, ledger_entry *e)
{
    cursor from = cursor_of(bytes);
    const uint64_t version = cursor_varint(&from), kind = cursor_varint(&from), flags = cursor_varint(&from);
    if (version < 1 || version > ENTRY_VERSION || kind > ENTRY_FAILED)
        return false;
    e->kind = (entry_kind)kind;
    for (size_t i = 0; i < G_N_ELEMENTS(FLAGS); i++)
        G_STRUCT_MEMBER(bool, e, FLAGS[i]) = flags >> i & 1;
    const str name = cursor_sized(&from);
    e->name = g_strndup(name.data, name.size);
    for (size_t i = 0; i < (version == 1 ? NUMBERS_IN_BOTH : G_N_ELEMENTS(NUMBERS)); i++)
        G_STRUCT_MEMBER(uint64_t, e, NUMBERS[i]) = cursor_varint(&from);
    for (size_t i = 0; version == 1 && i < NUMBERS_ONLY_IN_1; i++)
        cursor_varint(&from);
    if (version == 1)
        upgrade(e);
    decode_list(&from, &e->stretches, sizeof(stretch), version == 1);
    decode_list(&from, &e->runs, sizeof(command_run), 0);
    if (version > 1)
        decode_list(&from, &e->former_ids, sizeof(uint64_t), 0);
    for (uint64_t left = cursor_varint(&from); left && !from.failed; left--) {
        const uint64_t input_id = cursor_varint(&from);
        entry_add_tail(e, input_id, cursor_sized(&from));
    }
    if (cursor_left(&from)) {
        const str columns = cursor_sized(&from);
        e->columns = json_loadb(columns.data, columns.size, 0, NULL);
        from.failed |= !json_is_object(e->columns);
    }
    return !from.failed && !cursor_left(&from) && list_length(e->stretches) <= KEPT_STRETCHES;
}
