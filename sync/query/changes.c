#include "sync/query/changes.h"

#include "sync/elastic/control.h"

#define LEAVERS_WAIT_US (30 * DAY_US)

static void recall(void *list, unsigned partition, str members)
{
    member_list_recall(list, partition, members);
}

ts_status changes_recall(const workspace *w, const char *name, member_list *list, ts_error *err)
{
    return control_read_members(w->engine, name, member_list_time(list), recall, list, err);
}

typedef struct {
    const workspace *workspace;
    const char *name;
    int64_t time_us;
    bulk_group *entries;
} list_copy;

static void copy_partition(void *context, unsigned partition, str members)
{
    const list_copy *copy = context;
    if (copy->entries)
        control_add_members(copy->entries, copy->name, partition, members, copy->time_us);
}

ts_status changes_commit(const workspace *w, const char *name, member_list *list, bool copies, ts_error *err)
{
    g_autoptr(bulk_group) entries = copies ? bulk_group_new(0, 0) : NULL;
    TRY(member_list_commit(list, copy_partition, &(list_copy){w, name, member_list_next_time(list), entries},
                           err));
    if (!copies || control_write(w->engine, g_steal_pointer(&entries), err) != TS_OK ||
        control_refresh(w->engine, err) != TS_OK)
        observer_note(w->observer,
                      "the engine has no copy of this list, so a restore of Redis would take \"%s\" back to "
                      "an earlier one",
                      name);
    return TS_OK;
}

typedef struct {
    store *store;
    int64_t before_us;
    member_list *next;
    user_list waiting;
} sifting;

static ts_status sift(sifting *s, ts_error *err)
{
    g_auto(user_list) users = s->waiting;
    s->waiting = (user_list){0};
    g_autofree erasure *erased = g_new(erasure, users.count + 1);
    TRY(erasures_find(s->store, users.items, users.count, erased, err));
    for (size_t i = 0; i < users.count; i++) {
        bool stays = erased[i].time_us == NOT_ERASED || erased[i].time_us > s->before_us;
        if (!stays) /* they may have come back */
            TRY(store_has_users(s->store, &users.items[i], 1, false, &stays, err));
        if (stays)
            TRY(member_list_add(s->next, users.items[i], STR(""), err));
    }
    return TS_OK;
}

static ts_status take_member(void *context, str user, bool entered G_GNUC_UNUSED, str payload G_GNUC_UNUSED,
                             ts_error *err)
{
    enum { USERS_AT_ONCE = 4096 };
    sifting *s = context;
    user_list_add(&s->waiting, user);
    return s->waiting.count < USERS_AT_ONCE ? TS_OK : sift(s, err);
}

static ts_status drop_erased(const workspace *w, const char *name, int64_t before_us, ts_error *err)
{
    g_autoptr(member_list) list = NULL;
    TRY(member_list_begin(w->store, name, &list, err));
    TRY(changes_recall(w, name, list, err));
    sifting s = {w->store, before_us, .next = list};
    ts_status status = member_list_visit(list, take_member, &s, err);
    if (status == TS_OK)
        status = sift(&s, err);
    user_list_free(&s.waiting);
    return status == TS_OK ? changes_commit(w, name, list, true, err) : status;
}

ts_status changes_drop_erased(const workspace *w, int64_t now_us, ts_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    TRY(member_lists_older_than(w->store, now_us - LEAVERS_WAIT_US, names, err));
    for (size_t i = 0; i < names->len; i++)
        TRY(drop_erased(w, g_ptr_array_index(names, i), now_us - LEAVERS_WAIT_US, err));
    return TS_OK;
}
