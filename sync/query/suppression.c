/* The engine can only test `suppress` on documents. So for its figures the condition is widened by the ids of
 * the users whom the store leaves out for more than their documents show. */
#include "mapping/base/lock.h"
#include "mapping/compute/suppress/verdict.h"
#include "mapping/index/query.h"
#include "sync/base/parallel.h"
#include "sync/query/selection.h"

typedef struct {
    const selection *selection;
    suppress_judge *judges[PARALLEL_MAX_THREADS];
    pthread_mutex_t lock; /* guards what follows */
    GPtrArray *found;
    doubt_tally doubts;
} search;

void doubt_tally_add(doubt_tally *tally, str user)
{
    if (!tally->count++ || str_compare(user, str_of(tally->example)) < 0)
        g_snprintf(tally->example, sizeof tally->example, "%.*s", STR_ARG(user));
}

void doubt_tally_tell(const doubt_tally *tally, const observer *o)
{
    if (tally->count)
        observer_note(o,
                      "users who are suppressed because a row that may be their unsubscription could not be "
                      "read: %zu, such as %s",
                      tally->count, tally->example);
}

static ts_status judge_candidate(void *context, size_t thread, timeline *t, ts_error *err G_GNUC_UNUSED)
{
    search *s = context;
    if (!s->judges[thread])
        s->judges[thread] = judge_new(s->selection->rule);
    const suppress_verdict v = judge_user(s->judges[thread], t, NULL, s->selection->view->root.clock_us);
    if (!v.is_beyond_document)
        return TS_OK;
    HOLD_LOCK(&s->lock);
    g_ptr_array_add(s->found, g_strndup(t->user.data, t->user.size));
    if (v.is_in_doubt)
        doubt_tally_add(&s->doubts, t->user);
    return TS_OK;
}

/* Those whom the last sync listed, and those whom it has yet to compute; or NULL for everyone. */
static ts_status find_candidates(const store_view *v, id_set **out, ts_error *err)
{
    store *s = v->workspace->store;
    g_auto(store_states) states = {0};
    g_auto(user_list) users = {0};
    uint64_t kept[PARTITIONS], total = 0;
    TRY(states_load(s, &states, err));
    if (!store_view_is_judged(v, &states))
        return TS_OK;
    TRY(store_count(s, SET_KEPT, kept, &total, err));
    for (unsigned i = 0; i < PARTITIONS; i++) {
        if (kept[i])
            TRY(store_list(s, i, SET_KEPT, &users, err));
        if (states.of[i].next_due_us <= v->root.clock_us)
            TRY(store_list_due(s, i, v->root.clock_us, &users, err));
    }
    return id_set_of(users.items, users.count, out, err);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static ts_status search_store(const selection *chosen, ts_error *err)
{
    store_view *v = chosen->view;
    g_autoptr(id_set) candidates = NULL;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    TRY(find_candidates(v, &candidates, err));
    search s = {chosen, {judge_new(chosen->rule)}, PTHREAD_MUTEX_INITIALIZER, .found = found};
    const scan_request request = {candidates, judge_slots(s.judges[0]), .needs_document = true};
    const ts_status status = candidates && !id_set_size(candidates)
                                 ? TS_OK
                                 : store_view_scan(v, &request, judge_candidate, &s, err);
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
        judge_free(s.judges[i]);
    TRY(status);
    g_ptr_array_sort(found, by_text);
    v->also_suppressed = g_steal_pointer(&found);
    v->doubts = s.doubts;
    return TS_OK;
}

/* One list for each QUERY_MAX_TERMS of the users, who are in order. */
static const expr *or_any_of(const config *c, const expr *condition, const GPtrArray *users, arena *memory)
{
    expr *user_id = ARENA_NEW(memory, expr, 1);
    *user_id = (expr){.op = EXPR_TAG, .type = VALUE_STRING, .index = c->definitions->tag_count};
    value *ids = ARENA_NEW(memory, value, users->len);
    for (size_t i = 0; i < users->len; i++)
        ids[i] = value_string(arena_copy(memory, str_of(g_ptr_array_index(users, i))));
    for (size_t first = 0; first < users->len; first += QUERY_MAX_TERMS) {
        expr *list = (expr *)condition_of(memory, EXPR_IN, user_id, ids + first,
                                          MIN(users->len - first, QUERY_MAX_TERMS));
        list->shortcut = SHORTCUT_SORTED_IN;
        condition = condition_join(memory, EXPR_OR, condition, list);
    }
    return condition;
}

ts_status selection_find_also_suppressed(const selection *s, ts_error *err)
{
    store_view *v = s->view;
    if (!s->rule)
        return TS_OK;
    if (!v->also_suppressed)
        TRY(search_store(s, err));
    if (!v->has_told_doubts)
        doubt_tally_tell(&v->doubts, v->workspace->observer);
    v->has_told_doubts = true;
    return TS_OK;
}

static int compare_with_text(const void *user, const void *text)
{
    return str_compare(*(const str *)user, str_of(*(char *const *)text));
}

bool store_view_also_suppresses(const store_view *v, str user)
{
    const GPtrArray *users = v->also_suppressed;
    return users->len &&
           bsearch(&user, (const void *)users->pdata, users->len, sizeof(char *), compare_with_text);
}

static bool has_query(selection *s, const expr *condition)
{
    json_auto_t *query = NULL;
    return query_build(s->view->config->definitions, condition, &query, &s->why_not_engine) == TS_OK;
}

static ts_status widen_suppress(selection *s, ts_error *err)
{
    store_view *v = s->view;
    arena *memory = &s->owner.memory;
    s->members = s->condition;
    if (!s->rule)
        return TS_OK;
    TRY(selection_find_also_suppressed(s, err));
    g_assert(v->also_suppressed);
    s->suppress = or_any_of(v->config, s->rule->condition, v->also_suppressed, memory);
    s->members =
        condition_join(memory, EXPR_AND, s->condition, condition_of(memory, EXPR_NOT, s->suppress, NULL, 0));
    return TS_OK;
}

ts_status selection_prepare_for_engine(selection *s, ts_error *err)
{
    if (s->view->workspace->is_local)
        error_describe(&s->why_not_engine, TS_ERR_REFUSED, "--local uses no engine");
    else if (s->who.only || s->who.excluded)
        error_describe(&s->why_not_engine, TS_ERR_REFUSED, "there is a list of ids");
    if (!selection_suits_engine(s) || !has_query(s, s->condition) ||
        (s->rule && !has_query(s, s->rule->condition)))
        return TS_OK;
    TRY(widen_suppress(s, err));
    if (s->rule)
        has_query(s, s->members);
    return TS_OK;
}
