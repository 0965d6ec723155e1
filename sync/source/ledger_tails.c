#include "sync/source/ledger_tails.h"

#include "sync/source/ledger_entry.h"

GArray *ledger_tail_users(const ledger *l, arena *names)
{
    GArray *users = g_array_new(FALSE, FALSE, sizeof(str));
    ledger_entry *e = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        for (size_t i = 0; i < list_length(e->tails); i++) {
            const str user = arena_copy(names, str_of(g_array_index(e->tails, given_tail, i).user));
            g_array_append_val(users, user);
        }
    }
    return users;
}
