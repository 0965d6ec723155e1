#include "sync/cli/cli.h"
#include "sync/source/init.h"

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void print_guess(const char *what, const char *guessed)
{
    if (guessed && *guessed)
        cli_print(stdout, "  %-12s %s", what, guessed);
}

static void print_id(const json_t *summary)
{
    const json_t *unused = json_object_get(summary, "unused_key");
    const char *setting = json_object_get(summary, "id") ? "id" : "key";
    const json_t *parts = json_object_get(summary, setting);
    const char *second = json_string_value(json_array_get(parts, 1));
    if (unused)
        cli_print(stdout, "  %-12s none (not %s: %s)", setting, text_at(unused, "column"),
                  text_at(unused, "cause"));
    else if (parts)
        cli_print(stdout, "  %-12s %s%s%s (a later row with the same %s replaces an earlier one)", setting,
                  json_string_value(json_array_get(parts, 0)), second ? ", " : "", second ? second : "",
                  g_str_equal(setting, "id") ? "user and id" : "key");
}

static void print_guesses(const json_t *summary)
{
    static const char *const ROLES[] = {"name",  "format",      "user",  "device", "time",
                                        "clock", "time_format", "event", "session"};
    for (size_t i = 0; i < G_N_ELEMENTS(ROLES); i++)
        print_guess(ROLES[i], text_at(summary, ROLES[i]));
    print_id(summary);
    json_t *fields = json_object_get(summary, "fields");
    const json_t *steps = json_object_get(summary, "funnel");
    g_autoptr(GString) names = g_string_new("");
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", json_object_iter_key(at));
    print_guess("fields", names->str);
    g_string_truncate(names, 0);
    for (size_t i = 0; i < json_array_size(steps); i++)
        g_string_append_printf(names, "%s%s", i ? " > " : "", json_string_value(json_array_get(steps, i)));
    print_guess("funnel", names->str);
}

static void print_summary(const cli *c, const json_t *summary)
{
    cli_print(stdout, "Wrote %s, guessing from %s%" JSON_INTEGER_FORMAT " rows of %s%s:", c->config_path,
              json_is_true(json_object_get(summary, "is_whole_file")) ? "" : "the first ",
              json_integer_value(json_object_get(summary, "rows")), c->arguments[0],
              json_is_true(json_object_get(summary, "has_header")) ? "" : ", which has no header");
    print_guesses(summary);
    if (text_at(summary, "first_time"))
        cli_print(stdout, "Their times run from %s to %s.", text_at(summary, "first_time"),
                  text_at(summary, "last_time"));
    cli_print(stdout,
              "Check the guesses%s, then try `tagsync preview` (it needs no server) and `tagsync sync`.",
              cli_text(c, "timezone") ? "" : " and the time zone");
}

static ts_status run(cli *c, ts_error *err)
{
    const guess_givens said = {.encoding = cli_text(c, "encoding"),
                               .time_format = cli_text(c, "time-format"),
                               .zone_name = cli_text(c, "timezone"),
                               .user = cli_text(c, "user"),
                               .time = cli_text(c, "time"),
                               .event = cli_text(c, "event")};
    json_auto_t *summary = NULL;
    TRY(init_config(c->arguments[0], c->config_path, &said, c->observer, &summary, err));
    if (c->json)
        cli_print_json(json_incref(summary));
    else
        print_summary(c, summary);
    return TS_OK;
}

const command init_command = {
    .name = "init",
    .usage = "FILE",
    .summary = "write a working tagsync.yaml for a sample of your data",
    .example = "tagsync init logs/events.csv",
    .details = "It reads up to 100,000 rows, says what it guessed, and never replaces a file. In a file with "
               "no header, "
               "the columns are column_1, column_2 and so on.",
    .options =
        (const option[]){{"user", 0, "COLUMN", "the user's id, instead of a guess"},
                         {"time", 0, "COLUMN", "the time, instead of a guess"},
                         {"event", 0, "COLUMN", "the event's name, instead of a guess"},
                         {"time-format", 0, "FORMAT", "how times are written, such as '%d/%m/%Y %H:%M'"},
                         {"timezone", 0, "ZONE", "for times that carry no offset; the default is UTC"},
                         {"encoding", 0, "NAME", "such as GBK, UTF-16 or Windows-1252; the default is UTF-8"},
                         {0}},
    .min_arguments = 1,
    .max_arguments = 1,
    .needs = NEEDS_NOTHING,
    .run = run,
};
