#include "sync/query/decision.h"

#include "mapping/base/lock.h"
#include "mapping/compute/suppress/verdict.h"
#include "mapping/lang/pattern.h"
#include "sync/base/parallel.h"
#include "sync/query/unknown_ids.h"
#include "sync/workspace/spelling_notes.h"

typedef struct {
    profiler *profiler;
    suppress_judge *judge; /* NULL without a rule */
    spelling_memory met;
    arena scratch;
    audience_size size;
} decider;

typedef struct {
    const selection *selection;
    decision_request request;
    bool *needed;    /* by tag: the wanted ones, and those that decide */
    spelling *names; /* NULL unless everyone is met */
    bool reads_id;
    decider *threads[PARALLEL_MAX_THREADS];
    pthread_mutex_t lock; /* guards the sink and what follows */
    doubt_tally *doubts;
    ts_error failure; /* of the sink, which then gets no more */
} decision;

static decider *decider_of(decision *d, size_t thread)
{
    const selection *s = d->selection;
    if (!d->threads[thread]) {
        d->threads[thread] = g_new0(decider, 1);
        d->threads[thread]->profiler = profiler_new_for(selection_definitions(s), d->needed);
        d->threads[thread]->judge = s->rule ? judge_new(s->rule) : NULL;
    }
    return d->threads[thread];
}

static ts_status test_condition(const decision *d, decider *me, const profile *user, bool *meets,
                                ts_error *err)
{
    const selection *s = d->selection;
    bool gave_up = user->gave_up && s->owner.asked; /* on a tag, a sync gives no document, and has said so */
    const expr_context context = {.values = user->values,
                                  .zone = s->view->config->definitions->zone,
                                  .scratch = &me->scratch,
                                  .gave_up = &gave_up};
    *meets = user->exists && (!s->condition || expr_holds_tree(s->condition, &context));
    if (d->names)
        spelling_meet_tags(d->names, &me->met, user->values);
    return gave_up ? pattern_refuse(profiler_gave_up_on(me->profiler), err) : TS_OK;
}

/* For one who meets the condition. */
static ts_status take(decision *d, decider *me, const profile *user, suppress_verdict judged, ts_error *err)
{
    const member_sink *sink = &d->request.sink;
    const id_set *excluded = d->selection->who.excluded;
    const bool is_excluded = excluded && id_set_has(excluded, user->user);
    const bool is_member = !judged.is_suppressed && !is_excluded;
    if (is_member && d->request.unknown_ids)
        TRY(unknown_ids_check(d->request.unknown_ids, user->user, err));
    me->size.suppressed += judged.is_suppressed && !is_excluded;
    me->size.excluded += is_excluded && !judged.is_suppressed;
    me->size.members += is_member;
    if (!judged.is_in_doubt && !(is_member && sink->visit))
        return TS_OK;
    HOLD_LOCK(&d->lock);
    if (judged.is_in_doubt)
        doubt_tally_add(d->doubts, user->user);
    TRY(error_copy(err, &d->failure));
    const ts_status status =
        is_member && sink->visit ? sink->visit(sink->context, user->user, user->values, err) : TS_OK;
    if (status != TS_OK)
        d->failure = *err;
    return status;
}

static ts_status decide_user(void *context, size_t thread, timeline *t, ts_error *err)
{
    decision *d = context;
    decider *me = decider_of(d, thread);
    const int64_t clock_us = d->selection->view->root.clock_us;
    profile user;
    bool meets = false;
    arena_reset(&me->scratch);
    profile_compute(me->profiler, t, clock_us, &user);
    if (d->names)
        spelling_meet_user(d->names, &me->met, t, NULL);
    TRY(test_condition(d, me, &user, &meets, err));
    return meets ? take(d, me, &user,
                        me->judge ? judge_user(me->judge, t, &user, clock_us) : (suppress_verdict){0}, err)
                 : TS_OK;
}

static ts_status decide_block(void *context, size_t thread, block_view users, ts_error *err)
{
    decision *d = context;
    decider *me = decider_of(d, thread);
    const store_view *v = d->selection->view;
    profile user;
    bool is_judge_loaded = false, takes_idle = false;
    arena_reset(&me->scratch);
    if (d->names)
        spelling_meet_block(d->names, &me->met, users.block);
    profiler_load_block(me->profiler, users, v->root.clock_us);
    profile_compute_idle(me->profiler, &user);
    TRY(test_condition(d, me, &user, &takes_idle, err));
    for (size_t i = 0;; i++) {
        i = takes_idle || d->reads_id ? i : profiler_next_busy_user(me->profiler, i);
        if (i >= users.block->user_count)
            return TS_OK;
        bool meets = !users.is_hidden || !users.is_hidden[i];
        if (meets) {
            profile_compute_in_block(me->profiler, i, &user);
            if (user.gave_up) /* which spoils the whole block */
                return pattern_refuse(profiler_gave_up_on(me->profiler), err);
            TRY(test_condition(d, me, &user, &meets, err));
        }
        if (!meets)
            continue;
        if (me->judge && !is_judge_loaded)
            profiler_load_block(judge_profiler(me->judge), users, v->root.clock_us);
        is_judge_loaded = true;
        const bool is_suppressed = me->judge && (judge_tags_in_block(me->judge, i, &me->scratch) ||
                                                 store_view_also_suppresses(v, user.user));
        TRY(take(d, me, &user, (suppress_verdict){.is_suppressed = is_suppressed}, err));
    }
}

static bool reads_id(const definitions *c, const expr *e)
{
    bool reads = e->op == EXPR_TAG && (e->index == definitions_own_count(c) ||
                                       (e->index > definitions_own_count(c) && c->tags[e->index].derived &&
                                        reads_id(c, c->tags[e->index].derived)));
    for (size_t i = 0; i < e->operand_count; i++)
        reads |= reads_id(c, e->operands[i]);
    return reads;
}

static void mark_needed(decision *d)
{
    const selection *s = d->selection;
    const definitions *c = selection_definitions(s);
    const member_sink *sink = &d->request.sink;
    for (size_t list = 0; list < G_N_ELEMENTS(sink->wanted); list++)
        for (size_t i = 0; i < sink->wanted[list].count; i++)
            profile_mark_tags(c, sink->wanted[list].items[i].subject, d->needed);
    if (s->condition)
        profile_mark_tags(c, s->condition, d->needed);
    for (size_t i = 0; s->rule && i < definitions_own_count(c); i++)
        d->needed[i] |= s->rule->wanted[i];
    d->reads_id = s->condition && reads_id(c, s->condition);
}

/* A list is always judged by the records themselves. */
static ts_status scan(decision *d, ts_error *err)
{
    const selection *s = d->selection;
    const decider *first = decider_of(d, 0);
    const size_t slot_count = s->view->config->definitions->slot_count;
    g_autofree bool *slots = g_memdup2(profiler_slots(first->profiler), slot_count);
    const bool *judged = first->judge ? judge_slots(first->judge) : NULL;
    for (size_t i = 0; judged && i < slot_count; i++)
        slots[i] |= judged[i];
    const bool takes_blocks = s->view->workspace->cache && !s->is_list && !d->request.candidates &&
                              profiler_takes_blocks(first->profiler) &&
                              (!first->judge || profiler_takes_blocks(judge_profiler(first->judge)));
    if (takes_blocks)
        TRY(selection_find_also_suppressed(s, err));
    const scan_request request = {d->request.candidates, slots, .needs_document = true,
                                  .visit_block = takes_blocks ? decide_block : NULL};
    return store_view_scan(s->view, &request, decide_user, d, err);
}

ts_status decide_members(const selection *s, const decision_request *request, audience_size *size,
                         doubt_tally *doubts, ts_error *err)
{
    const definitions *c = selection_definitions(s);
    g_autofree bool *needed = g_new0(bool, c->tag_count + 1);
    g_autoptr(spelling) names = request->candidates || s->has_been_walked ? NULL : spelling_new(c);
    decision d = {s, *request, needed, names, .lock = PTHREAD_MUTEX_INITIALIZER, .doubts = doubts};
    if (names)
        spelling_add_question(names, s->condition);
    for (size_t i = 0; names && i < request->sink.wanted[0].count; i++)
        spelling_add_question(names, request->sink.wanted[0].items[i].subject);
    mark_needed(&d);
    const ts_status status = scan(&d, err);
    *size = (audience_size){0};
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++) {
        g_autofree decider *done = d.threads[i];
        if (!done)
            continue;
        *size = (audience_size){size->members + done->size.members, size->suppressed + done->size.suppressed,
                                size->excluded + done->size.excluded};
        profiler_free(done->profiler);
        judge_free(done->judge);
        spelling_memory_free(&done->met);
        arena_free(&done->scratch);
    }
    if (names && status == TS_OK)
        spelling_report(&s->view->root, names, true, s->view->workspace->observer);
    return status;
}
