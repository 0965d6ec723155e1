/* The store in this process's memory, behind one lock. */
#include "mapping/base/hash.h"
#include "mapping/base/lock.h"
#include "sync/store/backend.h"

/* One allocation, with the bytes of both after it. */
typedef struct {
    str field, content;
} stored_pair;

typedef struct {
    pthread_mutex_t lock;
    GHashTable *hashes; /* by name; each is a set of stored_pair */
    uint64_t bytes, max_bytes;
} contents;

typedef struct {
    store base;
    contents *shared; /* counts its references */
} memory_store;

static guint hash_field(gconstpointer pair)
{
    return (guint)hash_str(((const stored_pair *)pair)->field);
}

static gboolean have_same_field(gconstpointer a, gconstpointer b)
{
    return str_equal(((const stored_pair *)a)->field, ((const stored_pair *)b)->field);
}

static GHashTable *find_hash(contents *c, hash_id id)
{
    g_autofree char *name = g_strdup_printf("%u %s %" G_GUINT64_FORMAT, id.partition, id.name, id.number);
    GHashTable *hash = g_hash_table_lookup(c->hashes, name);
    if (!hash) {
        hash = g_hash_table_new_full(hash_field, have_same_field, g_free, NULL);
        g_hash_table_insert(c->hashes, g_steal_pointer(&name), hash);
    }
    return hash;
}

static uint64_t size_of(const stored_pair *pair)
{
    enum { OVERHEAD_BYTES = 32 };
    return pair ? OVERHEAD_BYTES + sizeof *pair + pair->field.size + pair->content.size : 0;
}

static str get(GHashTable *hash, str field, arena *memory)
{
    const stored_pair *pair = g_hash_table_lookup(hash, &(stored_pair){.field = field});
    return pair ? arena_copy(memory, pair->content) : (str){0};
}

/* NULL content deletes. */
static void set(contents *c, GHashTable *hash, str field, const str *content)
{
    const stored_pair *old = g_hash_table_lookup(hash, &(stored_pair){.field = field});
    c->bytes -= size_of(old);
    if (old)
        g_hash_table_remove(hash, old);
    if (!content)
        return;
    stored_pair *pair = g_malloc(sizeof *pair + field.size + content->size);
    char *bytes = (char *)(pair + 1);
    *pair = (stored_pair){{bytes, field.size}, {bytes + field.size, content->size}};
    if (field.size)
        memcpy(bytes, field.data, field.size);
    if (content->size)
        memcpy(bytes + field.size, content->data, content->size);
    c->bytes += size_of(pair);
    g_hash_table_add(hash, pair);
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
    for (void *pair = NULL; g_hash_table_iter_next(&walk, &pair, NULL);) {
        values[op->value_count++] = arena_copy(memory, ((stored_pair *)pair)->field);
        if (op->kind == OP_GET_ALL)
            values[op->value_count++] = arena_copy(memory, ((stored_pair *)pair)->content);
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
