#include "sync/admin/admin.h"
#include "sync/cli/cli.h"

static ts_status run(cli *c, ts_error *err)
{
    TRY(admin_rebuild(c->workspace, err));
    if (c->json)
        c->json_result = json_pack("{ss}", "rebuilt", c->workspace->config->name);
    else
        cli_print(stderr, "the alias %s now points at a new index", c->workspace->config->name);
    return TS_OK;
}

const command rebuild_command = {
    .name = "rebuild",
    .usage = "",
    .summary = "fill a new index from the store, and move the alias to it",
    .example = "tagsync rebuild",
    .details = "Searches and syncs go on meanwhile. The new index takes the current shards and replicas "
               "settings; the old one is deleted once nothing reads it.",
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
