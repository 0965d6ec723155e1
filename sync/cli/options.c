/* Parses a command's options from its table, and gives them to it typed. */
#include <getopt.h>

#include "mapping/base/suggest.h"
#include "mapping/base/time_parse.h"
#include "mapping/compute/report/period.h"
#include "mapping/model/alias.h"
#include "mapping/model/user_id.h"
#include "sync/base/memory.h"
#include "sync/cli/commands.h"

enum { MAX_OPTIONS = 64, FIRST_LONG_CODE = 256 };

struct cli_state {
    const option *options[MAX_OPTIONS];
    const char *given[MAX_OPTIONS];
    size_t count;
};

static void add_options(struct cli_state *state, const option *options)
{
    for (; options && options->name; options++) {
        g_assert(state->count < MAX_OPTIONS);
        state->options[state->count++] = options;
    }
}

static ts_status refuse_option(const struct cli_state *state, const command *cmd, const char *word,
                               ts_error *err)
{
    const char *name = word + strspn(word, "-");
    suggestion nearest = suggestion_for((str){name, strcspn(name, "=")});
    for (size_t i = 0; i < state->count; i++)
        suggestion_offer(&nearest, state->options[i]->name);
    error_describe(err, TS_ERR_CONFIG, "%s has no option \"%s\"", cmd->name, word);
    if (nearest.best)
        error_hint(err, "did you mean \"--%s\"?", nearest.best);
    else
        error_hint(err, "see tagsync %s --help; put -- before an argument that starts with a dash",
                   cmd->name);
    return TS_ERR_CONFIG;
}

static ts_status record_option(struct cli_state *state, int code, ts_error *err)
{
    for (size_t i = 0; i < state->count; i++) {
        if (code != FIRST_LONG_CODE + (int)i && code != state->options[i]->letter)
            continue;
        /* Letting the last one win would quietly drop, say, the first of two exclusion lists. */
        if (state->given[i] && optarg && !g_str_equal(state->given[i], optarg))
            return error_set(err, TS_ERR_CONFIG, "--%s is given twice", state->options[i]->name);
        state->given[i] = state->options[i]->placeholder ? optarg : "";
    }
    return TS_OK;
}

static ts_status read_options(struct cli_state *state, const command *cmd, int argc, char **argv,
                              ts_error *err)
{
    struct option table[MAX_OPTIONS + 1] = {{0}};
    char letters[2 * MAX_OPTIONS + 2] = ":";
    for (size_t i = 0; i < state->count; i++) {
        const option *o = state->options[i];
        table[i] = (struct option){o->name, o->placeholder ? required_argument : no_argument, NULL,
                                   FIRST_LONG_CODE + (int)i};
        const char letter[] = {o->letter, o->placeholder ? ':' : '\0', '\0'};
        g_strlcat(letters, letter, sizeof letters);
    }
    for (int code = 0; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        const char letter[] = {'-', (char)optopt, '\0'};
        if (code == ':')
            return error_set(err, TS_ERR_CONFIG, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return refuse_option(state, cmd, optopt && optopt < FIRST_LONG_CODE ? letter : argv[optind - 1],
                                 err);
        TRY(record_option(state, code, err));
    }
    return TS_OK;
}

ts_status cli_parse(cli *c, const command *cmd, int argc, char **argv, ts_error *err)
{
    c->state = g_new0(struct cli_state, 1);
    add_options(c->state, cmd->options);
    add_options(c->state, cmd->needs == NEEDS_VIEW ? VIEW_OPTIONS : NULL);
    add_options(c->state, COMMON_OPTIONS);
    TRY(read_options(c->state, cmd, argc, argv, err));
    c->arguments = (const char *const *)argv + optind;
    c->argument_count = (size_t)(argc - optind);
    c->json = cli_switch(c, "json");
    c->config_path = cli_text(c, "config") ? cli_text(c, "config") : g_getenv("TAGSYNC_CONFIG");
    if (!c->config_path)
        c->config_path = "tagsync.yaml";
    const bool too_few = c->argument_count < cmd->min_arguments;
    if (cli_switch(c, "help") || (!too_few && c->argument_count <= cmd->max_arguments))
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "too %s arguments: tagsync %s %s", too_few ? "few" : "many", cmd->name,
                   cmd->usage ? cmd->usage : "");
    error_hint(err, "%sfor example: %s", too_few ? "" : "quote an argument that has spaces; ", cmd->example);
    return TS_ERR_CONFIG;
}

void cli_clear(cli *c)
{
    store_view_free(c->view);
    workspace_free(c->workspace);
    g_free(c->state);
}

const char *cli_text(const cli *c, const char *name)
{
    for (size_t i = 0; i < c->state->count; i++)
        if (g_str_equal(c->state->options[i]->name, name))
            return c->state->given[i];
    return NULL;
}

bool cli_switch(const cli *c, const char *name)
{
    return cli_text(c, name) != NULL;
}

ts_status cli_time(const cli *c, const char *name, int64_t *out_us, ts_error *err)
{
    const char *text = cli_text(c, name);
    const config *settings = c->view ? c->view->config : c->workspace->config;
    const ts_status status =
        text ? time_parse(str_of(text), NULL, settings->definitions->zone, out_us, err) : TS_OK;
    if (status != TS_OK)
        error_hint(err, "write it as 2026-10-01, '2026-10-01 08:00:00' or 2026-10-01T08:00:00Z");
    return period_blame(name, status, err);
}

ts_status cli_duration(const cli *c, const char *name, int64_t *out_us, ts_error *err)
{
    return period_read_duration(name, cli_text(c, name), out_us, err);
}

ts_status cli_number(const cli *c, const char *name, int64_t least, int64_t most, int64_t *out, ts_error *err)
{
    const char *text = cli_text(c, name);
    if (text && !g_ascii_string_to_signed(text, 10, least, most, out, NULL))
        return error_set(err, TS_ERR_CONFIG,
                         "--%s: \"%s\" is not a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                         name, text, least, most);
    return TS_OK;
}

ts_status cli_size(const cli *c, const char *name, uint64_t *out_bytes, ts_error *err)
{
    static const char UNITS[] = "KMGT";
    static const char *const ENDINGS[] = {"", "B", "IB", NULL};
    if (!cli_text(c, name))
        return TS_OK;
    g_autofree char *text = g_ascii_strup(cli_text(c, name), -1);
    char *rest = NULL;
    const double number = g_ascii_strtod(text, &rest);
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(UNITS, *rest) : NULL;
    if (!g_ascii_isdigit(*text) || number > 1e6 ||
        (unit ? !g_strv_contains(ENDINGS, rest + 1) : *rest || number != 0))
        return error_set(err, TS_ERR_CONFIG, "--%s: \"%s\" is not a size, such as 512MB or 2GB", name,
                         cli_text(c, name));
    *out_bytes = unit ? (uint64_t)(number * (double)(UINT64_C(1024) << 10 * (unit - UNITS))) : 0;
    return TS_OK;
}

ts_status cli_local_options(const cli *c, local_options *out, ts_error *err)
{
    *out = (local_options){.sync.has_clock = cli_text(c, "as-of") != NULL,
                           .max_bytes = machine_memory_bytes() / 4};
    TRY(cli_time(c, "as-of", &out->sync.clock_us, err));
    return cli_size(c, "local-memory", &out->max_bytes, err);
}

ts_status cli_id_list(const cli *c, const char *name, id_set **out, ts_error *err)
{
    return cli_text(c, name) ? id_set_read(cli_text(c, name), c->observer, out, err) : TS_OK;
}

ts_status cli_user(const cli *c, const char *text, arena *memory, str *user, ts_error *err)
{
    const char *kind = cli_text(c, "alias");
    if (kind) {
        TRY(alias_check_kind(c->workspace->config->definitions, kind, err));
        return alias_name_of_typed(kind, str_of(text), memory, user, err);
    }
    if (user_id_normalise(str_of(text), user, err) != TS_OK)
        return err->status = TS_ERR_CONFIG;
    *user = arena_copy(memory, *user);
    return user->size ? TS_OK : error_set(err, TS_ERR_CONFIG, "\"%s\" is not a user id", text);
}
