/* The store lists, for each key, every user who has had it: as a claim, with the place in order of their
 * row. The latest claim wins, and each other user gets a retraction in its name. Say order A is
 * guest's on Monday, and bob's on Tuesday. Whichever file comes first, guest ends with A {Monday} and a
 * retraction {Tuesday}; so if Tuesday is withdrawn, guest has it again.
 *
 * Claims are stored before their rows, since one too many only costs a retraction that finds nothing. They
 * name a user by a hash, so that `forget` has no id to find in them. */
#include "sync/ingest/keys.h"

#include "mapping/base/lock.h"
#include "mapping/base/take.h"
#include "mapping/timeline/row_inputs.h"

enum { BUCKET_BYTES = 2, BUCKET_BITS = 12 };

typedef struct {
    uint64_t key, input_id;
    int64_t order_us;
    uint32_t user_hash; /* its top byte is the user's partition */

    /* For one that has arrived. */
    batch_key place;
    str user;
} claim;

typedef VECTOR(claim) claim_list;

typedef struct {
    claim winner;
    uint32_t user_hash;
    str user; /* empty if it is only known by its hash */
} retraction;

typedef struct {
    batch *batch;
    const source_config *source;
    uint64_t source_number;
    const input_table *inputs;
    bool is_new;
    pthread_mutex_t lock; /* guards the rest */
    VECTOR(retraction) retractions;
    arena names;
} resolving;

static uint32_t hash_of(str user)
{
    return (uint32_t)(hash_str(user) >> 32);
}

static uint16_t bucket_of(uint64_t key)
{
    return GUINT16_TO_LE(key & ((1U << BUCKET_BITS) - 1));
}

static int by_key_then_order(const void *a, const void *b)
{
    const claim *x = a, *y = b;
    if (x->key != y->key)
        return bucket_of(x->key) != bucket_of(y->key) ? COMPARE(bucket_of(x->key), bucket_of(y->key))
                                                      : COMPARE(x->key, y->key);
    if (x->order_us != y->order_us || x->input_id != y->input_id)
        return x->order_us != y->order_us ? COMPARE(x->order_us, y->order_us)
                                          : COMPARE(x->input_id, y->input_id);
    return !x->user.size != !y->user.size ? COMPARE(x->user.size, y->user.size)
                                          : COMPARE(x->place.position, y->place.position);
}

static void add_arrived(const resolving *r, const spill_slice *slice, claim_list *claims)
{
    reading *const *readings = batch_readings(r->batch, &(size_t){0});
    for (const spill_group *key = slice->groups; key < slice->groups + slice->count; key++) {
        for (size_t i = 0; (uint8_t)key->user.data[0] == r->source->index && i < key->count; i++) {
            claim c = {fixed_at(key->user.data + 1, 8),
                       .user = str_after(key->payloads[i], sizeof(batch_key))};
            memcpy(&c.place, key->payloads[i].data, sizeof c.place);
            const reading *from = readings[c.place.reading];
            c.input_id = from->input_id;
            c.order_us = from->order_us;
            c.user_hash = hash_of(c.user);
            if (!from->is_discarded)
                *VECTOR_PUSH(claims) = c;
        }
    }
}

/* A stored claim whose input is withdrawn still names a user who may have the key, but comes before all
 * others. */
static void add_stored(const resolving *r, str content, claim_list *claims)
{
    for (cursor from = cursor_of(content); cursor_left(&from);) {
        claim c = {.key = cursor_fixed(&from, 8)};
        c.place.position = cursor_left(&from); /* the latest was packed first */
        c.user_hash = (uint32_t)cursor_fixed(&from, 4);
        c.input_id = cursor_varint(&from);
        c.order_us = (int64_t)cursor_varint(&from);
        const known_input *input = input_table_find(r->inputs, c.input_id);
        c.order_us = input->id && !input->is_withdrawn ? c.order_us : 0;
        *VECTOR_PUSH(claims) = c;
    }
}

static void pack_claim(const claim *c, buffer *packed)
{
    buffer_add_fixed(packed, c->key, 8);
    buffer_add_fixed(packed, c->user_hash, 4);
    buffer_add_varint(packed, c->input_id);
    buffer_add_varint(packed, c->place.is_tail ? 0 : (uint64_t)c->order_us); /* its key may be cut short */
}

/* The last claim of each of the latest inputs. Any of them is the winner once those after it are withdrawn.
 */
static size_t find_winners(const claim *claims, size_t count, const claim *winners[ROW_MAX_INPUTS])
{
    size_t found = 0;
    for (const claim *c = claims + count; c-- > claims && found < ROW_MAX_INPUTS;) {
        size_t same = 0;
        while (same < found && (winners[same]->input_id != c->input_id || winners[same]->place.is_tail))
            same++;
        if (same == found)
            winners[found++] = c;
    }
    return found;
}

/* Takes one key's claims in order. Packs the winners, and the last claim of each other user. */
static void settle_key(resolving *r, const claim *claims, size_t count, buffer *packed)
{
    const claim *winners[ROW_MAX_INPUTS];
    const size_t winner_count = find_winners(claims, count, winners);
    bool has_moved = false;
    for (size_t i = 1; i < count; i++)
        has_moved |= claims[i].user_hash != claims->user_hash;
    if (!has_moved) { /* the second stands in if the first is withdrawn */
        for (size_t i = 0; i < MIN(winner_count, 2); i++)
            pack_claim(winners[i], packed);
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t next = 0;
    for (const claim *c = claims + count; c-- > claims;) {
        const bool is_winner = next < winner_count && c == winners[next];
        const bool is_last = g_hash_table_add(seen, GUINT_TO_POINTER(c->user_hash));
        if (is_winner || is_last)
            pack_claim(c, packed);
        HOLD_LOCK(&r->lock);
        for (size_t i = 0; (is_winner || is_last || c->user.size) && i < next; i++)
            if (winners[i]->user_hash != c->user_hash && (c->user.size || winners[i]->user.size))
                *VECTOR_PUSH(&r->retractions) =
                    (retraction){*winners[i], c->user_hash, arena_copy(&r->names, c->user)};
        next += is_winner;
    }
}

static ts_status resolve_slice(resolving *r, worker *w, claim_list *claims, ts_error *err)
{
    g_auto(text_table) buckets = {0};
    g_auto(arena) memory = {0};
    g_auto(operations) reads = {0}, changes = {0};
    add_arrived(r, &w->slice, claims);
    for (size_t i = 0; !r->is_new && i < claims->count; i++)
        text_table_add(&buckets,
                       arena_copy(&memory, (str){(const char *)&(uint16_t){bucket_of(claims->items[i].key)},
                                                 BUCKET_BYTES}));
    const str *contents = NULL;
    if (buckets.count)
        TRY(keys_get(w->store, r->source_number, w->partition, buckets.texts, buckets.count, &reads,
                     &contents, err));
    for (size_t i = 0; i < buckets.count; i++)
        add_stored(r, contents[i], claims);
    if (claims->count)
        qsort(claims->items, claims->count, sizeof(claim), by_key_then_order);

    g_auto(buffer) packed = {0};
    for (size_t first = 0, end = 0; first < claims->count; first = end) {
        const uint16_t bucket = bucket_of(claims->items[first].key);
        while (end < claims->count && claims->items[end].key == claims->items[first].key)
            end++;
        settle_key(r, claims->items + first, end - first, &packed);
        if (end < claims->count && bucket_of(claims->items[end].key) == bucket)
            continue;
        keys_put(&changes, r->source_number, w->partition, (str){(const char *)&bucket, BUCKET_BYTES},
                 buffer_str(&packed));
        packed.size = 0;
    }
    return w->pass->is_dry_run ? TS_OK : store_run(w->store, &changes, err);
}

static ts_status resolve_partition(worker *w, void *context, ts_error *err)
{
    resolving *r = context;
    const spill *keys = batch_keys(r->batch);
    for (size_t slice = 0; slice < spill_slice_count(keys, w->partition); slice++) {
        claim_list claims = {0};
        TRY(spill_load(keys, w->partition, slice, SIZE_MAX, &w->slice, err));
        const ts_status status = resolve_slice(r, w, &claims, err);
        g_free(claims.items);
        TRY(status);
    }
    return TS_OK;
}

static ts_status retract(resolving *r, const claim *winner, str user, GHashTable *readings, checkpoint *read,
                         ts_error *err)
{
    g_autofree char *name =
        g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT, winner->input_id, winner->order_us);
    reading *from = g_hash_table_lookup(readings, name);
    if (winner->user.size) {
        from = batch_readings(r->batch, &(size_t){0})[winner->place.reading];
    } else if (!from) {
        g_hash_table_insert(readings, g_steal_pointer(&name),
                            from = batch_begin_reading(r->batch, r->source));
        from->input_id = winner->input_id;
        from->order_us = winner->order_us;
        from->inputs = r->inputs;
    }
    if (winner->place.is_tail)
        checkpoint_add_tail(read, winner->input_id, user);
    const size_t count = ROW_FIRST_FIELD + r->source->field_count;
    g_autofree value *blank = g_new0(value, count);
    const input_row row = {user,
                           RETRACTION_US,
                           winner->key,
                           winner->user.size ? winner->place.position : LAST_POSITION,
                           winner->place.is_tail,
                           .is_uncounted = true,
                           .values = blank,
                           .value_count = count};
    return batch_add_row(r->batch, 0, from, &row, err);
}

static int by_user_hash(const void *a, const void *b)
{
    return COMPARE(((const retraction *)a)->user_hash, ((const retraction *)b)->user_hash);
}

static int by_hash(const void *a, const void *b)
{
    return COMPARE(hash_of(*(const str *)a), hash_of(*(const str *)b));
}

/* Walks the retractions beside the stored users of their partitions, both in order of hash. */
static ts_status add_retractions(resolving *r, store *s, checkpoint *read, ts_error *err)
{
    g_autoptr(GHashTable) readings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(user_list) users = {0};
    unsigned listed = PARTITIONS;
    size_t next = 0;
    if (r->retractions.count)
        qsort(r->retractions.items, r->retractions.count, sizeof(retraction), by_user_hash);
    for (const retraction *x = r->retractions.items; x < r->retractions.items + r->retractions.count; x++) {
        if (x->user.size) {
            TRY(retract(r, &x->winner, x->user, readings, read, err));
            continue;
        }
        if (listed != x->user_hash >> 24) {
            user_list_free(&users);
            TRY(store_list(s, listed = x->user_hash >> 24, SET_USERS, &users, err));
            if (users.count)
                qsort(users.items, users.count, sizeof(str), by_hash);
            next = 0;
        }
        while (next < users.count && hash_of(users.items[next]) < x->user_hash)
            next++;
        for (size_t i = next; i < users.count && hash_of(users.items[i]) == x->user_hash; i++)
            TRY(retract(r, &x->winner, users.items[i], readings, read, err));
    }
    return TS_OK;
}

ts_status keys_resolve(loaded_store *ls, batch *rows, const source_config *source, checkpoint *read,
                       bool is_new, bool is_dry_run, ts_error *err)
{
    resolving r = {rows,
                   source,
                   catalog_source(ls->root.catalog, source->index)->number,
                   checkpoint_inputs(read),
                   is_new && is_dry_run,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    g_auto(operations) leftovers = {0}; /* of a store that was reset, and had given this number out */
    if (is_new && !is_dry_run)
        keys_drop(&leftovers, r.source_number);
    ts_status status = store_run(ls->workspace->store, &leftovers, err);
    if (status == TS_OK)
        status =
            pass_run(&(pass){ls, .is_dry_run = is_dry_run}, "looking up keys", resolve_partition, &r, err);
    if (status == TS_OK)
        status = add_retractions(&r, ls->workspace->store, read, err);
    g_free(r.retractions.items);
    arena_free(&r.names);
    return status;
}
