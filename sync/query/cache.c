/* A partition is read once, and then follows the store's recent steps: the users whom they changed go into a
 * small further block, and are hidden in the earlier ones. */
#include "sync/query/cache.h"

#include <inttypes.h>

#include "mapping/base/lock.h"

enum { MOST_LATER_BLOCKS = 6, REPLACED_SHARE = 3 };

typedef struct {
    timeline_block *block;
    uint8_t *flags; /* by user: the block's, and USER_IS_REPLACED */
    uint8_t any_flags;
} held_block;

struct cached_partition {
    char *made_under; /* all that its meaning depends on, besides the version and the clock */
    int64_t version;
    VECTOR(held_block) blocks;
    size_t first_later; /* the blocks from here on came with steps */
    uint64_t bytes, events, users, replaced;
};

struct timeline_cache {
    uint64_t max_bytes;
    pthread_mutex_t lock; /* guards what follows */
    cache_size size;
    cached_partition *partitions[PARTITIONS];
    double growth; /* bytes here for a byte in the store, as last seen */
};

timeline_cache *timeline_cache_new(uint64_t max_bytes)
{
    timeline_cache *c = g_new(timeline_cache, 1);
    *c = (timeline_cache){max_bytes, PTHREAD_MUTEX_INITIALIZER, .growth = 1};
    return c;
}

static void clear_partition(void *partition)
{
    cached_partition *p = partition;
    for (size_t i = 0; i < p->blocks.count; i++) {
        block_unref(p->blocks.items[i].block);
        g_free(p->blocks.items[i].flags);
    }
    g_free(p->blocks.items);
    g_free(p->made_under);
}

void cached_partition_unref(cached_partition *p)
{
    g_atomic_rc_box_release_full(p, clear_partition);
}

void timeline_cache_free(timeline_cache *c)
{
    for (size_t i = 0; c && i < PARTITIONS; i++)
        g_clear_pointer(&c->partitions[i], cached_partition_unref);
    g_free(c);
}

cache_size timeline_cache_size(timeline_cache *c)
{
    HOLD_LOCK(&c->lock);
    return c->size;
}

static cached_partition *held_now(timeline_cache *c, unsigned partition)
{
    HOLD_LOCK(&c->lock);
    return c->partitions[partition] ? g_atomic_rc_box_acquire(c->partitions[partition]) : NULL;
}

/* Unless another thread has replaced `old` meanwhile. One that does not fit is not kept, and neither is
 * `old`. */
static void replace(timeline_cache *c, unsigned partition, cached_partition *old, cached_partition *new)
{
    HOLD_LOCK(&c->lock);
    if (c->partitions[partition] != old)
        return;
    if (old)
        c->size =
            (cache_size){c->size.bytes - old->bytes, c->size.events - old->events, c->size.partitions - 1};
    g_clear_pointer(&c->partitions[partition], cached_partition_unref);
    if (!new || c->size.bytes + new->bytes > c->max_bytes)
        return;
    c->size = (cache_size){c->size.bytes + new->bytes, c->size.events + new->events, c->size.partitions + 1};
    c->partitions[partition] = g_atomic_rc_box_acquire(new);
}

/* Returns the flags. */
static uint8_t *hold(cached_partition *p, timeline_block *b, const uint8_t *flags)
{
    held_block *held = VECTOR_PUSH(&p->blocks);
    *held = (held_block){block_ref(b), .flags = g_memdup2(flags, b->user_count)};
    p->bytes += b->bytes + b->user_count;
    p->events += b->event_count;
    p->users += b->user_count;
    return held->flags;
}

typedef struct {
    const cache_reader *reader;
    block_builder *builder;
} building;

static ts_status add_record(void *context, str user, str packed, const partition_state *state, ts_error *err)
{
    const building *b = context;
    const store_view *v = b->reader->view;
    if (!packed.size || !scan_scope_has(SCAN_PEOPLE, v, packed))
        return TS_OK;
    const bool lacks_document = record_lacks_document(v, packed, state);
    const int flags = (lacks_document ? USER_LACKS_DOCUMENT : 0) |
                      (scan_scope_has(SCAN_LISTED, v, packed) ? 0 : USER_IS_UNLISTED);
    TRY(record_load(b->reader->record, user, packed, err));
    block_builder_add(b->builder, record_timeline(b->reader->record), (uint8_t)flags,
                      flags == USER_LACKS_DOCUMENT ? record_header_of(packed).due_us : NEVER_US);
    return TS_OK;
}

/* Adds blocks of these users, or with NULL of everyone. */
static ts_status read_users(const cache_reader *r, unsigned partition, const partition_state *known,
                            const text_table *users, cached_partition *p, ts_error *err)
{
    g_autoptr(block_builder) builder =
        block_builder_new(r->view->config->definitions, r->view->root.clock_us);
    building b = {r, builder};
    const bool *slots = r->record->wanted_slots;
    r->record->wanted_slots = NULL;
    const ts_status status =
        users ? store_fetch(r->store, partition, known, users->texts, users->count, add_record, &b, err)
              : store_scan(r->store, partition, known, add_record, &b, err);
    r->record->wanted_slots = slots;
    TRY(status);
    g_autoptr(GPtrArray) blocks = block_builder_finish(builder);
    for (size_t i = 0; i < blocks->len; i++)
        hold(p, g_ptr_array_index(blocks, i), ((timeline_block *)g_ptr_array_index(blocks, i))->flags);
    p->replaced = 0;
    for (held_block *h = p->blocks.items; h != VECTOR_END(&p->blocks); h++) {
        for (size_t i = 0; i < h->block->user_count; i++) {
            h->any_flags |= h->flags[i];
            p->replaced += (h->flags[i] & USER_IS_REPLACED) != 0;
        }
    }
    return TS_OK;
}

static cached_partition *new_partition(const char *made_under, int64_t version)
{
    cached_partition *p = g_atomic_rc_box_new(cached_partition);
    *p = (cached_partition){g_strdup(made_under), .version = version};
    return p;
}

/* Leaves *out NULL if the store does not remember the steps in between. */
static ts_status follow_steps(const cache_reader *r, unsigned partition, const partition_state *known,
                              const cached_partition *old, cached_partition **out, ts_error *err)
{
    g_auto(user_list) named = {0};
    for (int64_t version = old->version, before = 0; version != known->version;) {
        before = version;
        TRY(store_next_step(r->store, partition, &version, &named, err));
        if (version <= before || version > known->version)
            return TS_OK;
    }
    g_auto(text_table) changed = {0};
    for (size_t i = 0; i < named.count; i++)
        text_table_add(&changed, named.items[i]);
    g_autoptr(cached_partition) p = new_partition(old->made_under, known->version);
    p->first_later = old->first_later;
    const bool joins_later = old->blocks.count - old->first_later >= MOST_LATER_BLOCKS;
    for (size_t i = 0; i < old->blocks.count; i++) {
        const held_block *h = &old->blocks.items[i];
        uint8_t *flags = joins_later && i >= old->first_later ? NULL : hold(p, h->block, h->flags);
        for (size_t user = 0; changed.count + !flags && user < h->block->user_count; user++) {
            if (!flags)
                text_table_add(&changed, block_user(h->block, user));
            else if (text_table_find(&changed, block_user(h->block, user)) != TEXT_NONE)
                flags[user] |= USER_IS_REPLACED;
        }
    }
    TRY(read_users(r, partition, known, &changed, p, err));
    *out = g_steal_pointer(&p);
    return TS_OK;
}

static bool suits(const cached_partition *p, const char *made_under, int64_t clock_us)
{
    bool holds = g_str_equal(p->made_under, made_under);
    for (const held_block *h = p->blocks.items; h != VECTOR_END(&p->blocks); h++)
        holds &= clock_us >= h->block->valid_from_us && clock_us < h->block->valid_until_us;
    return holds;
}

static bool may_fit(timeline_cache *c, const partition_state *known)
{
    HOLD_LOCK(&c->lock);
    return (double)c->size.bytes + c->growth * (double)known->bytes <= (double)c->max_bytes;
}

static ts_status build(const cache_reader *r, unsigned partition, const partition_state *known,
                       const char *made_under, cached_partition **out, ts_error *err)
{
    timeline_cache *c = r->view->workspace->cache;
    if (!may_fit(c, known))
        return TS_OK;
    g_autoptr(cached_partition) p = new_partition(made_under, known->version);
    TRY(read_users(r, partition, known, NULL, p, err));
    p->first_later = p->blocks.count;
    replace(c, partition, NULL, p);
    HOLD_LOCK(&c->lock);
    c->growth = known->bytes ? (double)p->bytes / (double)known->bytes : c->growth;
    *out = g_steal_pointer(&p);
    return TS_OK;
}

ts_status timeline_cache_get(const cache_reader *r, unsigned partition, const partition_state *known,
                             bool builds, cached_partition **out, ts_error *err)
{
    const store_view *v = r->view;
    timeline_cache *c = v->workspace->cache;
    g_autoptr(cached_partition) old = held_now(c, partition);
    g_autofree char *made_under = g_strdup_printf("%s %" PRIu64 " %" PRId64, v->root.catalog->store_id,
                                                  v->root.catalog->revision, v->restore.run_id);
    partition_state latest = *known;
    *out = NULL;
    if (old && old->version > known->version) /* another thread was quicker, or Redis has gone back */
        TRY(state_load(r->store, partition, &latest, err));
    const bool is_usable = old && !v->restore.erasures && suits(old, made_under, v->root.clock_us) &&
                           !(builds && old->replaced * REPLACED_SHARE > old->users);
    if (is_usable && old->version == latest.version) {
        *out = g_steal_pointer(&old);
        return TS_OK;
    }
    if (is_usable)
        TRY(follow_steps(r, partition, &latest, old, out, err));
    if (*out || builds)
        replace(c, partition, old, *out);
    return *out || !builds || v->restore.erasures ? TS_OK
                                                  : build(r, partition, &latest, made_under, out, err);
}

ts_status cached_partition_visit(const cached_partition *p, uint8_t hiding, block_visitor visit,
                                 void *context, size_t thread, ts_error *err)
{
    hiding |= USER_IS_REPLACED;
    for (const held_block *h = p->blocks.items; h != VECTOR_END(&p->blocks); h++) {
        g_autofree bool *is_hidden = h->any_flags & hiding ? g_new(bool, h->block->user_count) : NULL;
        for (size_t i = 0; is_hidden && i < h->block->user_count; i++)
            is_hidden[i] = h->flags[i] & hiding;
        TRY(visit(context, thread, (block_view){h->block, is_hidden}, err));
    }
    return TS_OK;
}

ts_status timeline_cache_warm(const store_view *v, bool *has_worked, ts_error *err)
{
    g_auto(store_states) states = {0};
    g_autoptr(record) bench = record_new(v->root.catalog);
    const cache_reader reader = {v, v->workspace->store, bench};
    TRY(states_load(reader.store, &states, err));
    for (unsigned i = 0; i < PARTITIONS; i++) {
        g_autoptr(cached_partition) before = held_now(v->workspace->cache, i);
        g_autoptr(cached_partition) after = NULL;
        TRY(timeline_cache_get(&reader, i, &states.of[i], true, &after, err));
        *has_worked |= after != before;
    }
    return TS_OK;
}
