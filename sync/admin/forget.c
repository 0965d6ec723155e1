/* Erases in the order that does most good soonest: the store, which from then on refuses the users' old rows;
 * the index and the engine's copy of the erasures; and last what a running sync may be holding. */
#include "mapping/model/alias.h"
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/elastic/control.h"
#include "sync/ingest/exchange.h"
#include "sync/ingest/progress.h"
#include "sync/ingest/words.h"
#include "sync/source/rejects.h"
#include "sync/store/store.h"

typedef struct {
    maintenance maintenance;
    const str *users;
    size_t count;
    int64_t erased_us;
    text_table by_partition[PARTITIONS];
    user_list aliases; /* that they had */
} erasing;

static void erasing_clear(erasing *e)
{
    for (size_t i = 0; i < PARTITIONS; i++)
        text_table_free(&e->by_partition[i]);
    user_list_free(&e->aliases);
    maintenance_clear(&e->maintenance);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(erasing, erasing_clear)

static ts_status erase_partition(worker *w, void *context, ts_error *err)
{
    const erasing *e = context;
    const text_table *users = &e->by_partition[w->partition];
    const step erase = {
        .kind = STEP_ERASE, .users = users->texts, .count = users->count, .erased_us = e->erased_us};
    return users->count ? step_run_all(w, &erase, err) : TS_OK;
}

/* A ledger names the user of each last line that had no line end. */
static ts_status scrub_ledgers(void *context, operations *along, ts_error *err)
{
    const erasing *e = context;
    const loaded_store *ls = &e->maintenance.stored;
    for (size_t i = 0; i < ls->root.catalog->sources->len; i++) {
        g_auto(source_progress) progress = {0};
        TRY(progress_load(ls->workspace->store, catalog_source(ls->root.catalog, i)->number, &progress, err));
        TRY(progress_forget_erased(ls->workspace->store, ls->config->definitions, &progress, err));
        if (!checkpoint_has_changes(progress.checkpoint))
            continue;
        g_auto(buffer) changes = {0};
        progress_check(&progress, &ls->states);
        progress_begin_batch(&progress, &changes);
        progress.head.confirmed = progress.head.batch;
        progress_write(&progress, buffer_str(&changes), along);
    }
    return TS_OK;
}

static ts_status save_in_engine(const workspace *w, const erasing *e, ts_error *err)
{
    g_auto(arena) memory = {0};
    erasure *erased = ARENA_NEW(&memory, erasure, e->count),
            *links = ARENA_NEW(&memory, erasure, e->aliases.count);
    TRY(erasures_find(w->store, e->users, e->count, erased, err));
    TRY(erasures_find_links(w->store, e->aliases.items, e->aliases.count, links, &memory, err));
    bulk_group *entries = bulk_group_new(0, 0);
    for (size_t i = 0; i < e->count; i++)
        control_add_erasure(entries, str_of(erasure_id_of(w->store, e->users[i]).text), erased[i]);
    for (size_t i = 0; i < e->aliases.count; i++)
        if (links[i].time_us != NOT_ERASED)
            control_add_erasure(entries, str_of(erasure_id_of_links(w->store, e->aliases.items[i]).text),
                                links[i]);
    TRY(control_write(w->engine, entries, err));
    return control_refresh(w->engine, err);
}

static ts_status erase_in_engine(erasing *e, bool was_saved, ts_error *err)
{
    maintenance *m = &e->maintenance;
    loaded_store *ls = &m->stored;
    if (m->delivery.failure.status == TS_OK && was_saved) {
        TRY(save_in_engine(ls->workspace, e, err));
        TRY(record_note(ls, ON_ERASURES_SAVED, NULL, err));
    }
    TRY(delivery_open(&m->delivery, true, err));
    return delivery_finish(&m->delivery,
                           (delivery_plan){.filed_before_us = NEVER_US, .audits = true, .erases = true}, err);
}

static ts_status erase_locally(erasing *e, ts_error *err)
{
    maintenance *m = &e->maintenance;
    TRY(maintenance_hold_sources(m->leases, m->stored.root.catalog, err));
    g_auto(user_list) names = {0};
    for (size_t i = 0; i < e->count; i++)
        user_list_borrow(&names, e->users[i]);
    for (const str *alias = e->aliases.items; alias < VECTOR_END(&e->aliases); alias++) {
        user_list_borrow(&names, *alias);
        user_list_borrow(&names, str_of(strchr(alias->data, ':') + 1)); /* as a broken row has it */
    }
    TRY(rejects_forget(m->stored.workspace->config, names.items, names.count, err));
    TRY(loaded_store_edit(&m->stored, scrub_ledgers, e, err));
    return words_drop_unused(&m->stored, err);
}

/* Letters that were owed before may change other erasures, which then have to be saved too. */
static ts_status erase_records(erasing *e, pass *p, bool *was_saved, ts_error *err)
{
    if (!p->stored->config->definitions->alias_kinds)
        return pass_run(p, "erasing", erase_partition, e, err);
    g_auto(exchange) x = {0};
    TRY(exchange_open(&x, p, err));
    TRY(exchange_finish(&x, err));
    *was_saved &= !p->counts.has_changed_erasures;
    TRY(exchange_leaving(&x, e->users, e->count, erase_partition, e, &e->aliases, err));
    return exchange_finish(&x, err);
}

static ts_status erase_stored(erasing *e, ts_error *err)
{
    loaded_store *ls = &e->maintenance.stored;
    bool was_saved = !*note_text(&ls->root, NOTE_UNSAVED);
    e->erased_us = root_now_us(&ls->root);
    TRY(record_number(ls, ON_ERASURES_UNSAVED, e->erased_us, err));
    TRY(record_number(ls, ON_WORDS_IN_DOUBT, e->erased_us, err));
    /* A `suppress` counts from the moment that it is written, and these users will not see the next sync. */
    pass p = {.stored = ls, .suppress_text = ls->config->suppress ? ls->config->suppress_text : NULL};
    TRY(erase_records(e, &p, &was_saved, err));

    ts_error in_engine = {0};
    const ts_status status = erase_in_engine(e, was_saved, &in_engine);
    TRY(erase_locally(e, err));
    if (status == TS_OK)
        return TS_OK;
    *err = in_engine;
    error_prefix(err, "the store has forgotten them, but the index has not yet: ");
    error_hint(err, "the next tagsync sync that reaches the engine deletes their documents; if Redis is "
                    "restored before then, forget them again");
    return status;
}

/* Before the first sync there is nothing to erase, but input that is read later must still be refused. */
static ts_status erase_ahead(workspace *w, erasing *e, ts_error *err)
{
    g_auto(operations) erasures = {0};
    e->erased_us = root_now_us(&e->maintenance.stored.root);
    for (size_t i = 0; i < e->count; i++)
        erasures_add(&erasures, str_of(erasure_id_of(w->store, e->users[i]).text),
                     (erasure){.time_us = e->erased_us});
    TRY(store_run(w->store, &erasures, err));
    TRY(rejects_forget(w->config, e->users, e->count, err));
    return save_in_engine(w, e, err);
}

/* An alias stands for its user. Erasing cannot be undone, so one that has several is refused. */
static ts_status follow_alias(const workspace *w, str name, user_list *users, ts_error *err)
{
    g_auto(operations) reads = {0};
    g_auto(user_list) present = {0}, former = {0};
    const str *packed = NULL;
    name = alias_respell(w->config->definitions->alias_kinds, name, &users->copies);
    TRY(store_get(w->store, &name, 1, &reads, &packed, NULL, NULL, err));
    for (cursor each = record_users_of(*packed); cursor_left(&each);) {
        const linked_user u = record_next_user(&each);
        user_list_borrow(u.is_former ? &former : &present, u.user);
    }
    const user_list *linked = present.count ? &present : &former;
    user_list_add(users, linked->count ? linked->items[0] : name);
    if (linked->count == 1)
        observer_note(w->observer, "%.*s is user %.*s", STR_ARG(name), STR_ARG(linked->items[0]));
    if (linked->count < 2)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG,
                   "the alias %.*s has %zu users, such as %.*s and %.*s, so nobody was erased", STR_ARG(name),
                   linked->count, STR_ARG(linked->items[0]), STR_ARG(linked->items[1]));
    error_hint(err, "forget the right one by their id");
    return TS_ERR_CONFIG;
}

ts_status admin_forget(workspace *w, const str *names, size_t count, bool *was_known, ts_error *err)
{
    if (!count)
        return TS_OK;
    g_auto(user_list) followed = {0};
    for (size_t i = 0; i < count; i++)
        if (name_is_alias(w->config->definitions->alias_kinds, names[i]))
            TRY(follow_alias(w, names[i], &followed, err));
        else
            user_list_borrow(&followed, names[i]);
    const str *users = followed.items;
    TRY(store_has_users(w->store, users, count, true, was_known, err));
    g_auto(erasing) e = {.users = users, .count = count};
    for (size_t i = 0; i < count; i++)
        text_table_add(&e.by_partition[partition_of(users[i])], users[i]);
    const ts_status opened = maintenance_open(&e.maintenance, w, false, err);
    const store_root *root = &e.maintenance.stored.root;
    if (opened == TS_ERR_REFUSED && root->fields && !*root_note(root, "catalog") &&
        !e.maintenance.delivery.index.exists)
        return erase_ahead(w, &e, err);
    return opened == TS_OK ? erase_stored(&e, err) : opened;
}
