#include "sync/admin/admin.h"
#include "sync/cli/cli.h"

static void print_findings(const json_t *findings, bool differs, bool repairs)
{
    const json_t *examples = json_object_get(findings, "examples");
    for (size_t i = 0; i < json_array_size(examples); i++)
        cli_print(stdout, "user %s: %s", json_text_at(json_array_get(examples, i), "user_id"),
                  json_text_at(json_array_get(examples, i), "problem"));
    cli_print(stdout, "documents: %lld equal, %lld missing, %lld different, %lld extra",
              json_integer_at(findings, "equal"), json_integer_at(findings, "missing"),
              json_integer_at(findings, "different"), json_integer_at(findings, "extra"));
    if (differs)
        cli_print(stderr, repairs ? "repaired" : " hint: tagsync verify --repair mends the index");
}

static ts_status run(cli *c, ts_error *err)
{
    const bool repairs = cli_switch(c, "repair");
    json_auto_t *findings = NULL;
    TRY(admin_verify(c->workspace, repairs, &findings, err));
    const bool differs = json_integer_at(findings, "missing") + json_integer_at(findings, "different") +
                             json_integer_at(findings, "extra") >
                         0;
    c->exit_code = differs && !repairs ? EXIT_FAILED : 0;
    if (c->json)
        c->json_result = json_incref(findings);
    else
        print_findings(findings, differs, repairs);
    return TS_OK;
}

const command verify_command = {
    .name = "verify",
    .usage = "",
    .summary = "compare every document in the index with the store, by content",
    .example = "tagsync verify --repair",
    .details = "Exits 1 if they differ and --repair is not given. Users that a running sync is changing show "
               "as different.",
    .options =
        (const option[]){
            {"repair", 0, NULL, "rewrite what is missing or different, and delete what is extra"}, {0}},
    .needs = NEEDS_WORKSPACE,
    .run = run,
};
