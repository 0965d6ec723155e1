/* The store in this process's memory, behind one lock. */
#include "mapping/base/lock.h"
#include "sync/store/backend.h"

typedef struct {
    pthread_mutex_t lock;
    GHashTable *hashes; /* by name; each maps GBytes to GBytes */
    uint64_t bytes, max_bytes;
} contents;

typedef struct {
    store base;
    contents *shared; /* counts its references */
} memory_store;

static GHashTable *find_hash(contents *c, hash_id id)
{
    g_autofree char *name = g_strdup_printf("%u %s %" G_GUINT64_FORMAT, id.partition, id.name, id.number);
    GHashTable *hash = g_hash_table_lookup(c->hashes, name);
    if (!hash) {
        hash = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                     (GDestroyNotify)g_bytes_unref);
        g_hash_table_insert(c->hashes, g_steal_pointer(&name), hash);
    }
    return hash;
}

static str copy_out(arena *memory, GBytes *bytes)
{
    return bytes ? arena_copy(memory, (str){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)})
                 : (str){0};
}

static str get(GHashTable *hash, str field, arena *memory)
{
    g_autoptr(GBytes) key = g_bytes_new_static(field.data, field.size);
    return copy_out(memory, g_hash_table_lookup(hash, key));
}

/* NULL content deletes. */
static void set(contents *c, GHashTable *hash, str field, const str *content)
{
    enum { ENTRY_BYTES = 160 };
    g_autoptr(GBytes) key = g_bytes_new(field.data, field.size);
    GBytes *old = g_hash_table_lookup(hash, key);
    c->bytes += (content ? ENTRY_BYTES + field.size + content->size : 0) -
                (old ? ENTRY_BYTES + field.size + g_bytes_get_size(old) : 0);
    if (content)
        g_hash_table_insert(hash, g_steal_pointer(&key), g_bytes_new(content->data, content->size));
    else
        g_hash_table_remove(hash, key);
}

static str put(contents *c, GHashTable *hash, put_condition when, const str *arguments, arena *memory)
{
    const str old = get(hash, arguments[PUT_FIELD], memory), *content = &arguments[PUT_VALUE];
    if ((!arguments[PUT_NEEDED].size || get(hash, arguments[PUT_NEEDED], memory).data) &&
        (when != PUT_IF_EQUAL || str_equal(old, arguments[PUT_EXPECTED])) &&
        (when != PUT_IF_GREATER || !old.size || decimal_value(old, 0) < decimal_value(*content, 0)))
        set(c, hash, arguments[PUT_FIELD], content->size ? content : NULL);
    return old;
}

static void list_fields(GHashTable *hash, operation *op, arena *memory)
{
    str *values = ARENA_NEW(memory, str, 2 * (size_t)g_hash_table_size(hash));
    GHashTableIter walk;
    g_hash_table_iter_init(&walk, hash);
    for (void *field = NULL, *content = NULL; g_hash_table_iter_next(&walk, &field, &content);) {
        values[op->value_count++] = copy_out(memory, field);
        if (op->kind == OP_GET_ALL)
            values[op->value_count++] = copy_out(memory, content);
    }
    op->values = values;
}

static void apply(contents *c, operation *op, operations *ops)
{
    GHashTable *hash = find_hash(c, op->hash);
    const str *arguments = op->count ? ops->arguments.items + op->first : NULL;
    str *values = ARENA_NEW(&ops->memory, str, op->count);
    op->values = values;
    op->value_count = 0;
    op->number = op->kind == OP_TIME ? g_get_real_time() : g_hash_table_size(hash);
    if (op->kind == OP_GET_ALL || op->kind == OP_FIELDS)
        list_fields(hash, op, &ops->memory);
    else if (op->kind == OP_DROP)
        g_hash_table_remove_all(hash);
    for (size_t i = 0; i < op->count; i++) {
        if (op->kind == OP_GET)
            values[op->value_count++] = get(hash, arguments[i], &ops->memory);
        else if (op->kind == OP_HAS)
            op->number = get(hash, arguments[i], &ops->memory).data != NULL;
        else if (op->kind == OP_DELETE)
            set(c, hash, arguments[i], NULL);
        else if (op->kind == OP_SET && i % 2)
            set(c, hash, arguments[i - 1], &arguments[i]);
        else if (op->kind == OP_PUT && i == 0)
            values[op->value_count++] = put(c, hash, op->when, arguments, &ops->memory);
    }
}

static ts_status run_if(store *s, const store_guard *guard, operations *ops, bool *committed, ts_error *err)
{
    contents *c = ((memory_store *)s)->shared;
    HOLD_LOCK(&c->lock);
    if (c->bytes > c->max_bytes) {
        g_autofree char *limit = g_format_size(c->max_bytes);
        error_describe(err, TS_ERR_REFUSED, "the input needs more than the %s of memory that --local may use",
                       limit);
        error_hint(err, "run tagsync sync and leave --local out; or raise --local-memory");
        return TS_ERR_REFUSED;
    }
    *committed = !guard || str_equal(get(find_hash(c, guard->hash), str_of(guard->field), &ops->memory),
                                     guard->expected);
    for (size_t i = 0; *committed && i < ops->list.count; i++)
        apply(c, &ops->list.items[i], ops);
    return TS_OK;
}

static ts_status run(store *s, operations *ops, ts_error *err)
{
    return run_if(s, NULL, ops, &(bool){false}, err);
}

static ts_status inspect(store *s G_GNUC_UNUSED, bool must_be_safe G_GNUC_UNUSED, store_health *out,
                         ts_error *err G_GNUC_UNUSED)
{
    *out = (store_health){0};
    return TS_OK;
}

static ts_status clone_store(const store *parent, const observer *o, store **out, ts_error *err G_GNUC_UNUSED)
{
    memory_store *m = g_memdup2(parent, sizeof *m);
    g_atomic_rc_box_acquire(m->shared);
    m->base.observer = o;
    *out = &m->base;
    return TS_OK;
}

static void clear_contents(void *c)
{
    g_hash_table_unref(((contents *)c)->hashes);
}

static void free_store(store *s)
{
    g_atomic_rc_box_release_full(((memory_store *)s)->shared, clear_contents);
    g_free(s);
}

store *store_open_memory(const char *name, uint64_t max_bytes, const observer *o)
{
    static const backend CALLS = {run, run_if, inspect, clone_store, free_store};
    memory_store *m = g_new(memory_store, 1);
    *m = (memory_store){{&CALLS, name, "memory", .observer = o}, g_atomic_rc_box_new(contents)};
    *m->shared =
        (contents){PTHREAD_MUTEX_INITIALIZER,
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
                   .max_bytes = max_bytes};
    return &m->base;
}
