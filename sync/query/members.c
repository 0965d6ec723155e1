#include "sync/query/members.h"

#include "mapping/base/lock.h"
#include "mapping/compute/suppress/verdict.h"
#include "mapping/lang/pattern.h"
#include "sync/base/parallel.h"
#include "sync/base/sorter.h"
#include "sync/query/list_check.h"
#include "sync/query/text_notes.h"
#include "sync/query/unknown_ids.h"
#include "sync/workspace/spelling_notes.h"

typedef struct {
    const selection *selection;
    member_sink sink;

    const id_set *unknown_ids; /* of the list to exclude; may be NULL */
    bool *needed;              /* by tag: the wanted ones, and those that decide */
    profiler *profilers[PARALLEL_MAX_THREADS];
    suppress_judge *judges[PARALLEL_MAX_THREADS];
    spelling *names; /* NULL unless everyone is met */
    spelling_memory met[PARALLEL_MAX_THREADS];
    pthread_mutex_t lock; /* guards the sink and what follows */
    audience_size size;
    doubt_tally doubts;
    ts_error failure; /* of the sink, which then gets no more */
} decision;

static ts_status decide(void *context, size_t thread, timeline *t, ts_error *err)
{
    decision *d = context;
    const selection *s = d->selection;
    if (!d->profilers[thread])
        d->profilers[thread] = profiler_new_for(selection_definitions(s), d->needed);
    profile user;
    profile_compute(d->profilers[thread], t, s->view->root.clock_us, &user);
    if (!user.exists)
        return TS_OK;

    if (d->names)
        spelling_meet_user(d->names, &d->met[thread], t, user.values);
    bool gave_up = false;
    const expr_context values = {.values = user.values,
                                 .zone = s->view->config->definitions->zone,
                                 .scratch = t->scratch,
                                 .gave_up = &gave_up};
    const bool meets = !s->condition || expr_holds_tree(s->condition, &values);

    if (gave_up)
        return pattern_refuse(t->user, err);
    if (!meets)
        return TS_OK;
    if (s->rule && !d->judges[thread])
        d->judges[thread] = judge_new(s->rule);
    const suppress_verdict judged =
        s->rule ? judge_user(d->judges[thread], t, &user, s->view->root.clock_us) : (suppress_verdict){0};
    const bool is_suppressed = judged.is_suppressed;
    const bool is_excluded = s->who.excluded && id_set_has(s->who.excluded, t->user);
    const bool is_member = !is_suppressed && !is_excluded;
    if (is_member && d->unknown_ids)
        TRY(unknown_ids_check(d->unknown_ids, t->user, err));

    HOLD_LOCK(&d->lock);
    d->size.suppressed += is_suppressed && !is_excluded;
    d->size.excluded += is_excluded && !is_suppressed;
    d->size.members += is_member;
    if (judged.is_in_doubt)
        doubt_tally_add(&d->doubts, t->user);
    TRY(error_copy(err, &d->failure));
    const ts_status status =
        is_member && d->sink.visit ? d->sink.visit(d->sink.context, t->user, user.values, err) : TS_OK;
    if (status != TS_OK)
        d->failure = *err;
    return status;
}

/* `candidates` is NULL for everyone. */
static ts_status decide_all(decision *d, const id_set *candidates, ts_error *err)
{
    const selection *s = d->selection;
    const definitions *c = selection_definitions(s);
    g_autofree bool *needed = g_new0(bool, c->tag_count + 1);
    for (size_t list = 0; list < G_N_ELEMENTS(d->sink.wanted); list++)
        for (size_t i = 0; i < d->sink.wanted[list].count; i++)
            profile_mark_tags(c, d->sink.wanted[list].items[i].subject, needed);
    if (s->condition)
        profile_mark_tags(c, s->condition, needed);
    for (size_t i = 0; s->rule && i < definitions_own_count(c); i++)
        needed[i] |= s->rule->wanted[i];
    g_autoptr(spelling) names = d->names = candidates ? NULL : spelling_new(c);
    if (names)
        spelling_add_question(names, s->condition);
    d->needed = needed;
    d->profilers[0] = profiler_new_for(c, needed);
    pthread_mutex_init(&d->lock, NULL);

    d->judges[0] = s->rule ? judge_new(s->rule) : NULL;
    g_autofree bool *slots = g_memdup2(profiler_slots(d->profilers[0]), c->slot_count);
    const bool *judged = s->rule ? judge_slots(d->judges[0]) : NULL;
    for (size_t i = 0; judged && i < c->slot_count; i++)
        slots[i] |= judged[i];
    const scan_request request = {candidates, slots, .needs_document = true};
    const ts_status status = store_view_scan(s->view, &request, decide, d, err);
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++) {
        profiler_free(d->profilers[i]);
        judge_free(d->judges[i]);
        spelling_memory_free(&d->met[i]);
    }
    if (names && status == TS_OK && !s->has_been_walked)
        spelling_report(&s->view->root, names, true, s->view->workspace->observer);
    pthread_mutex_destroy(&d->lock);
    return status;
}

ts_status members_among(const selection *s, const id_set *candidates, member_sink sink, ts_error *err)
{
    return decide_all(&(decision){.selection = s, .sink = sink}, candidates, err);
}

static ts_status add_hit(void *ids, const search_hit *hit, ts_error *err)
{
    return sorter_add(*(sorter **)ids, hit->user, STR(""), err);
}

static void forget_hits(void *context)
{
    sorter **ids = context;
    sorter_free(*ids);
    *ids = sorter_new(SORTER_MEMORY_BYTES);
}

static ts_status search_ids(const selection *s, const json_t *query, id_set **out, ts_error *err)
{
    const workspace *w = s->view->workspace;
    g_autoptr(sorter) ids = sorter_new(SORTER_MEMORY_BYTES);
    const search_walk walk = {w->config->name,        query,
                              .wants_users = true,    .visit = add_hit,
                              .restart = forget_hits, .context = (void *)&ids};
    TRY(search_walk_all(w->engine, &walk, err));
    return id_set_from_sorter(ids, out, err);
}

/* The parts of an AND that the engine can answer, as a query that every member meets; or NULL. */
static json_t *necessary_query(const selection *s)
{
    const definitions *d = s->view->config->definitions;
    g_auto(arena) memory = {0};
    json_t *query = NULL;
    const expr *part = NULL;
    ts_error ignored;
    if (!s->condition || query_build(d, s->condition, &query, &ignored) == TS_OK ||
        s->condition->op != EXPR_AND)
        return query;
    for (size_t i = 0; i < MIN(s->condition->operand_count, QUERY_MAX_CLAUSES); i++) {
        json_auto_t *alone = NULL;
        if (query_build(d, s->condition->operands[i], &alone, &ignored) == TS_OK)
            part = condition_join(&memory, EXPR_AND, part, s->condition->operands[i]);
    }
    return part && query_build(d, part, &query, &ignored) == TS_OK ? query : NULL;
}

/* NULL if the engine cannot narrow the users down, for whatever reason. The count comes first also because a
 * refresh waits a minute for a shard that is not assigned, whereas a search fails at once. */
static id_set *propose(const selection *s)
{
    const workspace *w = s->view->workspace;
    g_auto(store_states) states = {0};
    json_auto_t *query = necessary_query(s);
    id_set *candidates = NULL;
    uint64_t count = 0;
    ts_error ignored;
    if (query && search_count(w->engine, w->config->name, query, &count, &ignored) == TS_OK &&
        states_load(w->store, &states, &ignored) == TS_OK && is_worth_fetching(count, &states) &&
        index_is_searchable(s->view))
        (void)search_ids(s, query, &candidates, &ignored);
    return candidates;
}

ts_status members_list_with(const selection *s, index_standing index, member_sink sink, audience_size *size,
                            ts_error *err)
{
    g_autoptr(id_set) unknown_ids = NULL;
    if (s->who.excluded && !s->who.trusts_ids)
        TRY(unknown_ids_find(s->view->workspace->store, s->who.excluded, &unknown_ids, err));

    g_autoptr(id_set) proposed = index == INDEX_CURRENT && !s->who.only ? propose(s) : NULL;

    decision d = {s, sink, .unknown_ids = unknown_ids};
    TRY(decide_all(&d, proposed ? proposed : s->who.only, err));
    if (proposed && !s->has_been_walked)
        text_notes_from_engine(s);
    if (!s->view->has_told_doubts && !s->has_been_walked)
        doubt_tally_tell(&d.doubts, s->view->workspace->observer);
    *size = d.size;
    return TS_OK;
}

ts_status members_check_index(const selection *s, index_standing *out, ts_error *err)
{
    TRY(index_check_for_lists(s->view, out, err));
    return s->is_list ? list_check_restore(s->view, err) : TS_OK;
}

ts_status members_list(const selection *s, member_sink sink, audience_size *size, ts_error *err)
{
    index_standing index = INDEX_USELESS;
    TRY(s->has_been_walked ? TS_OK : members_check_index(s, &index, err));
    return members_list_with(s, index, sink, size, err);
}
