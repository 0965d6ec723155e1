#include "sync/cli/selection.h"

ts_status cli_selection(const cli *c, audience_selection *who, ts_error *err)
{
    who->condition = c->argument_count ? c->arguments[0] : NULL;
    who->include_suppressed = cli_switch(c, "include-suppressed");
    who->trusts_ids = cli_switch(c, "trust-ids");
    if (g_strcmp0(cli_text(c, "ids"), "-") == 0 && g_strcmp0(cli_text(c, "exclude-ids"), "-") == 0)
        return error_set(err, TS_ERR_CONFIG, "--ids and --exclude-ids cannot both read stdin");
    TRY(cli_id_list(c, "ids", &who->only, err));
    TRY(cli_id_list(c, "exclude-ids", &who->excluded, err));
    /* A failed command leaves such a file, and going on would mail those whom it should have listed. */
    if (who->excluded && id_set_is_blank(who->excluded)) {
        error_describe(err, TS_ERR_DATA, "%s, the list to exclude, is empty", cli_text(c, "exclude-ids"));
        error_hint(err, "to exclude nobody, give it just the header user_id");
        return TS_ERR_DATA;
    }
    return TS_OK;
}

bool cli_suppresses(const cli *c)
{
    return c->view->config->suppress && !cli_switch(c, "include-suppressed");
}
