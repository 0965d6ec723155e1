#include "sync/admin/admin.h"
#include "sync/cli/cli.h"
#include "sync/query/ids.h"

enum { UNKNOWN_NAMED = 20 };

static void print_outcome(cli *c, const user_list *users, const bool *was_known)
{
    json_auto_t *unknown = json_array();
    for (size_t i = 0; i < users->count; i++)
        if (!was_known[i])
            json_array_append_new(unknown, json_stringn(users->items[i].data, users->items[i].size));
    const size_t unknown_count = json_array_size(unknown), forgotten = users->count - unknown_count;
    if (c->json) {
        c->json_result = json_pack("{sI sO}", "forgotten", (json_int_t)forgotten, "unknown", unknown);
        return;
    }
    for (size_t i = 0; i < MIN(unknown_count, UNKNOWN_NAMED); i++)
        cli_print(stderr, "there is no user \"%s\"", json_string_value(json_array_get(unknown, i)));
    cli_print(stderr, "forgot %zu user%s", forgotten, forgotten == 1 ? "" : "s");
    if (unknown_count)
        cli_print(stderr,
                  "%zu unknown: check the spelling; old rows that arrive with those ids will be skipped",
                  unknown_count);
    if (unknown_count && c->workspace->config->definitions->alias_kinds && !cli_text(c, "alias"))
        cli_print(stderr, "if they are aliases, say their kind, as in --alias %s",
                  c->workspace->config->definitions->alias_kinds[0]);
}

static ts_status run(cli *c, ts_error *err)
{
    g_auto(user_list) users = {0};
    g_autoptr(id_set) listed = NULL;
    if (!c->argument_count && !cli_switch(c, "ids"))
        return error_set(err, TS_ERR_CONFIG, "forget needs user ids, or --ids FILE");
    for (size_t i = 0; i < c->argument_count; i++)
        TRY(cli_user(c, c->arguments[i], &users.copies, VECTOR_PUSH(&users), err));
    TRY(cli_id_list(c, "ids", &listed, err));
    str user;
    for (size_t position = 0; listed && id_set_next(listed, &position, &user);)
        TRY(cli_user(c, arena_copy(&users.copies, user).data, &users.copies, VECTOR_PUSH(&users), err));

    g_autofree bool *was_known = g_new(bool, users.count + 1);
    TRY(admin_forget(c->workspace, users.items, users.count, was_known, err));
    print_outcome(c, &users, was_known);
    return TS_OK;
}

const command forget_command = {
    .name = "forget",
    .usage = "[USER...]",
    .summary = "erase users from the store, the index and the rejects file, for good",
    .example = "tagsync forget 1002 1003",
    .details =
        "Rows dated before the erasure are skipped from then on, even after a restore, reset or rebuild. "
        "Later events start a fresh profile. The anonymous rows that they own go too. "
        " An id that is no user's is named and not counted, but is no "
        "error.",
    .options =
        (const option[]){{"ids", 0, "FILE", "also the users in this file; - is stdin"}, ALIAS_OPTION, {0}},
    .max_arguments = ANY_NUMBER,
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
