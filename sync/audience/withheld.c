#include "sync/audience/withheld.h"

#include "sync/audience/selection.h"
#include "sync/audience/sorter.h"
#include "sync/store/keys.h"

typedef struct {
    store_view *view;
    audience_selection everyone;
    selection selection;
    const config *compiled_for;
    user_list users;
    arena scratch;
    sorter *found; /* NULL until there is one */
} review;

static ts_status review_user(void *context, size_t position, timeline *t, const profile *user, ts_error *err)
{
    (void)t;
    review *r = context;
    if (r->compiled_for != r->view->config) {
        selection_free(&r->selection);
        TRY(selection_compile(r->view, &r->everyone, &r->selection, err));
        r->compiled_for = r->view->config;
    }
    const expr *suppress = r->selection.suppress;
    arena_reset(&r->scratch);
    if (user && !(suppress &&
                  expr_holds_tree(suppress, &(expr_context){.values = user->values, .scratch = &r->scratch})))
        return TS_OK;
    if (!r->found)
        r->found = sorter_new(SORTER_MEMORY_BYTES);
    return sorter_add(r->found, r->users.items[position], STR(""), err);
}

static ts_status review_partition(review *r, unsigned partition, ts_error *err)
{
    const workspace *w = r->view->workspace;
    g_auto(redis_commands) q = {0};
    const size_t asked_pending = partition_command(&q, "HVALS", w, partition, "pending");
    const size_t asked_parked = partition_command(&q, "HKEYS", w, partition, "parked");
    TRY(observer_check(w->observer, err));
    TRY(redis_run(w->redis, &q, err));
    const redisReply *groups = redis_reply(&q, asked_pending), *parked = redis_reply(&q, asked_parked);
    r->users.count = 0;
    for (size_t i = 0; i < groups->elements; i++)
        user_list_unpack(&r->users, reply_str(groups->element[i]));
    for (size_t i = 0; i < parked->elements; i++)
        *VECTOR_PUSH(&r->users) = reply_str(parked->element[i]);
    return r->users.count ? store_view_get(r->view, r->users.items, r->users.count, review_user, r, err)
                          : TS_OK;
}

static ts_status review_backlog(review *r, id_set **out, ts_error *err)
{
    uint64_t pending[PARTITIONS], parked[PARTITIONS], total = 0;
    TRY(partition_lengths(r->view->workspace, "pending", pending, &total, err));
    TRY(partition_lengths(r->view->workspace, "parked", parked, &total, err));
    for (unsigned p = 0; p < PARTITIONS; p++)
        if (pending[p] || parked[p])
            TRY(review_partition(r, p, err));
    return r->found ? id_set_from_sorter(r->found, out, err) : TS_OK;
}

ts_status withheld_find(store_view *v, const audience_selection *who, id_set **out, ts_error *err)
{
    review r = {.view = v, .everyone.include_suppressed = who->include_suppressed};
    *out = NULL;
    const ts_status status = review_backlog(&r, out, err);
    selection_free(&r.selection);
    user_list_free(&r.users);
    arena_free(&r.scratch);
    sorter_free(r.found);
    return status;
}
