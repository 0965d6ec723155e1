#include "sync/pipeline/courier.h"

#include "mapping/base/lock.h"
#include "sync/pipeline/step.h"
#include "sync/store/backlog.h"
#include "sync/store/records.h"

enum { CONFLICT_ROUNDS = 5, REFUSALS_NOTED = 5 };

/* What keeps a partition's groups in the backlog. */
typedef struct {
    buffer users; /* each after its size, and followed by the version to outbid */
    VECTOR(int64_t) groups;
} conflicts;

struct courier {
    bulk_writer *writer;
    bool keeps_backlog;
    atomic_uint_fast64_t written, refused;
    pthread_mutex_t lock; /* guards `conflicts` */
    conflicts conflicts[PARTITIONS];
};

ts_status courier_new(workspace *w, const char *alias, bool keeps_backlog, courier **out, ts_error *err)
{
    g_autoptr(courier) c = g_new0(courier, 1);
    c->keeps_backlog = keeps_backlog;
    pthread_mutex_init(&c->lock, NULL);
    TRY(bulk_writer_new(w->engine, alias, &c->writer, err));
    *out = g_steal_pointer(&c);
    return TS_OK;
}

static void conflicts_clear(conflicts *list)
{
    buffer_free(&list->users);
    g_free(list->groups.items);
    *list = (conflicts){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(conflicts, conflicts_clear)

void courier_free(courier *c)
{
    if (!c)
        return;
    bulk_writer_free(c->writer);
    for (size_t p = 0; p < PARTITIONS; p++)
        conflicts_clear(&c->conflicts[p]);
    pthread_mutex_destroy(&c->lock);
    g_free(c);
}

uint64_t courier_take_count(courier *c)
{
    return atomic_exchange(&c->written, 0);
}

static void add_conflict(courier *c, str user, int64_t version)
{
    HOLD_LOCK(&c->lock);
    buffer_add_sized(&c->conflicts[partition_of(user)].users, user);
    buffer_add_varint(&c->conflicts[partition_of(user)].users, (uint64_t)version);
}

static void settle_group(courier *c, workspace *w, const bulk_group *g, redis_commands *q, size_t *commands)
{
    size_t outcomes[BULK_REFUSED + 1] = {0};
    for (size_t i = 0; i < bulk_group_size(g); i++) {
        const bulk_item item = bulk_group_item(g, i);
        outcomes[item.outcome]++;
        if (c->keeps_backlog && item.outcome == BULK_CONFLICT)
            add_conflict(c, item.user, item.index_version);
        if (!c->keeps_backlog || item.outcome != BULK_REFUSED)
            continue;
        backlog_park(q, w, item.user, item.reason);
        ++*commands;
        if (c->refused++ < REFUSALS_NOTED)
            observer_note(w->observer, "parked the document of user %.*s, which the engine refused: %s",
                          STR_ARG(item.user), item.reason);
    }
    c->written += outcomes[BULK_WRITTEN];
    if (!c->keeps_backlog || outcomes[BULK_UNSENT])
        return;
    HOLD_LOCK(&c->lock);
    conflicts *open = &c->conflicts[bulk_group_partition(g)];
    if (open->users.size) {
        *VECTOR_PUSH(&open->groups) = bulk_group_label(g);
    } else {
        backlog_acknowledge(q, w, bulk_group_partition(g), bulk_group_label(g));
        ++*commands;
    }
}

static ts_status settle_answered(courier *c, workspace *w, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    size_t commands = 0;
    for (bulk_group *g = bulk_collect(c->writer); g; g = bulk_collect(c->writer)) {
        settle_group(c, w, g, &q, &commands);
        bulk_group_free(g);
    }
    return commands ? redis_run(w->redis, &q, err) : TS_OK;
}

ts_status courier_send(courier *c, workspace *w, bulk_group *documents, ts_error *err)
{
    bulk_submit(c->writer, documents);
    return settle_answered(c, w, err);
}

typedef struct {
    courier *courier;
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
    else if (r->courier->keeps_backlog) /* one version must never stand for two contents */
        add_conflict(r->courier, user, header.version + 1);
    return TS_OK;
}

ts_status courier_send_stored(courier *c, worker *w, const str *users, size_t count, int64_t up_to_version,
                              ts_error *err)
{
    g_autoptr(bulk_group) documents = bulk_group_new(w->partition, up_to_version);
    TRY(records_fetch(w->workspace, w->partition, &w->state, users, count, render_stored,
                      &(rendering){c, w, documents}, err));
    return courier_send(c, w->workspace, g_steal_pointer(&documents), err);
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
    g_auto(redis_commands) q = {0};
    for (size_t i = 0; i < open->groups.count; i++)
        backlog_acknowledge(&q, w->workspace, w->partition, open->groups.items[i]);
    return open->groups.count ? redis_run(w->workspace->redis, &q, err) : TS_OK;
}

/* Sets *had_any, and leaves the courier with no conflicts but those that this causes. */
static ts_status resolve_conflicts(courier *c, pipeline *p, bool *had_any, ts_error *err)
{
    g_autofree conflicts *open = g_memdup2(c->conflicts, sizeof c->conflicts);
    memset(c->conflicts, 0, sizeof c->conflicts);
    *had_any = false;
    for (size_t i = 0; i < PARTITIONS; i++)
        *had_any |= open[i].users.size > 0;
    const ts_status status =
        *had_any ? pipeline_each_partition(p, "resolving conflicts", outbid, open, err) : TS_OK;
    for (size_t i = 0; i < PARTITIONS; i++)
        conflicts_clear(&open[i]);
    return status;
}

ts_status courier_finish(courier *c, pipeline *p, ts_error *err)
{
    for (size_t round = 0; round < CONFLICT_ROUNDS; round++) {
        ts_error unsent = {0};
        const ts_status sent = bulk_drain(c->writer, &unsent);
        TRY(settle_answered(c, p->workspace, err));
        if (sent != TS_OK) {
            *err = unsent;
            return sent;
        }
        bool had_conflicts = false;
        TRY(resolve_conflicts(c, p, &had_conflicts, err));
        if (!had_conflicts)
            return TS_OK;
    }
    error_describe(err, TS_ERR_UNAVAILABLE,
                   "the index keeps holding later versions of documents than the store");
    error_hint(err, "check whether another program writes to it; the documents stay pending");
    return TS_ERR_UNAVAILABLE;
}

typedef struct {
    courier *courier;
    int64_t filed_before_us;
    uint64_t groups[PARTITIONS];
} leftovers;

static ts_status send_leftovers(worker *w, void *context, ts_error *err)
{
    const leftovers *left = context;
    if (!left->groups[w->partition])
        return TS_OK;
    g_auto(redis_commands) q = {0};
    g_auto(user_list) users = {0};
    partition_command(&q, "HGETALL", w->workspace, w->partition, "pending");
    TRY(redis_run(w->workspace->redis, &q, err));
    const redisReply *groups = redis_reply(&q, 0);
    for (size_t i = 0; i + 1 < groups->elements; i += 2) {
        const int64_t version = reply_number(groups->element[i], 0);
        /* A version that had to outbid the index is ahead of the wall clock, and says nothing of age. */
        if (version >= left->filed_before_us && version <= meta_now_us(&w->pipeline->meta) + SECOND_US)
            continue;
        users.count = 0;
        user_list_unpack(&users, reply_str(groups->element[i + 1]));
        TRY(courier_send_stored(left->courier, w, users.items, users.count, version, err));
    }
    return TS_OK;
}

ts_status courier_clear_backlog(courier *c, pipeline *p, int64_t filed_before_us, ts_error *err)
{
    leftovers left = {c, filed_before_us, {0}};
    uint64_t total = 0;
    TRY(partition_lengths(p->workspace, "pending", left.groups, &total, err));
    if (!total)
        return TS_OK;
    TRY(pipeline_reload(p, err));
    TRY(pipeline_each_partition(p, "sending", send_leftovers, &left, err));
    return courier_finish(c, p, err);
}

bool courier_has_parked(const courier *c)
{
    return c->refused > 0;
}
