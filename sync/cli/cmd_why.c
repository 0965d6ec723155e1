#include "sync/cli/cli.h"
#include "sync/cli/output.h"
#include "sync/query/audience.h"

static void add_side(const cli *c, table *t, const json_t *clause, const char *side)
{
    const json_t *v = json_object_get(clause, side);
    g_autofree char *text = v ? json_dumps(v, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) : NULL;
    const bool is_time =
        json_object_get(clause, "unit") && json_is_number(v) && ABS(json_number_value(v)) < 1e11;
    if (is_time)
        table_add_text(t, str_of(time_text_of((int64_t)json_number_value(v) * SECOND_US,
                                              c->view->config->definitions->zone)
                                     .text));
    else
        table_add_text(t, str_of(json_is_null(v) ? "(none)" : text ? text : ""));
}

static void print_clauses(const cli *c, const char *heading, const json_t *clauses)
{
    g_autoptr(table) t = table_new();
    table_add_headings(t, (const char *[]){"holds", "value", "against", heading, NULL});
    for (size_t i = 0; i < json_array_size(clauses); i++) {
        const json_t *clause = json_array_get(clauses, i);
        table_add_text(t, json_is_true(json_object_get(clause, "holds")) ? STR("yes") : STR("no"));
        add_side(c, t, clause, "value");
        add_side(c, t, clause, "against");
        table_add_prose(t, json_text_at(clause, "clause"));
        table_end_row(t);
    }
    cli_print_table(t);
}

static ts_status run(cli *c, ts_error *err)
{
    g_auto(arena) memory = {0};
    json_auto_t *answer = NULL;
    str user;
    TRY(cli_user(c, c->arguments[0], &memory, &user, err));
    store_view_note_if_old(c->view);
    TRY(audience_why(c->view, &(audience_selection){.condition = c->arguments[1]}, user.data, &answer, err));
    if (c->json) {
        cli_print_json(json_incref(answer));
        return TS_OK;
    }
    const bool is_suppressed = json_is_true(json_object_get(answer, "suppressed"));
    cli_print(stdout, "%s is %s the audience%s\n", json_text_at(answer, "user_id"),
              json_is_true(json_object_get(answer, "member")) ? "in" : "not in",
              is_suppressed ? ": they are suppressed, whatever else holds" : "");
    print_clauses(c, "clause", json_object_get(answer, "clauses"));
    if (is_suppressed) {
        putchar('\n');
        print_clauses(c, "suppress", json_object_get(answer, "suppress"));
    }
    return TS_OK;
}

const command why_command = {
    .name = "why",
    .usage = "USER AUDIENCE",
    .summary = "show why a user is in an audience, or is not",
    .example = "tagsync why 1001 abandoners",
    .details =
        "Each comparison is shown with the user's value and its result. A user stays suppressed until news "
        "lifts that, even if no comparison of `suppress` holds on their tags now.",
    .options = (const option[]){ALIAS_OPTION, {0}},
    .min_arguments = 2,
    .max_arguments = 2,
    .needs = NEEDS_VIEW,
    .run = run,
};
