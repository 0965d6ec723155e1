#include "sync/cli/cli.h"

static ts_status print_document(void *context, size_t position, timeline *t, const profile *user,
                                ts_error *err)
{
    (void)position;
    (void)t;
    const cli *c = context;
    if (!user)
        return error_set(err, TS_ERR_NOT_FOUND, "there is no user \"%s\"", c->arguments[0]);
    g_auto(buffer) document = {0};
    profile_write(store_view_profiler(c->view), user, &document);
    puts(buffer_text(&document));
    return TS_OK;
}

static ts_status run(cli *c, ts_error *err)
{
    str user;
    TRY(cli_user(c->arguments[0], &user, err));
    store_view_note_if_old(c->view);
    return store_view_get(c->view, &user, 1, print_document, c, err);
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
