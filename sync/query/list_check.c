#include "sync/query/list_check.h"

#include "mapping/compute/suppress/heard.h"
#include "mapping/compute/tags/feeds.h"
#include "sync/base/parallel.h"
#include "sync/workspace/journal_entry.h"
#include "sync/workspace/source_failures.h"
#include "sync/workspace/spelling_notes.h"

ts_status list_check_restore(const store_view *v, ts_error *err)
{
    const char *entry = json_string_value(json_array_get(v->restore.lost_inputs, 0));
    if (!entry)
        return TS_OK;
    g_autofree char *mark = journal_entry_mark(entry);
    error_describe(err, TS_ERR_REFUSED, "lists wait: Redis has been restored, and has lost the rows of %s",
                   name_in_mark(mark));
    error_hint(err, "run: tagsync sync");
    return TS_ERR_REFUSED;
}

/* The first source that `suppress` depends on of which the store lacks a part of what was read, or NULL. A
 * batch is confirmed after its steps, so the heads are read before the states. */
static ts_status find_unfinished(const store_view *v, const suppress_rule *rule, store_states *states,
                                 const stored_source **found, ts_error *err)
{
    const catalog *c = v->root.catalog;
    g_autofree source_head *heads = g_new0(source_head, c->sources->len);
    for (size_t i = 0; i < c->sources->len; i++)
        if (source_feeds_tags(c, catalog_source(c, i), rule->definitions, rule->wanted))
            TRY(store_load_source(v->workspace->store, catalog_source(c, i)->number, &heads[i], NULL, NULL,
                                  err));
    TRY(states_load(v->workspace->store, states, err));
    *found = NULL;
    for (size_t i = c->sources->len; i--;) {
        bool lacks = heads[i].batch > heads[i].confirmed;
        for (size_t p = 0; p < PARTITIONS; p++)
            lacks |= state_mark(&states->of[p], catalog_source(c, i)->number) < heads[i].marks[p];
        *found = lacks ? catalog_source(c, i) : *found;
    }
    return TS_OK;
}

/* A run that is still at it holds nothing up. One may end, and the next begin, between any two of these
 * looks. */
static ts_status check_finished(const store_view *v, const suppress_rule *rule, store_states *states,
                                ts_error *err)
{
    enum { LOOKS = 3 };
    const stored_source *source = NULL;
    for (size_t i = 0; i < LOOKS; i++) {
        bool is_held = false;
        TRY(find_unfinished(v, rule, states, &source, err));
        g_autofree char *lease = source ? lease_of_source(source->name) : NULL;
        if (source)
            TRY(leases_any_held(v->workspace->store, lease, &is_held, err));
        if (!source || is_held)
            return TS_OK;
    }
    error_describe(err, TS_ERR_REFUSED, LISTS_WAIT "the store has only a part of what source %s last gave",
                   source->name);
    error_hint(err, "run: tagsync sync");
    return TS_ERR_REFUSED;
}

typedef struct {
    const store_view *view;
    spelling *names;
    spelling_memory threads[PARALLEL_MAX_THREADS];
} name_survey;

static ts_status meet_user(void *context, size_t thread, timeline *t, ts_error *err G_GNUC_UNUSED)
{
    name_survey *s = context;
    value *values =
        t->has_imports ? ARENA_NEW0(t->scratch, value, s->view->config->definitions->tag_count) : NULL;
    timeline_imported_values(t, s->view->root.clock_us, values, &(int64_t){NEVER_US});
    spelling_meet_user(s->names, &s->threads[thread], t, values);
    return TS_OK;
}

ts_status spelling_survey(const store_view *v, spelling *names, ts_error *err)
{
    name_survey s = {v, .names = names};
    const ts_status status =
        spelling_names(names)->len ? store_view_scan(v, &(scan_request){0}, meet_user, &s, err) : TS_OK;
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
        spelling_memory_free(&s.threads[i]);
    return status;
}

typedef struct {
    const suppress_rule *rule;
    int64_t clock_us;
} alias_search;

static ts_status refuse_if_heard(void *context, size_t thread G_GNUC_UNUSED, timeline *t, ts_error *err)
{
    const alias_search *s = context;
    if (!heard_has_any(s->rule, t->record, s->clock_us))
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED,
                   LISTS_WAIT "no sync has applied this `suppress` to those who share the alias %.*s",
                   STR_ARG(t->user));
    error_hint(err, "run: tagsync sync");
    return TS_ERR_REFUSED;
}

/* An unsubscription by an alias is in the users' records only once its letters have arrived. */
static ts_status check_aliases(const store_view *v, const suppress_rule *rule, const store_states *states,
                               ts_error *err)
{
    store *s = v->workspace->store;
    uint64_t letters = 0;
    bool was_held = false, is_held = false;
    TRY(leases_any_held(s, NULL, &was_held, err));
    TRY(store_count(s, SET_OWED, NULL, &letters, err));
    TRY(leases_any_held(s, NULL, &is_held, err));
    if (letters && !was_held && !is_held) {
        error_describe(err, TS_ERR_REFUSED,
                       LISTS_WAIT "a run was cut short while it joined aliases to their users");
        error_hint(err, "run: tagsync sync");
        return TS_ERR_REFUSED;
    }
    const bool is_being_applied =
        (was_held || is_held) && g_strcmp0(v->root.catalog->suppress, v->config->suppress_text) == 0;
    return store_view_is_judged(v, states) || is_being_applied
               ? TS_OK
               : store_view_scan(v, &(scan_request){0}, refuse_if_heard,
                                 &(alias_search){rule, v->root.clock_us}, err);
}

ts_status list_check(const store_view *v, const suppress_rule *rule, ts_error *err)
{
    g_auto(store_states) states = {0};
    TRY(source_failures_check(&v->root, rule, err));

    TRY(check_finished(v, rule, &states, err));
    if (rule->definitions->alias_kinds)
        TRY(check_aliases(v, rule, &states, err));
    g_autoptr(spelling) names = spelling_of_root(&v->root, rule->definitions, rule);
    if (!store_view_is_judged(v, &states))
        TRY(spelling_survey(v, names, err));
    return spelling_check(&v->root, names, err);
}
