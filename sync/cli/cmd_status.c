#include "sync/admin/admin.h"
#include "sync/cli/cli.h"

static const struct {
    const char *key, *label, *unit;
} LINES[] = {
    {"users", "users", ""},
    {"clock", "tags as of", ""},
    {"last_success", "last success", ""},
    {"documents_pending", "documents pending", ""},
    {"oldest_pending_seconds", "oldest pending", " s"},
    {"documents_parked", "documents parked", ""},
    {"index", "index", ""},
    {"index_documents", "documents in the index", ""},
    {"timeline_bytes", "timelines", NULL},
    {"redis_bytes", "Redis memory", NULL},
};

static void print_source(const json_t *source)
{
    g_autofree char *label = g_strconcat("source ", json_text_at(source, "name"), NULL);
    if (!json_text_at(source, "latest_input"))
        cli_print(stdout, "  %-24s -", label);
    else
        cli_print(stdout, "  %-24s %s at %s: %lld rows, %lld rejected, %lld bad cells", label,
                  json_text_at(source, "latest_input"), json_text_at(source, "latest_input_at"),
                  json_integer_at(source, "rows"), json_integer_at(source, "rows_rejected"),
                  json_integer_at(source, "cells_rejected"));
}

static void print_status(const json_t *status)
{
    cli_print(stdout, "%s", json_is_true(json_object_get(status, "healthy")) ? "healthy" : "unhealthy");
    for (size_t i = 0; i < G_N_ELEMENTS(LINES); i++) {
        const json_t *v = json_object_get(status, LINES[i].key);
        g_autofree char *text = !LINES[i].unit ? g_format_size((guint64)json_integer_value(v))
                                : json_is_integer(v)
                                    ? g_strdup_printf("%lld%s", json_integer_value(v), LINES[i].unit)
                                    : g_strdup(json_is_string(v) ? json_string_value(v) : "-");
        cli_print(stdout, "  %-24s %s", LINES[i].label, text);
    }
    for (size_t i = 0; i < json_array_size(json_object_get(status, "sources")); i++)
        print_source(json_array_get(json_object_get(status, "sources"), i));
    const json_t *parked = json_object_get(status, "parked"), *problems = json_object_get(status, "problems");
    for (size_t i = 0; i < json_array_size(parked); i++)
        cli_print(stdout, "parked: user %s: %s", json_text_at(json_array_get(parked, i), "user_id"),
                  json_text_at(json_array_get(parked, i), "reason"));
    for (size_t i = 0; i < json_array_size(problems); i++)
        cli_print(stdout, "problem: %s", json_string_value(json_array_get(problems, i)));
}

static ts_status run(cli *c, ts_error *err)
{
    int64_t max_age_us = ADMIN_MAX_AGE_US;
    json_auto_t *status = NULL;
    TRY(cli_duration(c, "max-age", &max_age_us, err));
    TRY(admin_status(c->workspace, max_age_us, &status, err));
    c->exit_code = json_is_true(json_object_get(status, "healthy")) ? 0 : EXIT_FAILED;
    if (c->json)
        c->json_result = json_incref(status);
    else
        print_status(status);
    return TS_OK;
}

const command status_command = {
    .name = "status",
    .usage = "",
    .summary = "show freshness, each source's latest input, the backlog and memory use",
    .example = "tagsync status --max-age 2h",
    .details = "Exits 1, and says why, when the tags, the index or the lists cannot be trusted. "
               "docs/operations.md lists the reasons.",
    .options = (const option[]){{"max-age", 0, "DURATION",
                                 "how old the last success and the clock may be; the default is 26h"},
                                {0}},
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
