#include "sync/deliver/index_writer.h"

#include "mapping/base/lock.h"
#include "sync/ingest/step.h"
#include "sync/store/store.h"

enum { CONFLICT_ROUNDS = 5, REFUSALS_NOTED = 5 };

/* What keeps a partition's groups in the backlog. */
typedef struct {
    buffer users; /* each after its size, and followed by the version to outbid */
    VECTOR(int64_t) groups;
} conflicts;

struct index_writer {
    bulk_writer *bulk;
    const observer *observer;
    bool keeps_backlog;
    atomic_uint_fast64_t written, refused;
    pthread_mutex_t lock; /* guards `conflicts` */
    conflicts conflicts[PARTITIONS];
};

ts_status index_writer_new(const workspace *w, const char *alias, bool keeps_backlog, index_writer **out,
                           ts_error *err)
{
    g_autoptr(index_writer) iw = g_new0(index_writer, 1);
    iw->keeps_backlog = keeps_backlog;
    iw->observer = w->observer;
    pthread_mutex_init(&iw->lock, NULL);
    TRY(bulk_writer_new(w->engine, alias, &iw->bulk, err));
    *out = g_steal_pointer(&iw);
    return TS_OK;
}

static void conflicts_clear(conflicts *list)
{
    buffer_free(&list->users);
    g_free(list->groups.items);
    *list = (conflicts){0};
}

void index_writer_free(index_writer *iw)
{
    if (!iw)
        return;
    bulk_writer_free(iw->bulk);
    for (size_t p = 0; p < PARTITIONS; p++)
        conflicts_clear(&iw->conflicts[p]);
    pthread_mutex_destroy(&iw->lock);
    g_free(iw);
}

uint64_t index_writer_take_count(index_writer *iw)
{
    return atomic_exchange(&iw->written, 0);
}

static void add_conflict(index_writer *iw, str user, int64_t version)
{
    HOLD_LOCK(&iw->lock);
    buffer_add_sized(&iw->conflicts[partition_of(user)].users, user);
    buffer_add_varint(&iw->conflicts[partition_of(user)].users, (uint64_t)version);
}

static void settle_group(index_writer *iw, const bulk_group *g, operations *changes)
{
    size_t outcomes[BULK_REFUSED + 1] = {0};
    for (size_t i = 0; i < bulk_group_size(g); i++) {
        const bulk_item item = bulk_group_item(g, i);
        outcomes[item.outcome]++;
        if (iw->keeps_backlog && item.outcome == BULK_CONFLICT)
            add_conflict(iw, item.user, item.index_version);
        if (!iw->keeps_backlog || item.outcome != BULK_REFUSED)
            continue;
        backlog_park(changes, item.user, item.reason);
        if (iw->refused++ < REFUSALS_NOTED)
            observer_note(iw->observer, "parked the document of user %.*s, which the engine refused: %s",
                          STR_ARG(item.user), item.reason);
    }
    iw->written += outcomes[BULK_WRITTEN];
    if (!iw->keeps_backlog || outcomes[BULK_UNSENT])
        return;
    HOLD_LOCK(&iw->lock);
    conflicts *open = &iw->conflicts[bulk_group_partition(g)];
    if (open->users.size) {
        *VECTOR_PUSH(&open->groups) = bulk_group_label(g);
    } else {
        backlog_acknowledge(changes, bulk_group_partition(g), bulk_group_label(g));
    }
}

static ts_status settle_answered(index_writer *iw, store *s, ts_error *err)
{
    g_auto(operations) changes = {0};
    for (bulk_group *g = bulk_collect(iw->bulk); g; g = bulk_collect(iw->bulk)) {
        settle_group(iw, g, &changes);
        bulk_group_free(g);
    }
    return store_run(s, &changes, err);
}

static ts_status send_group(void *context, store *s, bulk_group *documents, ts_error *err)
{
    index_writer *iw = context;
    bulk_submit(iw->bulk, documents);
    return settle_answered(iw, s, err);
}

document_sink index_writer_sink(index_writer *iw)
{
    return (document_sink){iw ? send_group : NULL, iw};
}

typedef struct {
    index_writer *writer;
    worker *worker;
    bulk_group *documents;
} rendering;

static ts_status render_stored(void *context, str user, str packed, const partition_state *state,
                               ts_error *err)
{
    const rendering *r = context;
    const record_header header = record_header_of(packed);
    const int64_t filed_as = bulk_group_label(r->documents);
    if (header.version > filed_as)
        return TS_OK; /* a later group has it */
    bool agrees = false;
    TRY(worker_render(r->worker, user, packed, state, &agrees, err));
    if (agrees)
        bulk_group_add(r->documents, user, header.digest ? header.version : filed_as,
                       buffer_str(&r->worker->document));
    else if (r->writer->keeps_backlog) /* one version must never stand for two contents */
        add_conflict(r->writer, user, header.version + 1);
    return TS_OK;
}

ts_status index_writer_send_stored(index_writer *iw, worker *w, const str *users, size_t count,
                                   int64_t up_to_version, ts_error *err)
{
    g_autoptr(bulk_group) documents = bulk_group_new(w->partition, up_to_version);
    TRY(store_fetch(w->store, w->partition, &w->state, users, count, render_stored,
                    &(rendering){iw, w, documents}, err));
    return send_group(iw, w->store, g_steal_pointer(&documents), err);
}

static ts_status outbid(worker *w, void *context, ts_error *err)
{
    const conflicts *open = &((const conflicts *)context)[w->partition];
    g_auto(text_table) users = {0};
    g_autofree int64_t *versions = g_new0(int64_t, open->users.size / 2 + 1);
    for (cursor from = cursor_of(buffer_str(&open->users)); cursor_left(&from);) {
        const uint32_t number = text_table_add(&users, cursor_sized(&from));
        const int64_t version = (int64_t)cursor_varint(&from);
        versions[number] = MAX(versions[number], version);
    }
    if (!users.count)
        return TS_OK;
    TRY(step_run_all(w, &(step){STEP_OUTBID, users.texts, users.count, .index_versions = versions}, err));
    g_auto(operations) changes = {0};
    for (size_t i = 0; i < open->groups.count; i++)
        backlog_acknowledge(&changes, w->partition, open->groups.items[i]);
    return store_run(w->store, &changes, err);
}

/* Sets *had_any, and leaves no conflicts but those that this causes. */
static ts_status resolve_conflicts(index_writer *iw, loaded_store *ls, bool *had_any, ts_error *err)
{
    g_autofree conflicts *open = g_memdup2(iw->conflicts, sizeof iw->conflicts);
    memset(iw->conflicts, 0, sizeof iw->conflicts);
    *had_any = false;
    for (size_t i = 0; i < PARTITIONS; i++)
        *had_any |= open[i].users.size > 0;
    pass p = {.stored = ls, .sink = index_writer_sink(iw)};
    const ts_status status = *had_any ? pass_run(&p, "resolving conflicts", outbid, open, err) : TS_OK;
    for (size_t i = 0; i < PARTITIONS; i++)
        conflicts_clear(&open[i]);
    return status;
}

ts_status index_writer_finish(index_writer *iw, loaded_store *ls, ts_error *err)
{
    for (size_t round = 0; round < CONFLICT_ROUNDS; round++) {
        ts_error unsent = {0};
        (void)bulk_drain(iw->bulk, &unsent);
        TRY(settle_answered(iw, ls->workspace->store, err));
        TRY(error_copy(err, &unsent));
        bool had_conflicts = false;
        TRY(resolve_conflicts(iw, ls, &had_conflicts, err));
        if (!had_conflicts)
            return TS_OK;
    }
    error_describe(err, TS_ERR_UNAVAILABLE,
                   "the index keeps holding later versions of documents than the store");
    error_hint(err, "check whether another program writes to it; the documents stay pending");
    return TS_ERR_UNAVAILABLE;
}

typedef struct {
    index_writer *writer;
    int64_t filed_before_us;
    const uint64_t *groups; /* by partition */
    worker *worker;         /* in the copy that each partition takes */
} leftovers;

static ts_status send_if_old(void *context, int64_t version, const user_list *users, ts_error *err)
{
    const leftovers *left = context;
    /* A version that had to outbid the index is ahead of the wall clock, and says nothing of age. */
    if (version >= left->filed_before_us && version <= root_now_us(&left->worker->stored->root) + SECOND_US)
        return TS_OK;
    return index_writer_send_stored(left->writer, left->worker, users->items, users->count, version, err);
}

static ts_status send_leftovers(worker *w, void *context, ts_error *err)
{
    leftovers left = *(const leftovers *)context;
    left.worker = w;
    return left.groups[w->partition] ? backlog_visit(w->store, w->partition, send_if_old, &left, err) : TS_OK;
}

ts_status index_writer_clear_backlog(index_writer *iw, loaded_store *ls, int64_t filed_before_us,
                                     ts_error *err)
{
    uint64_t groups[PARTITIONS], total = 0;
    leftovers left = {iw, filed_before_us, groups, NULL};
    TRY(store_count(ls->workspace->store, SET_PENDING, groups, &total, err));
    if (!total)
        return TS_OK;
    TRY(loaded_store_reload(ls, err));
    TRY(pass_run(&(pass){.stored = ls}, "sending", send_leftovers, &left, err));
    return index_writer_finish(iw, ls, err);
}

bool index_writer_has_parked(const index_writer *iw)
{
    return iw->refused > 0;
}
