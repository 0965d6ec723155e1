#include "sync/query/alias_ids.h"

#include "mapping/model/alias.h"
#include "sync/base/sorter.h"

enum { ALIASES_A_TRIP = 1024 };

static ts_status add_users(store *s, user_list *aliases, alias_following how, sorter *found, ts_error *err)
{
    g_auto(operations) reads = {0};
    const str *records = NULL;
    TRY(store_get(s, aliases->items, aliases->count, &reads, &records, NULL, NULL, err));
    for (size_t i = 0; i < aliases->count; i++) {
        const str latest = record_latest_owner_of(records[i]);
        cursor users = how == FOLLOW_TO_ALL ? record_users_of(records[i]) : (cursor){0};
        TRY(sorter_add(found, latest.size ? latest : aliases->items[i], STR(""), err));
        while (cursor_left(&users))
            TRY(sorter_add(found, record_next_user(&users).user, STR(""), err));
    }
    user_list_free(aliases);
    return TS_OK;
}

ts_status ids_follow_aliases(const store_view *v, const id_set *ids, alias_following how, id_set **out,
                             ts_error *err)
{
    const char *const *kinds = v->config->definitions->alias_kinds;
    bool has_any = false;
    str id;
    *out = NULL;
    for (size_t position = 0; kinds && ids && !has_any && id_set_next(ids, &position, &id);)
        has_any = name_is_alias(kinds, id);
    if (!has_any)
        return TS_OK;

    g_autoptr(sorter) found = sorter_new(SORTER_MEMORY_BYTES);
    g_auto(user_list) aliases = {0};
    for (size_t position = 0; id_set_next(ids, &position, &id);) {
        if (name_is_alias(kinds, id))
            user_list_borrow(&aliases, alias_respell(kinds, id, &aliases.copies));
        else
            TRY(sorter_add(found, id, STR(""), err));
        if (aliases.count == ALIASES_A_TRIP)
            TRY(add_users(v->workspace->store, &aliases, how, found, err));
    }
    TRY(add_users(v->workspace->store, &aliases, how, found, err));
    return id_set_from_sorter(found, out, err);
}
