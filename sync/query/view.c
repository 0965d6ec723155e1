#include "sync/query/view.h"

#include "mapping/model/alias.h"
#include "mapping/model/user_id.h"
#include "mapping/timeline/record.h"

enum { USERS_A_TRIP = 1024, HEAVY_RECORD_BYTES = 64 << 10, OLD_CLOCK_HOURS = 26 };

/* Holds one user's profile until it computes the next. */
typedef struct profile_slot {
    record *record;
    profiler *profiler;
    const char *packed; /* what it holds, in the current replies; or NULL */
    timeline *timeline;
    profile profile;
} profile_slot;

static void profile_slot_free(profile_slot *slot)
{
    record_free(slot->record);
    profiler_free(slot->profiler);
    g_free(slot);
}

void store_view_ask(store_view *v, const definitions *asked)
{
    g_clear_pointer(&v->usual, profile_slot_free);
    g_clear_pointer(&v->heavy, profile_slot_free);
    v->with_asked = asked;
}

static void forget_definitions(store_view *v)
{
    store_view_ask(v, NULL);
    root_free(&v->root);
    config_free(v->config);
}

/* On failure the view stays as it was. */
static ts_status load(store_view *v, ts_error *err)
{
    g_auto(store_root) loaded = {0};
    g_autoptr(config) stored = NULL;
    TRY(root_load(v->workspace->store, &loaded, err));
    TRY(workspace_stored_config(v->workspace, &loaded, &stored, err));

    forget_definitions(v);
    v->index_trusted_until_us = 0;
    v->root = loaded;
    loaded = (store_root){0};
    v->config = g_steal_pointer(&stored);
    v->config->audiences.find_percentile = store_view_find_percentile;
    v->config->audiences.context = v;
    return TS_OK;
}

ts_status store_view_open(workspace *w, store_view **out, ts_error *err)
{
    g_autoptr(store_view) v = g_new0(store_view, 1);
    v->workspace = w;
    v->texts_found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    *out = NULL;
    TRY(load(v, err));
    TRY(restore_check_update(&v->restore, w, &v->root, err));
    *out = g_steal_pointer(&v);
    return TS_OK;
}

void store_view_free(store_view *v)
{
    if (!v)
        return;
    forget_definitions(v);
    g_clear_pointer(&v->also_suppressed, g_ptr_array_unref);
    restore_check_clear(&v->restore);
    g_hash_table_unref(v->texts_found);
    text_table_free(&v->asked);
    user_list_free(&v->followed);
    operations_free(&v->reads);
    g_free(v);
}

ts_status store_view_refresh(store_view *v, ts_error *err)
{
    bool needs_loading = false;
    g_autofree char *token = g_strdup(root_note(&v->root, "token"));
    TRY(root_refresh(v->workspace->store, &v->root, &needs_loading, err));
    if (needs_loading || !g_str_equal(token, root_note(&v->root, "token")))
        g_clear_pointer(&v->also_suppressed, g_ptr_array_unref);
    v->has_told_doubts = false;
    if (needs_loading)
        TRY(load(v, err));
    return restore_check_update(&v->restore, v->workspace, &v->root, err);
}

static profile_slot *open_slot(store_view *v, profile_slot **slot)
{
    if (!*slot) {
        *slot = g_new(profile_slot, 1);
        **slot =
            (profile_slot){.record = record_new(v->root.catalog),
                           .profiler = profiler_new(v->with_asked ? v->with_asked : v->config->definitions)};
    }
    return *slot;
}

void store_view_write(store_view *v, const profile *user, buffer *out)
{
    profile_write(open_slot(v, &v->usual)->profiler, user, out);
}

static ts_status compute(store_view *v, str user, str packed, const profile_slot **out, ts_error *err)
{
    const bool is_heavy = packed.size > HEAVY_RECORD_BYTES;
    profile_slot *slot = open_slot(v, is_heavy ? &v->heavy : &v->usual);
    if (!is_heavy || slot->packed != packed.data) {
        TRY(record_load(slot->record, user, packed, err));
        restore_check_erase(&v->restore, v->workspace->store, slot->record);
        slot->timeline = record_timeline(slot->record);
        profile_compute(slot->profiler, slot->timeline, v->root.clock_us, &slot->profile);
        slot->packed = packed.data;
    }
    *out = slot;
    return TS_OK;
}

static bool has_document(const store_view *v, const profile_slot *slot)
{
    return slot->profile.exists && holder_has_document(slot->record->holder, v->config->definitions);
}

static ts_status fetch_named(store_view *v, view_freshness freshness, const str *users, size_t count,
                             const str **records, ts_error *err)
{
    bool is_old = false;
    if (v->heavy)
        v->heavy->packed = NULL;
    TRY(store_get(v->workspace->store, users, count, &v->reads, records, &v->root, &is_old, err));
    const bool has_connected = v->restore.dials != store_dials(v->workspace->store);
    if ((is_old || has_connected || v->restore.is_unanswered) && freshness == VIEW_LATEST)
        return store_view_refresh(v, err);
    return has_connected || v->restore.is_unanswered
               ? restore_check_update(&v->restore, v->workspace, &v->root, err)
               : TS_OK;
}

/* `*users` become the users of those that are aliases. */
static ts_status fetch(store_view *v, view_freshness freshness, const str **users, size_t count,
                       const str **records, ts_error *err)
{
    const char *const *kinds = v->config->definitions->alias_kinds;
    user_list *followed = &v->followed;
    if (!kinds)
        return fetch_named(v, freshness, *users, count, records, err);
    followed->count = 0;
    arena_reset(&followed->copies);
    for (size_t i = 0; i < count; i++)
        user_list_borrow(followed, alias_respell(kinds, (*users)[i], &followed->copies));
    *users = followed->items;
    TRY(fetch_named(v, freshness, *users, count, records, err));
    bool follows = false;
    for (size_t i = 0; i < count; i++) {
        const str owner = record_latest_owner_of((*records)[i]);
        follows |= owner.size > 0;
        followed->items[i] = owner.size ? arena_copy(&followed->copies, owner) : followed->items[i];
    }
    return follows ? fetch_named(v, freshness, *users, count, records, err) : TS_OK;
}

ts_status store_view_get(store_view *v, view_freshness freshness, const str *users, size_t count,
                         profile_visitor visit, void *context, ts_error *err)
{
    text_table *asked = &v->asked;
    for (size_t first = 0; first < count; first += USERS_A_TRIP) {
        const size_t end = MIN(count, first + USERS_A_TRIP);
        text_table_clear(asked);
        for (size_t i = first; i < end; i++)
            text_table_add(asked, users[i]);
        const str *records = NULL, *names = asked->texts;
        TRY(fetch(v, first ? VIEW_AS_IT_IS : freshness, &names, asked->count, &records, err));

        for (size_t i = first; i < end; i++) {
            const profile_slot *found = NULL;
            const uint32_t at = text_table_find(asked, users[i]);
            TRY(compute(v, names[at], records[at], &found, err));
            TRY(visit(context, i, has_document(v, found) ? &found->profile : NULL, err));
        }
    }
    return TS_OK;
}

static ts_status get_one(store_view *v, view_freshness freshness, str user, const char *typed,
                         const profile_slot **out, ts_error *err)
{
    const str *records = NULL, *name = &user;
    TRY(fetch(v, freshness, &name, 1, &records, err));
    TRY(compute(v, *name, records[0], out, err));
    const holder_kind holder = (*out)->record->holder;
    if (holder == HOLDER_PLACEHOLDER)
        return error_set(err, TS_ERR_NOT_FOUND, "\"%s\" is a placeholder: it is linked to more than %d users",
                         typed, ALIAS_MAX_USERS);
    if ((*out)->profile.exists && holder != HOLDER_LINKED)
        return TS_OK;
    error_describe(err, TS_ERR_NOT_FOUND, "there is no user \"%s\"", typed);
    const char *const *kinds = v->config->definitions->alias_kinds;
    if (kinds && !name_is_alias(kinds, user))
        error_hint(err, "if that is an alias, say its kind, as in --alias %s", kinds[0]);
    return TS_ERR_NOT_FOUND;
}

ts_status store_view_get_document(store_view *v, str user, const char *typed, buffer *out, ts_error *err)
{
    const profile_slot *found = NULL;
    TRY(get_one(v, VIEW_LATEST, user, typed, &found, err));
    if (!has_document(v, found)) {
        error_describe(err, TS_ERR_NOT_FOUND, "\"%s\" is a visitor: no user has it now", typed);
        error_hint(err, "tagsync events shows what they did; with visitors: true they get a document");
        return TS_ERR_NOT_FOUND;
    }
    store_view_write(v, &found->profile, out);
    return TS_OK;
}

ts_status store_view_get_timeline(store_view *v, const char *typed, timeline **out, ts_error *err)
{
    const profile_slot *found = NULL;
    str user;
    if (user_id_normalise(str_of(typed), &user, err) != TS_OK)
        return err->status = TS_ERR_CONFIG;
    TRY(get_one(v, VIEW_AS_IT_IS, user, typed, &found, err));
    *out = found->timeline;
    return TS_OK;
}

ts_status store_view_get_stored(store_view *v, str user, timeline **out, ts_error *err)
{
    const profile_slot *found = NULL;
    const str *records = NULL, *name = &user;
    TRY(fetch(v, VIEW_AS_IT_IS, &name, 1, &records, err));
    TRY(compute(v, *name, records[0], &found, err));
    *out = found->timeline;
    return TS_OK;
}

bool store_view_is_judged(const store_view *v, const store_states *states)
{
    const catalog *c = v->root.catalog;
    return g_strcmp0(c->suppress, v->config->suppress_text) == 0 && states->total.swept >= c->sweep;
}

void store_view_note_if_old(const store_view *v)
{
    if (!v->workspace->is_local && root_now_us(&v->root) - v->root.clock_us > OLD_CLOCK_HOURS * HOUR_US)
        observer_note(v->workspace->observer,
                      "the tags are old: they are as of %s, the clock of the last sync",
                      time_text_of(v->root.clock_us, v->config->definitions->zone).text);
}
