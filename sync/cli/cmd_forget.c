#include "sync/admin/admin.h"
#include "sync/audience/ids.h"
#include "sync/cli/cli.h"
#include "sync/store/keys.h"

static ts_status run(cli *c, ts_error *err)
{
    g_auto(user_list) users = {0};
    g_autoptr(id_set) listed = NULL;
    if (!c->argument_count && !cli_switch(c, "ids"))
        return error_set(err, TS_ERR_CONFIG, "forget needs user ids, or --ids FILE");
    for (size_t i = 0; i < c->argument_count; i++)
        TRY(cli_user(c->arguments[i], VECTOR_PUSH(&users), err));
    if (cli_switch(c, "ids"))
        TRY(id_set_read(cli_text(c, "ids"), c->observer, &listed, err));
    str user;
    for (size_t position = 0; listed && id_set_next(listed, &position, &user);)
        *VECTOR_PUSH(&users) = user;

    TRY(admin_forget(c->workspace, users.items, users.count, err));
    if (c->json)
        c->json_result = json_pack("{sI}", "forgotten", (json_int_t)users.count);
    else
        cli_print(stderr, "forgot %zu user%s", users.count, users.count == 1 ? "" : "s");
    return TS_OK;
}

const command forget_command = {
    .name = "forget",
    .usage = "[USER...]",
    .summary = "erase users from the store, the index and the rejects file, for good",
    .example = "tagsync forget 255 s_01",
    .details = "Rows dated before the erasure are skipped from then on, even after a restore, reset or "
               "rebuild. Later "
               "events start a fresh profile.",
    .options = (const option[]){{"ids", 0, "FILE", "also the users in this file; - is stdin"}, {0}},
    .max_arguments = ANY_NUMBER,
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
