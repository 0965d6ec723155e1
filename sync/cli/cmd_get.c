#include "sync/cli/cli.h"
#include "sync/query/access.h"

static ts_status run(cli *c, ts_error *err)
{
    g_auto(arena) memory = {0};
    str user;
    TRY(cli_user(c, c->arguments[0], &memory, &user, err));
    store_view_note_if_old(c->view);
    if (cli_switch(c, "all"))
        return access_describe(c->view, user, &c->json_result, err);
    g_auto(buffer) document = {0};
    TRY(store_view_get_document(c->view, user, user.data, &document, err));
    puts(buffer_text(&document));
    return TS_OK;
}

const command get_command = {
    .name = "get",
    .usage = "USER",
    .summary = "print a user's document as one line of JSON",
    .example = "tagsync get 1001",
    .options =
        (const option[]){ALIAS_OPTION,
                         {"all", 0, NULL, "everything that is stored about the user, for an access request"},
                         {0}},
    .min_arguments = 1,
    .max_arguments = 1,
    .needs = NEEDS_VIEW,
    .run = run,
};
