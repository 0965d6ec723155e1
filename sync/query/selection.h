/* A selection once compiled, and the search that gives its figures. */
#pragma once

#include "mapping/compute/suppress/rule.h"
#include "mapping/index/query.h"
#include "mapping/model/names/asked.h"
#include "mapping/model/names/compile.h"
#include "sync/elastic/search.h"
#include "sync/query/audience.h"

typedef struct {
    store_view *view;

    audience_selection who; /* with its lists, or else these */
    id_set *only_followed, *excluded_followed;
    compiled owner;        /* callers compile their own expressions into it too */
    const expr *condition; /* NULL for everyone */
    suppress_rule *rule;   /* NULL when nobody is suppressed */
    bool is_list;
    bool has_been_walked; /* a caller sets it, so that a second walk gives no notes again */

    /* For the engine. */
    ts_error why_not_engine; /* its status is TS_OK if the engine can give the figures */
    const expr *suppress; /* the rule, and the users whom it leaves out for more than their documents show */
    const expr *members;  /* the condition less those; NULL for everyone */
} selection;

/* For figures. May ask Redis, for `suppress`. Borrows its arguments. Free `*s`, which starts zeroed, even on
 * failure. */
ts_status selection_compile(store_view *v, const audience_selection *who, selection *s, ts_error *err);
/* The same for a list that someone will act on: refuses while `suppress` may lack input. It leaves out the
 * part for the engine, which selection_prepare_for_engine adds. */
ts_status selection_compile_for_list(store_view *v, const audience_selection *who, selection *s,
                                     ts_error *err);
/* With neither that refusal nor that part. */
ts_status selection_compile_for_store(store_view *v, const audience_selection *who, selection *s,
                                      ts_error *err);
ts_status selection_prepare_for_engine(selection *s, ts_error *err);
static inline bool selection_suits_engine(const selection *s)
{
    return s->why_not_engine.status == TS_OK;
}

/* With the measures and computed values of all that has been compiled into its owner. */
static inline const definitions *selection_definitions(const selection *s)
{
    return asked_definitions(s->view->config->definitions, &s->owner);
}

void selection_free(selection *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(selection, selection_free)

/* Sets `aggregations[name]` to a filter for the condition, with `inner` (borrowed, may be NULL) under it. */
ts_status selection_add_filter(const selection *s, json_t *aggregations, const char *name,
                               const expr *condition, const json_t *inner, ts_error *err);
/* Searches once, for the size and for the members' `aggregations`, whose results the caller gets in
 * `*results`. Both may be NULL. Only if it suits the engine. */
ts_status selection_summarise(const selection *s, const json_t *aggregations, audience_size *size,
                              json_t **results, ts_error *err);

/* Reading an aggregation's results: `object[name][member]`, and a filter's count. */
static inline json_t *result_of(const json_t *object, const char *name, const char *member)
{
    return json_object_get(json_object_get(object, name), member);
}

static inline json_int_t result_count(const json_t *object, const char *name)
{
    return json_integer_value(result_of(object, name, "doc_count"));
}

/* Sets the view's `also_suppressed`, if the selection has a rule. */
ts_status selection_find_also_suppressed(const selection *s, ts_error *err);
bool store_view_also_suppresses(const store_view *v, str user);

void doubt_tally_add(doubt_tally *tally, str user);
void doubt_tally_tell(const doubt_tally *tally, const observer *o);
