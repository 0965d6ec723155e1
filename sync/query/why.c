/* Why one user is in an audience, or is not. */
#include "mapping/compute/why.h"

#include "mapping/compute/suppress/verdict.h"
#include "mapping/lang/pattern.h"
#include "sync/query/selection.h"

static ts_status explain(const store_view *v, const definitions *d, const expr *condition, timeline *t,
                         bool *holds, json_t **clauses, ts_error *err)
{
    g_autoptr(profiler) p = profiler_new(d);
    profile user;
    profile_compute(p, t, v->root.clock_us, &user);
    const expr_context context = {
        .values = user.values, .zone = d->zone, .scratch = t->scratch, .gave_up = &user.gave_up};
    *holds = user.exists && (!condition || expr_holds_tree(condition, &context));
    *clauses = why_clauses(condition, &context);
    return user.gave_up ? pattern_refuse(t->user, err) : TS_OK;
}

ts_status audience_why(store_view *v, const audience_selection *who, const char *user, json_t **out,
                       ts_error *err)
{
    g_auto(selection) s = {0};
    json_auto_t *clauses = NULL, *suppress = NULL;
    timeline *t = NULL;
    bool meets = false;
    TRY(selection_compile_for_store(v, who, &s, err));
    TRY(store_view_get_timeline(v, user, &t, err));
    if (!holder_has_document(t->record->holder, v->config->definitions))
        return error_set(err, TS_ERR_NOT_FOUND, "\"%s\" is a visitor, and visitors are in no audience", user);
    TRY(explain(v, selection_definitions(&s), s.condition, t, &meets, &clauses, err));
    g_autoptr(suppress_judge) judge = s.rule ? judge_new(s.rule) : NULL;
    const bool is_suppressed = judge && judge_user(judge, t, NULL, v->root.clock_us).is_suppressed;
    if (s.rule)
        TRY(explain(v, s.rule->definitions, s.rule->condition, t, &(bool){false}, &suppress, err));
    *out = json_pack("{ss% sb sb sO sO*}", "user_id", t->user.data, t->user.size, "member",
                     meets && !is_suppressed, "suppressed", is_suppressed, "clauses", clauses, "suppress",
                     suppress);
    return TS_OK;
}
