#include "sync/cli/selection.h"

static ts_status read_list(const cli *c, const char *option_name, const id_set **out, ts_error *err)
{
    const char *path = cli_text(c, option_name);
    id_set *set = NULL;
    if (!path)
        return TS_OK;
    TRY(id_set_read(path, c->observer, &set, err));
    *out = set;
    return TS_OK;
}

ts_status cli_selection(const cli *c, audience_selection *who, ts_error *err)
{
    who->condition = c->argument_count ? c->arguments[0] : NULL;
    who->include_suppressed = cli_switch(c, "include-suppressed");
    who->trusts_ids = cli_switch(c, "trust-ids");
    if (g_strcmp0(cli_text(c, "ids"), "-") == 0 && g_strcmp0(cli_text(c, "exclude-ids"), "-") == 0)
        return error_set(err, TS_ERR_CONFIG, "--ids and --exclude-ids cannot both read stdin");
    TRY(read_list(c, "ids", &who->only, err));
    TRY(read_list(c, "exclude-ids", &who->excluded, err));
    /* A failed command leaves such a file, and going on would mail those whom it should have listed. */
    if (who->excluded && id_set_is_blank(who->excluded)) {
        error_describe(err, TS_ERR_DATA, "%s, the list to exclude, is empty", cli_text(c, "exclude-ids"));
        error_hint(err, "to exclude nobody, give it just the header user_id");
        return TS_ERR_DATA;
    }
    return TS_OK;
}

void cli_selection_free(audience_selection *who)
{
    id_set_free((id_set *)who->only);
    id_set_free((id_set *)who->excluded);
}

bool cli_suppresses(const cli *c)
{
    return c->view->config->suppress && !cli_switch(c, "include-suppressed");
}
