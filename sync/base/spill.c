/* Each thread fills one small buffer for each partition, and appends it as a chunk to a file of its own when
 * it is full. A pair is the user and the payload, each after its size, and never straddles two chunks. */
#include "sync/base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "mapping/base/buffer.h"
#include "mapping/base/lock.h"
#include "mapping/base/text_table.h"
#include "mapping/base/vector.h"
#include "sync/base/parallel.h"

enum { CHUNK_BYTES = 32 << 10, SLICE_BYTES = 24 << 20, PREFETCH_BYTES = 128 };

typedef struct {
    uint64_t offset;
    size_t size, thread;
} chunk;

typedef struct {
    int descriptor;
    uint64_t size; /* 0 until it is opened */
} temporary;

struct spill {
    buffer open[PARALLEL_MAX_THREADS][PARTITIONS];
    temporary files[PARALLEL_MAX_THREADS];
    pthread_mutex_t lock; /* guards `written` */
    VECTOR(chunk) written[PARTITIONS];
};

static const char *temporary_folder(void)
{
    const char *chosen = g_getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

static ts_status fail_on_file(const char *verb, ts_error *err)
{
    error_describe_errno(err, "cannot %s a temporary file in %s", verb, temporary_folder());
    error_hint(err, "set TMPDIR to a folder with as much free space as the new input takes");
    return TS_ERR_SYSTEM;
}

ts_status spill_temporary_file(int *descriptor, ts_error *err)
{
    g_autofree char *path = g_build_filename(temporary_folder(), "tagsync-XXXXXX", NULL);
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0)
        return fail_on_file("create", err);
    unlink(path);
    return TS_OK;
}

spill *spill_new(void)
{
    spill *s = g_new0(spill, 1);
    pthread_mutex_init(&s->lock, NULL);

    return s;
}

static ts_status close_file(void *context, G_GNUC_UNUSED size_t thread, size_t item,
                            G_GNUC_UNUSED ts_error *err)
{
    close(((const int *)context)[item]);
    return TS_OK;
}

/* In parallel, since the kernel takes a while to let go of a large file's pages. */
static void close_files(const spill *s)
{
    int descriptors[PARALLEL_MAX_THREADS];
    size_t count = 0;
    for (size_t thread = 0; thread < PARALLEL_MAX_THREADS; thread++)
        if (s->files[thread].size)
            descriptors[count++] = s->files[thread].descriptor;
    (void)parallel_for(count, count, close_file, descriptors, &(ts_error){0});
}

void spill_free(spill *s)
{
    if (!s)
        return;
    for (size_t p = 0; p < PARTITIONS; p++) {
        for (size_t thread = 0; thread < PARALLEL_MAX_THREADS; thread++)
            buffer_free(&s->open[thread][p]);
        g_free(s->written[p].items);
    }
    close_files(s);
    pthread_mutex_destroy(&s->lock);
    g_free(s);
}

__attribute__((noinline)) static ts_status write_chunk(spill *s, size_t thread, unsigned partition,
                                                       ts_error *err)
{
    buffer *full = &s->open[thread][partition];
    temporary *file = &s->files[thread];
    if (!file->size)
        TRY(spill_temporary_file(&file->descriptor, err));
    const chunk placed = {file->size, full->size, thread};
    file->size += (full->size + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES; /* aligned writes are quicker */
    for (size_t done = 0; done < full->size;) {
        const ssize_t written =
            pwrite(file->descriptor, full->data + done, full->size - done, (off_t)(placed.offset + done));
        if (written < 0)
            return fail_on_file("write", err);
        done += (size_t)written;
    }
    full->size = 0;
    if (full->capacity > 2 * (size_t)CHUNK_BYTES)
        buffer_free(full);
    HOLD_LOCK(&s->lock);
    *VECTOR_PUSH(&s->written[partition]) = placed;
    return TS_OK;
}

ts_status spill_begin(spill *s, size_t thread, unsigned partition, str user, size_t room, spill_place *out,
                      ts_error *err)
{
    buffer *open = &s->open[thread][partition];
    room += user.size + 2 * (size_t)VARINT_MAX_BYTES + 1;
    if (G_UNLIKELY(open->size + room > CHUNK_BYTES && open->size))
        TRY(write_chunk(s, thread, partition, err));
    char *at = buffer_reserve(open, room);
    __builtin_prefetch(at + PREFETCH_BYTES, 1); /* the buffers together outgrow the cache */
    *out = (spill_place){open, sized_put(at, user) + 1};
    return TS_OK;
}

ts_status spill_add(spill *s, size_t thread, str user, str payload, ts_error *err)
{
    spill_place place;
    TRY(spill_begin(s, thread, partition_of(user), user, payload.size, &place, err));
    spill_end(place, str_put(place.payload, payload));
    return TS_OK;
}

static size_t partition_bytes(const spill *s, unsigned partition)
{
    size_t total = 0;
    if (!s)
        return 0;
    for (size_t i = 0; i < s->written[partition].count; i++)
        total += s->written[partition].items[i].size;
    for (size_t thread = 0; thread < PARALLEL_MAX_THREADS; thread++)
        total += s->open[thread][partition].size;
    return total;
}

size_t spill_slice_count_both(const spill *first, const spill *second, unsigned partition)
{
    return (partition_bytes(first, partition) + partition_bytes(second, partition) + SLICE_BYTES - 1) /
           SLICE_BYTES;
}

size_t spill_slice_count(const spill *s, unsigned partition)
{
    return spill_slice_count_both(s, NULL, partition);
}

size_t spill_slice_of(str user, size_t slice_count)
{
    return slice_count > 1 ? (hash_str(user) >> 32 & 0xFFFFFF) % slice_count : 0;
}

typedef struct {
    const char *payload;
    uint32_t size, group;
} pair;

struct spill_slice_state {
    buffer bytes; /* the whole partition, or else one chunk at a time */
    arena copies;
    text_table users;
    VECTOR(pair) pairs;
    VECTOR(spill_group) groups;
    VECTOR(str) payloads;
};

typedef struct {
    size_t index, slice_count, limit;
    bool is_second;
} wanted_slice;

static inline str take_sized(const char **at)
{
    uint64_t size = 0;
    const char *start = varint_take(*at, &size);
    *at = start + size;
    return (str){start, size};
}

__attribute__((flatten)) static void collect_pairs(struct spill_slice_state *state, str bytes,
                                                   const wanted_slice *wanted)
{
    const bool is_passing = wanted->slice_count > 1; /* the bytes do not outlive this call */
    for (const char *at = bytes.data, *end = bytes.size ? at + bytes.size : at; at != end;) {
        const str user = take_sized(&at), payload = take_sized(&at);
        if (is_passing && spill_slice_of(user, wanted->slice_count) != wanted->index)
            continue;
        const uint32_t number = text_table_add(&state->users, user);
        if (number == state->groups.count) {
            /* Users side by side stay in the cache, which every look-up needs. */
            state->users.texts[number] = arena_copy(&state->copies, user);
            *VECTOR_PUSH(&state->groups) = (spill_group){.user = state->users.texts[number]};
        }
        spill_group *group = &state->groups.items[number];
        if (group->count == wanted->limit && !wanted->is_second) {
            group->dropped++;
            continue;
        }
        ++*(wanted->is_second ? &group->more : &group->count);
        *VECTOR_PUSH(&state->pairs) =
            (pair){is_passing ? arena_copy(&state->copies, payload).data : payload.data,
                   (uint32_t)payload.size, number};
    }
}

static int by_user(const void *a, const void *b)
{
    const spill_group *x = a, *y = b;
    return x->user.size != y->user.size ? COMPARE(x->user.size, y->user.size) : str_compare(x->user, y->user);
}

static void arrange_groups(struct spill_slice_state *state)
{
    VECTOR_RESERVE(&state->payloads, state->pairs.count);
    str **next = ARENA_NEW(&state->copies, str *, state->groups.count);
    for (size_t i = 0, used = 0; i < state->groups.count; i++) {
        spill_group *group = &state->groups.items[i];
        group->payloads = next[i] = state->payloads.items + used;
        used += group->count + group->more;
    }
    for (const pair *p = state->pairs.items; p < state->pairs.items + state->pairs.count; p++)
        *next[p->group]++ = (str){p->payload, p->size};
    qsort(state->groups.items, state->groups.count, sizeof(spill_group), by_user);
}

static ts_status collect_spill(struct spill_slice_state *state, const spill *s, unsigned partition,
                               const wanted_slice *wanted, ts_error *err)
{
    for (size_t i = 0; s && i < s->written[partition].count; i++) {
        const chunk *c = &s->written[partition].items[i];
        char *into = buffer_reserve(&state->bytes, c->size);
        errno = EIO; /* stands if the file is short */
        if (pread(s->files[c->thread].descriptor, into, c->size, (off_t)c->offset) != (ssize_t)c->size)
            return fail_on_file("read", err);
        collect_pairs(state, (str){into, c->size}, wanted);
        state->bytes.size += wanted->slice_count == 1 ? c->size : 0;
    }
    for (size_t thread = 0; s && thread < PARALLEL_MAX_THREADS; thread++)
        collect_pairs(state, buffer_str(&s->open[thread][partition]), wanted);
    return TS_OK;
}

ts_status spill_load_both(const spill *first, const spill *second, unsigned partition, size_t index,
                          size_t limit, spill_slice *out, ts_error *err)
{
    if (!out->state)
        out->state = g_new0(struct spill_slice_state, 1);
    struct spill_slice_state *state = out->state;
    wanted_slice wanted = {index, spill_slice_count_both(first, second, partition), .limit = limit};
    state->bytes.size = state->pairs.count = state->groups.count = out->count = 0;
    arena_reset(&state->copies);
    text_table_clear(&state->users);
    if (wanted.slice_count == 1)
        buffer_reserve(&state->bytes, partition_bytes(first, partition) + partition_bytes(second, partition));

    TRY(collect_spill(state, first, partition, &wanted, err));
    wanted.is_second = true;
    TRY(collect_spill(state, second, partition, &wanted, err));
    if (state->groups.count)
        arrange_groups(state);
    out->groups = state->groups.items;
    out->count = state->groups.count;
    return TS_OK;
}

ts_status spill_load(const spill *s, unsigned partition, size_t index, size_t limit, spill_slice *out,
                     ts_error *err)
{
    return spill_load_both(s, NULL, partition, index, limit, out, err);
}

const spill_group *spill_find(const spill_slice *slice, str user)
{
    return slice->count ? bsearch(&(spill_group){.user = user}, slice->groups, slice->count,
                                  sizeof(spill_group), by_user)
                        : NULL;
}

void spill_slice_free(spill_slice *slice)
{
    struct spill_slice_state *state = slice->state;
    if (!state)
        return;
    buffer_free(&state->bytes);
    arena_free(&state->copies);
    text_table_free(&state->users);
    g_free(state->pairs.items);
    g_free(state->groups.items);
    g_free(state->payloads.items);
    g_free(state);
    *slice = (spill_slice){0};
}
