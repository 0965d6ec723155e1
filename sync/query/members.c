#include "sync/query/members.h"

#include "mapping/base/lock.h"
#include "sync/base/sorter.h"
#include "sync/query/decision.h"
#include "sync/query/list_check.h"
#include "sync/query/text_notes.h"
#include "sync/query/unknown_ids.h"

ts_status members_among(const selection *s, const id_set *candidates, member_sink sink, ts_error *err)
{
    return decide_members(s, &(decision_request){sink, .candidates = candidates}, &(audience_size){0},
                          &(doubt_tally){0}, err);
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
    doubt_tally doubts = {0};
    TRY(decide_members(s, &(decision_request){sink, proposed ? proposed : s->who.only, unknown_ids}, size,
                       &doubts, err));
    if (proposed && !s->has_been_walked)
        text_notes_from_engine(s);
    if (!s->view->has_told_doubts && !s->has_been_walked)
        doubt_tally_tell(&doubts, s->view->workspace->observer);

    return TS_OK;
}

ts_status members_check_index(const selection *s, index_standing *out, ts_error *err)
{
    TRY(index_check_for_lists(s->view, out, err));
    return s->is_list ? list_check_restore(s->view, err) : TS_OK;
}

ts_status members_list(const selection *s, member_sink sink, audience_size *size, ts_error *err)
{
    /* With a cache, the engine would only slow a figure down. */
    const bool uses_cache = s->view->workspace->cache && !s->is_list;
    index_standing index = INDEX_USELESS;
    if (!s->has_been_walked && uses_cache)
        index_note_last_sync(s->view);
    else if (!s->has_been_walked)
        TRY(members_check_index(s, &index, err));
    return members_list_with(s, index, sink, size, err);
}
