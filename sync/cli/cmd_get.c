#include "sync/cli/cli.h"

static ts_status run(cli *c, ts_error *err)
{
    str user;
    TRY(cli_user(c->arguments[0], &user, err));
    store_view_note_if_old(c->view);
    g_auto(buffer) document = {0};
    TRY(store_view_get_document(c->view, user, c->arguments[0], &document, err));
    puts(buffer_text(&document));
    return TS_OK;
}

const command get_command = {
    .name = "get",
    .usage = "USER",
    .summary = "print a user's document as one line of JSON",
    .example = "tagsync get 1001",
    .min_arguments = 1,
    .max_arguments = 1,
    .needs = NEEDS_VIEW,
    .run = run,
};
