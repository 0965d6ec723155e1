/* A change reaches a search in three moves: the user is computed, which files them in the backlog; the engine
 * acknowledges the document, which takes them out of it; the index is refreshed. They are looked at here in
 * that order, so a change that moves on meanwhile is met at a later stage.
 *
 * During a rebuild none of that says what the new index lacks, and the alias may move to it at any moment, so
 * everyone is reviewed. */
#include "sync/audience/withheld.h"

#include "sync/audience/selection.h"
#include "sync/audience/sorter.h"
#include "sync/elastic/index.h"
#include "sync/store/due.h"
#include "sync/store/meta.h"
#include "sync/store/ownership.h"
#include "sync/store/records.h"

typedef struct {
    store_view *view;
    const audience_selection *who;
    selection selection;
    const config *compiled_for;
    const str *users;
    bool is_rebuilding;
    arena scratch;
    sorter *suppressed, *departed; /* NULL until there is one */
} review;

static void review_free(review *r)
{
    selection_free(&r->selection);
    arena_free(&r->scratch);
    sorter_free(r->suppressed);
    sorter_free(r->departed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(review, review_free)

static bool meets(review *r, const profile *user, const expr *condition)
{
    arena_reset(&r->scratch);
    const expr_context context = {.values = user->values, .scratch = &r->scratch};
    return !condition || expr_holds_tree(condition, &context);
}

static ts_status review_user(void *context, size_t position, timeline *t G_GNUC_UNUSED, const profile *user,
                             ts_error *err)
{
    review *r = context;
    if (r->compiled_for != r->view->config) {
        selection_free(&r->selection);
        TRY(selection_compile(r->view, r->who, &r->selection, err));
        r->compiled_for = r->view->config;
    }
    if (user && meets(r, user, r->selection.members))
        return TS_OK;
    sorter **into = user && meets(r, user, r->selection.condition) ? &r->suppressed : &r->departed;
    if (!*into)
        *into = sorter_new(SORTER_MEMORY_BYTES);
    return sorter_add(*into, r->users[position], STR(""), err);
}

static ts_status review_users(review *r, const str *users, size_t count, ts_error *err)
{
    r->users = users;
    TRY(observer_check(r->view->workspace->observer, err));
    return store_view_get(r->view, users, count, review_user, r, err);
}

/* A run that is under way, or was cut short, has set the clock or taken a snapshot, and has yet to compute
 * the users whom that changes. */
static ts_status review_uncomputed(review *r, ts_error *err)
{
    workspace *w = r->view->workspace;
    g_auto(meta) root = {0};
    g_auto(store_states) states = {0};
    TRY(meta_load(w, &root, err));
    TRY(meta_require_catalog(w, &root, err));
    TRY(states_load(w, &states, err));
    r->is_rebuilding = ownership_is_moving(&root);
    for (unsigned p = 0; p < PARTITIONS; p++) {
        g_auto(redis_commands) replies = {0};
        g_auto(user_list) users = {0};
        if (states.of[p].users && (r->is_rebuilding || states.of[p].swept < root.catalog->sweep))
            TRY(records_list_users(w, p, "users", &replies, &users, err));
        else if (states.of[p].next_due_us <= r->view->clock_us)
            TRY(due_list(w, p, r->view->clock_us, &replies, &users, err));
        TRY(review_users(r, users.items, users.count, err));
    }
    return TS_OK;
}

static ts_status review_backlog_of(review *r, unsigned partition, ts_error *err)
{
    const workspace *w = r->view->workspace;
    g_auto(redis_commands) q = {0};
    g_auto(user_list) users = {0};
    const size_t asked_pending = partition_command(&q, "HVALS", w, partition, "pending");
    const size_t asked_parked = partition_command(&q, "HKEYS", w, partition, "parked");
    TRY(redis_run(w->redis, &q, err));
    const redisReply *groups = redis_reply(&q, asked_pending), *parked = redis_reply(&q, asked_parked);
    for (size_t i = 0; i < groups->elements; i++)
        user_list_unpack(&users, reply_str(groups->element[i]));
    for (size_t i = 0; i < parked->elements; i++)
        *VECTOR_PUSH(&users) = reply_str(parked->element[i]);
    return review_users(r, users.items, users.count, err);
}

static ts_status review_backlog(review *r, ts_error *err)
{
    uint64_t pending[PARTITIONS], parked[PARTITIONS], total = 0;
    TRY(partition_lengths(r->view->workspace, "pending", pending, &total, err));
    TRY(partition_lengths(r->view->workspace, "parked", parked, &total, err));
    for (unsigned p = 0; p < PARTITIONS; p++)
        if (pending[p] || parked[p])
            TRY(review_backlog_of(r, p, err));
    return TS_OK;
}

/* A refresh waits a minute for a shard that is not assigned, whereas a search names it at once. */
static ts_status refresh_index(const store_view *v, ts_error *err)
{
    uint64_t documents = 0;
    TRY(search_count(v->workspace->engine, v->config->name, NULL, &documents, err));
    return index_refresh(v->workspace->engine, v->config->name, err);
}

static ts_status collect_hit(void *context, const search_hit *hit, ts_error *err G_GNUC_UNUSED)
{
    buffer_add_sized(context, hit->user);
    return TS_OK;
}

/* This finds those whom the store no longer has. */
static ts_status review_indexed(review *r, ts_error *err)
{
    g_auto(selection) s = {0};
    g_auto(buffer) packed = {0};
    g_auto(user_list) users = {0};
    json_auto_t *query = NULL;
    TRY(selection_compile(r->view, r->who, &s, err));
    TRY(query_build(r->view->config->definitions, s.members, &query, err));
    const search_walk walk = {.index = r->view->config->name,
                              .query = query,
                              .wants_users = true,
                              .visit = collect_hit,
                              .context = &packed};
    TRY(search_walk_all(s.engine, &walk, err));
    user_list_unpack(&users, buffer_str(&packed));
    return review_users(r, users.items, users.count, err);
}

static ts_status conclude(const review *r, withheld *out, ts_error *err)
{
    if (r->suppressed)
        TRY(id_set_from_sorter(r->suppressed, &out->suppressed, err));
    return r->departed ? id_set_from_sorter(r->departed, &out->departed, err) : TS_OK;
}

ts_status withheld_find(store_view *v, const audience_selection *who, withheld *out, ts_error *err)
{
    g_auto(review) r = {.view = v, .who = who};
    TRY(review_uncomputed(&r, err));
    TRY(review_backlog(&r, err));
    TRY(refresh_index(v, err));
    if (r.is_rebuilding)
        TRY(review_indexed(&r, err));
    return conclude(&r, out, err);
}

ts_status withheld_among(store_view *v, const audience_selection *who, const str *users, size_t count,
                         withheld *out, ts_error *err)
{
    g_auto(review) r = {.view = v, .who = who};
    TRY(review_users(&r, users, count, err));
    return conclude(&r, out, err);
}

void withheld_free(withheld *w)
{
    id_set_free(w->suppressed);
    id_set_free(w->departed);
}
