#include "sync/base/sorter.h"

#include "mapping/base/arena.h"
#include "mapping/base/buffer.h"
#include "mapping/base/vector.h"
#include "sync/base/spill.h"

/* With this many runs they are merged into one, which bounds the open files. */
enum { MAX_RUNS = 64 };

typedef struct {
    uint32_t key_size, payload_size;
    char bytes[];
} record;

typedef struct {
    uint64_t prefix; /* the key's first bytes, which settle most comparisons */
    const record *record;
} entry;

typedef struct {
    FILE *file;
    buffer head; /* its next record; empty at the end */
} run;

typedef ts_status (*record_visitor)(void *context, str key, str payload, ts_error *err);

struct sorter {
    size_t memory_bytes, used_bytes;
    arena records;
    VECTOR(entry) entries;
    run runs[MAX_RUNS];
    size_t run_count;
};

ts_status scratch_file_open(FILE **out, ts_error *err)
{
    int descriptor = -1;
    TRY(spill_temporary_file(&descriptor, err));
    *out = fdopen(descriptor, "w+");
    return *out ? TS_OK : error_system(err, "cannot open a temporary file");
}

ts_status scratch_file_check(FILE *file, ts_error *err)
{
    if (fflush(file) == 0 && !ferror(file))
        return TS_OK;
    error_describe_errno(err, "cannot write a temporary file");
    error_hint(err, "set TMPDIR to a folder with more room");
    return TS_ERR_SYSTEM;
}

sorter *sorter_new(size_t memory_bytes)
{
    sorter *s = g_new0(sorter, 1);
    s->memory_bytes = memory_bytes;
    return s;
}

static void close_runs(sorter *s)
{
    for (; s->run_count; s->run_count--) {
        fclose(s->runs[s->run_count - 1].file);
        buffer_free(&s->runs[s->run_count - 1].head);
    }
}

void sorter_free(sorter *s)
{
    if (!s)
        return;
    close_runs(s);
    arena_free(&s->records);
    g_free(s->entries.items);
    g_free(s);
}

static str key_of(const record *r)
{
    return (str){r->bytes, r->key_size};
}

static str payload_of(const record *r)
{
    return (str){r->bytes + r->key_size, r->payload_size};
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->prefix != b->prefix ? COMPARE(a->prefix, b->prefix)
                                  : str_compare(key_of(a->record), key_of(b->record));
}

static ts_status drain_memory(sorter *s, uint64_t limit, record_visitor visit, void *context, ts_error *err)
{
    entry *entries = s->entries.items;
    const size_t count = s->entries.count;
    if (count)
        qsort(entries, count, sizeof(entry), compare_entries);
    for (size_t i = 0; i < MIN(count, limit); i++)
        TRY(visit(context, key_of(entries[i].record), payload_of(entries[i].record), err));
    s->entries.count = s->used_bytes = 0;
    arena_reset(&s->records);
    return TS_OK;
}

static const record *head_of(const run *r)
{
    return (const record *)(void *)r->head.data;
}

static ts_status advance(run *r, ts_error *err)
{
    record sizes;
    r->head.size = 0;
    if (fread(&sizes, sizeof sizes, 1, r->file) == 1) {
        const size_t size = (size_t)sizes.key_size + sizes.payload_size;
        buffer_add(&r->head, &sizes, sizeof sizes);
        if (fread(buffer_reserve(&r->head, size), 1, size, r->file) == size)
            return TS_OK;
    } else if (!ferror(r->file)) {
        return TS_OK;
    }
    return error_system(err, "cannot read a temporary file back");
}

static ts_status drain_runs(sorter *s, uint64_t limit, record_visitor visit, void *context, ts_error *err)
{
    for (size_t i = 0; i < s->run_count; i++) {
        rewind(s->runs[i].file);
        TRY(advance(&s->runs[i], err));
    }
    for (; limit; limit--) {
        run *least = NULL;
        for (run *r = s->runs; r < s->runs + s->run_count; r++)
            if (r->head.size && (!least || str_compare(key_of(head_of(r)), key_of(head_of(least))) < 0))
                least = r;
        if (!least)
            break;
        TRY(visit(context, key_of(head_of(least)), payload_of(head_of(least)), err));
        TRY(advance(least, err));
    }
    close_runs(s);
    return TS_OK;
}

static ts_status write_record(void *file, str key, str payload, ts_error *err)
{
    const record sizes = {(uint32_t)key.size, (uint32_t)payload.size};
    fwrite(&sizes, sizeof sizes, 1, file);
    fwrite(key.data, 1, key.size, file);
    fwrite(payload.data, 1, payload.size, file);
    return ferror(file) ? scratch_file_check(file, err) : TS_OK;
}

/* Makes one new run of what `drain` gives. */
static ts_status
make_run(sorter *s, ts_status (*drain)(sorter *, uint64_t, record_visitor, void *, ts_error *), ts_error *err)
{
    FILE *file = NULL;
    TRY(scratch_file_open(&file, err));
    if (drain(s, UINT64_MAX, write_record, file, err) != TS_OK) {
        fclose(file);
        return err->status;
    }
    s->runs[s->run_count++] = (run){.file = file};
    return scratch_file_check(file, err);
}

ts_status sorter_add(sorter *s, str key, str payload, ts_error *err)
{
    const size_t size = sizeof(record) + key.size + payload.size;
    record *r = arena_alloc(&s->records, size);
    *r = (record){(uint32_t)key.size, (uint32_t)payload.size};
    str_put(str_put(r->bytes, key), payload);
    uint64_t prefix = 0;
    memcpy(&prefix, r->bytes, MIN(key.size, sizeof prefix));
    *VECTOR_PUSH(&s->entries) = (entry){GUINT64_FROM_BE(prefix), r};
    s->used_bytes += size + sizeof(entry);
    if (s->used_bytes < s->memory_bytes)
        return TS_OK;
    TRY(make_run(s, drain_memory, err));
    return s->run_count == MAX_RUNS ? make_run(s, drain_runs, err) : TS_OK;
}

ts_status sorter_drain(sorter *s, uint64_t limit, record_visitor visit, void *context, ts_error *err)
{
    if (!s->run_count)
        return drain_memory(s, limit, visit, context, err);
    TRY(make_run(s, drain_memory, err));
    return drain_runs(s, limit, visit, context, err);
}
