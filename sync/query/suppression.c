/* Only two kinds of user can differ from the index: those in a partition's `unreadable`, and those who are
 * due before the latest input. Notes in the store's root say whether there are any, so usually Redis is not
 * asked. */
#include "sync/query/selection.h"

#include "mapping/timeline/record.h"
#include "sync/store/store.h"
#include "sync/workspace/source_failures.h"

typedef struct {
    store_view *view;
    bool *wanted;     /* the tags that `suppress` reads */
    int64_t later_us; /* the latest input that it could read, but no later than now nor before the clock */
    const expr *at_clock, *at_later;
    record *record;
    profiler *profiler;
    GPtrArray *found;
    size_t unreadable_count;
    const char *unreadable_user;
} search;

static void search_clear(search *s)
{
    record_free(s->record);
    profiler_free(s->profiler);
    g_clear_pointer(&s->found, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search, search_clear)

static bool holds(search *s, timeline *t, const expr *condition, int64_t clock_us, bool *exists)
{
    profile user;
    profile_compute(s->profiler, t, clock_us, &user);
    *exists = user.exists;
    return user.exists &&
           expr_holds_tree(condition, &(expr_context){.values = user.values, .scratch = t->scratch});
}

static ts_status judge_user(void *context, str user, str packed, const partition_state *state G_GNUC_UNUSED,
                            ts_error *err)
{
    search *s = context;
    TRY(record_load(s->record, user, packed, err));
    timeline *t = record_timeline(s->record);
    bool exists = false;
    const bool is_unreadable = timeline_has_unreadable(t, s->later_us, s->wanted);
    if ((!is_unreadable && !holds(s, t, s->at_later, s->later_us, &exists)) ||
        holds(s, t, s->at_clock, s->view->root.clock_us, &exists) || !exists)
        return TS_OK;
    char *copy = g_strndup(user.data, user.size);
    g_ptr_array_add(s->found, copy);
    s->unreadable_count += is_unreadable;
    s->unreadable_user = is_unreadable ? copy : s->unreadable_user;
    return TS_OK;
}

static ts_status search_partition(search *s, unsigned partition, const partition_state *state,
                                  bool has_unreadable, ts_error *err)
{
    workspace *w = s->view->workspace;
    g_auto(user_list) users = {0};
    if (has_unreadable)
        TRY(store_list(w->store, partition, SET_UNREADABLE, &users, err));
    if (state->next_due_us <= s->later_us)
        TRY(store_list_due(w->store, partition, s->later_us, &users, err));
    g_auto(text_table) distinct = {0};
    for (size_t i = 0; i < users.count; i++)
        text_table_add(&distinct, users.items[i]);
    return store_fetch(w->store, partition, state, distinct.texts, distinct.count, judge_user, s, err);
}

static void tell_why(const search *s)
{
    const observer *o = s->view->workspace->observer;
    if (s->unreadable_count)
        observer_note(o,
                      "users who are suppressed until a readable value arrives for a tag that `suppress` "
                      "reads: %zu, such as %s",
                      s->unreadable_count, s->unreadable_user);
    if (s->found->len > s->unreadable_count)
        observer_note(o, "users who are suppressed by input dated after the clock of the last sync: %zu",
                      s->found->len - s->unreadable_count);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static ts_status search_store(search *s, ts_error *err)
{
    store_view *v = s->view;
    g_auto(store_states) states = {0};
    s->record = record_new(v->root.catalog);
    s->profiler = profiler_new_for(v->config->definitions, s->wanted);
    s->found = g_ptr_array_new_with_free_func(g_free);
    uint64_t unreadable[PARTITIONS], total = 0;
    TRY(states_load(v->workspace->store, &states, err));
    TRY(store_count(v->workspace->store, SET_UNREADABLE, unreadable, &total, err));
    for (unsigned i = 0; i < PARTITIONS; i++)
        TRY(search_partition(s, i, &states.of[i], unreadable[i] > 0, err));
    tell_why(s);
    g_ptr_array_sort(s->found, by_text);
    v->also_suppressed = g_steal_pointer(&s->found);
    return TS_OK;
}

/* Sets later_us, and returns whether the store can know more than the index. */
static bool is_worth_a_search(search *s)
{
    const config *c = s->view->config;
    const store_root *m = &s->view->root;
    bool reads_imports = false, reads_events = false;
    for (size_t i = 0; i < c->definitions->tag_count; i++) {
        reads_imports |= s->wanted[i] && c->definitions->tags[i].origin == TAG_IMPORTED;
        reads_events |= s->wanted[i] && (c->definitions->tags[i].origin == TAG_MEASURE ||
                                         c->definitions->tags[i].origin == TAG_FUNNEL);
    }
    const int64_t import_us = reads_imports ? note_number(m, NOTE_LAST_IMPORT, INT64_MIN) : INT64_MIN;
    const int64_t event_us = reads_events ? note_number(m, NOTE_LAST_EVENT, INT64_MIN) : INT64_MIN;
    const int64_t latest_us = MAX(import_us, event_us), now_us = root_now_us(m);
    s->later_us = MAX(s->view->root.clock_us, MIN(latest_us, now_us));
    return s->later_us > s->view->root.clock_us || (reads_imports && *note_text(m, NOTE_UNREADABLE));
}

/* When a column is renamed or left out of an export, everyone loses the tag, and would be mailable. */
static ts_status check_tags_are_there(const search *s, ts_error *err)
{
    const config *c = s->view->config;
    for (size_t i = 0; i < c->definitions->tag_count; i++) {
        const stored_source *source =
            s->wanted[i] ? catalog_find_dropper(s->view->root.catalog, i, s->view->root.clock_us) : NULL;
        if (!source)
            continue;
        error_describe(err, TS_ERR_CONFIG, "the newest snapshot of source %s no longer has %s", source->name,
                       c->definitions->tags[i].name);
        error_hint(err, "export it with that column and sync, or change `suppress`");
        return TS_ERR_CONFIG;
    }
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

ts_status suppression_compile(store_view *v, compiled *owner, const expr **out, ts_error *err)
{
    const config *c = v->config;
    g_auto(search) s = {.view = v, .wanted = ARENA_NEW0(&owner->memory, bool, c->definitions->tag_count + 1)};
    TRY(compile_audience(c->definitions, c->audiences, c->suppress, v->root.clock_us, owner, &s.at_clock,
                         err));
    *out = s.at_clock;
    profile_mark_tags(c->definitions, s.at_clock, s.wanted);
    TRY(check_tags_are_there(&s, err));
    if (!v->also_suppressed && is_worth_a_search(&s)) {
        TRY(compile_audience(c->definitions, c->audiences, c->suppress, s.later_us, owner, &s.at_later, err));
        TRY(search_store(&s, err));
    }
    if (v->also_suppressed && v->also_suppressed->len)
        *out = or_any_of(c, s.at_clock, v->also_suppressed, &owner->memory);
    return TS_OK;
}

ts_status suppression_require_input(store_view *v, const expr *suppress, ts_error *err)
{
    g_autofree bool *wanted = g_new0(bool, v->config->definitions->tag_count + 1);
    profile_mark_tags(v->config->definitions, suppress, wanted);
    return source_failures_check(&v->root, wanted, err);
}
