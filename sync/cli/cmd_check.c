#include "sync/admin/admin.h"
#include "sync/cli/cli.h"

static ts_status run(cli *c, ts_error *err G_GNUC_UNUSED)
{
    g_autoptr(GArray) problems = g_array_new(FALSE, FALSE, sizeof(ts_error));
    admin_check(c->config_path, c->observer, problems);
    json_t *listed = json_array();
    for (size_t i = 0; i < problems->len; i++) {
        const ts_error *problem = &g_array_index(problems, ts_error, i);
        cli_print_error(problem);
        json_array_append_new(listed, cli_error_json(problem));
        c->exit_code = MAX(c->exit_code, problem->status == TS_ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED);
    }
    json_auto_t *result = json_pack("{sb so}", "ok", !problems->len, "problems", listed);
    if (c->json)
        c->json_result = json_incref(result);
    else if (!problems->len)
        cli_print(stdout, "%s, its inputs and both servers are in order", c->config_path);
    return TS_OK;
}

const command check_command = {
    .name = "check",
    .usage = "",
    .summary = "list every problem in the configuration, the inputs' headers and the servers",
    .example = "tagsync check -c shop/tagsync.yaml",
    .run = run,
};
