/* The root's hash "store" has the catalog, the clock and the notes. Its field "token" guards commits, and
 * "edition" names the catalog's text. A source's hash has the field "head", and its checkpoint's entries
 * under their keys with "e" before them. */
#include "sync/store/backend.h"

static const hash_id NOTES = {ROOT, "store", 0};

static hash_id source_hash(uint64_t number)
{
    return (hash_id){ROOT, "source", number};
}

static void remember(store_root *root, str name, str text)
{
    g_hash_table_insert(root->fields, g_strndup(name.data, name.size),
                        g_strndup(text.size ? text.data : "", text.size));
}

void root_free(store_root *root)
{
    catalog_free(root->catalog);
    g_clear_pointer(&root->fields, g_hash_table_unref);
    *root = (store_root){0};
}

/* On success `root` is replaced, and has no catalog. */
static ts_status load_fields(store *s, store_root *root, ts_error *err)
{
    g_auto(operations) ops = {0};
    ops_add(&ops, OP_GET_ALL, NOTES, NULL, 0);
    ops_add(&ops, OP_TIME, NOTES, NULL, 0);
    TRY(store_run(s, &ops, err));
    root_free(root);
    root->loaded_monotonic_us = g_get_monotonic_time();
    root->loaded_wall_us = ops_reply(&ops, 1)->number;
    root->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const operation *pairs = ops_reply(&ops, 0);
    for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
        remember(root, pairs->values[i], pairs->values[i + 1]);
    root->clock_us = decimal_value(str_of(root_note(root, "clock")), NO_CLOCK);
    return TS_OK;
}

ts_status root_load(store *s, store_root *root, ts_error *err)
{
    TRY(load_fields(s, root, err));
    const str text = str_of(root_note(root, "catalog"));
    return text.size ? catalog_parse(text, &root->catalog, err) : TS_OK;
}

ts_status root_refresh(store *s, store_root *root, bool *needs_loading, ts_error *err)
{
    g_auto(store_root) other = {0};
    TRY(load_fields(s, &other, err));
    *needs_loading = !g_str_equal(root_note(&other, "edition"), root_note(root, "edition"));
    if (*needs_loading)
        return TS_OK;
    other.catalog = g_steal_pointer(&root->catalog);
    root_free(root);
    *root = other;
    other = (store_root){0};
    return TS_OK;
}

ts_status root_require_catalog(const store *s, const store_root *root, ts_error *err)
{
    if (root->catalog)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "nothing has been synced under the name \"%s\" to Redis at %s",
                   s->name, s->address);
    error_hint(err, "run tagsync sync first, or check that this is the right Redis");
    return TS_ERR_REFUSED;
}

int64_t root_now_us(const store_root *root)
{
    return root->loaded_wall_us + g_get_monotonic_time() - root->loaded_monotonic_us;
}

const char *root_note(const store_root *root, const char *name)
{
    const char *text = root->fields ? g_hash_table_lookup(root->fields, name) : NULL;
    return text ? text : "";
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *root_notes_under(const store_root *root, const char *prefix)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter at;
    void *name = NULL, *text = NULL;
    if (!root->fields)
        return names;
    for (g_hash_table_iter_init(&at, root->fields); g_hash_table_iter_next(&at, &name, &text);)
        if (g_str_has_prefix(name, prefix) && *(const char *)text)
            g_ptr_array_add(names, g_strdup((const char *)name + strlen(prefix)));
    g_ptr_array_sort(names, by_text);
    return names;
}

ts_status store_put_note(store *s, const char *name, const char *text, ts_error *err)
{
    g_auto(operations) ops = {0};
    ops_put(&ops, NOTES, str_of(name), str_of(text), PUT_ALWAYS, STR(""), STR("catalog"));
    return store_run(s, &ops, err);
}

ts_status root_put_note(store *s, store_root *root, const char *name, const char *text, put_condition when,
                        ts_error *err)
{
    g_auto(operations) ops = {0};
    const str seen = str_of(root_note(root, name));
    if (when == PUT_IF_GREATER && decimal_value(str_of(text), 0) <= decimal_value(seen, INT64_MIN))
        return TS_OK;
    ops_put(&ops, NOTES, str_of(name), str_of(text), when, seen, STR("catalog"));
    TRY(store_run(s, &ops, err));
    remember(root, str_of(name), str_of(text));
    return TS_OK;
}

void root_add_note(operations *along, const char *name, const char *text)
{
    ops_set_or_delete(along, NOTES, str_of(name), str_of(text));
}

ts_status root_commit(store *s, store_root *root, operations *along, bool is_large, bool *committed,
                      ts_error *err)
{
    g_autofree char *text = catalog_format(root->catalog);
    g_autofree char *token = g_uuid_string_random();
    const char *const changes[][2] = {{"token", token},
                                      {"clock", ops_number(along, root->clock_us).data},
                                      {"catalog", text},
                                      {"edition", token}};
    const size_t count = g_str_equal(text, root_note(root, "catalog")) ? 2 : G_N_ELEMENTS(changes);
    for (size_t i = 0; i < count; i++)
        root_add_note(along, changes[i][0], changes[i][1]);

    const store_guard guard = {NOTES, "token", str_of(root_note(root, "token")), !is_large};
    TRY(s->backend->run_if(s, &guard, along, committed, err));
    if (!*committed) { /* perhaps only the reply was lost */
        g_auto(operations) ops = {0};
        TRY(store_ask(s, &ops, OP_GET, NOTES, &STR("token"), err));
        *committed = str_equal(ops_value(&ops, 0), str_of(token));
    }
    for (size_t i = 0; *committed && i < count; i++)
        remember(root, str_of(changes[i][0]), str_of(changes[i][1]));
    return TS_OK;
}

static void unpack_head(str packed, source_head *head)
{
    cursor from = cursor_of(packed);
    head->batch = cursor_varint(&from);
    head->confirmed = cursor_varint(&from);
    for (size_t i = 0; i < PARTITIONS; i++)
        head->marks[i] = cursor_varint(&from);
}

ts_status store_load_source(store *s, uint64_t source_number, source_head *head, checkpoint_visitor visit,
                            void *context, ts_error *err)
{
    g_auto(operations) ops = {0};
    TRY(store_ask(s, &ops, visit ? OP_GET_ALL : OP_GET, source_hash(source_number),
                  visit ? NULL : &STR("head"), err));
    const operation *pairs = ops_reply(&ops, 0);
    unpack_head(visit ? (str){0} : pairs->values[0], head);
    for (size_t i = 0; i + 1 < pairs->value_count; i += 2)
        if (str_equal(pairs->values[i], STR("head")))
            unpack_head(pairs->values[i + 1], head);
    for (size_t i = 0; visit && i + 1 < pairs->value_count; i += 2) {
        const str field = pairs->values[i];
        if (field.size && field.data[0] == 'e')
            TRY(visit(context, (str){field.data + 1, field.size - 1}, pairs->values[i + 1], err));
    }
    return TS_OK;
}

ts_status store_has_unconfirmed(store *s, const catalog *c, bool *found, ts_error *err)
{
    g_auto(operations) ops = {0};
    for (size_t i = 0; i < c->sources->len; i++)
        ops_get(&ops, source_hash(catalog_source(c, i)->number), STR("head"));
    TRY(store_run(s, &ops, err));
    *found = false;
    for (size_t i = 0; i < c->sources->len; i++) {
        source_head head;
        unpack_head(ops_value(&ops, i), &head);
        *found |= head.batch > head.confirmed;
    }
    return TS_OK;
}

void root_add_source(operations *along, uint64_t source_number, const source_head *head, str entries)
{
    g_auto(buffer) bytes = {0};
    for (cursor from = cursor_of(entries); cursor_left(&from); bytes.size = 0) {
        buffer_add_byte(&bytes, 'e');
        buffer_add_str(&bytes, cursor_sized(&from));
        ops_set_or_delete(along, source_hash(source_number), buffer_str(&bytes), cursor_sized(&from));
    }
    buffer_add_varint(&bytes, head->batch);
    buffer_add_varint(&bytes, head->confirmed);
    for (size_t i = 0; i < PARTITIONS; i++)
        buffer_add_varint(&bytes, head->marks[i]);
    ops_set(along, source_hash(source_number), STR("head"), buffer_str(&bytes));
}

void root_drop_source(operations *along, uint64_t source_number)
{
    ops_add(along, OP_DROP, source_hash(source_number), NULL, 0);
}

/* The root goes first: if this is cut short, what is left belongs to no source, and the next sync sweeps it
 * away. */
ts_status store_drop(store *s, const catalog *c, ts_error *err)
{
    enum { MOST_SOURCES_GUESSED = 1000 };
    static const char *const HASHES[] = {"users",      "due",  "pending", "parked",
                                         "unreadable", "owed", "recent",  "state"};
    g_auto(store_states) states = {0};
    g_auto(operations) ops = {0}, later = {0};
    TRY(states_load(s, &states, err));
    ops_add(&ops, OP_DROP, NOTES, NULL, 0);

    for (size_t i = 0; i < (c ? c->sources->len : states.total.revision); i++) {
        const uint64_t number = c ? catalog_source(c, i)->number : i + 1; /* any number may be a source's */
        root_drop_source(&ops, number);
        if (c || number <= MOST_SOURCES_GUESSED)
            keys_drop(&later, number);
    }
    TRY(store_run(s, &ops, err));

    for (unsigned p = 0; p < PARTITIONS; p++)
        for (size_t i = 0; i < G_N_ELEMENTS(HASHES); i++)
            ops_add(&later, OP_DROP, hash_in(p, HASHES[i]), NULL, 0);
    return store_run(s, &later, err);
}
