/* A source's columns, its expressions on rows, and the signatures that say whether it is read as before. */
#include "mapping/base/json_writer.h"
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

static config *source_with(const char *settings)
{
    g_autofree char *yaml = g_strconcat("{name: t, timezone: Asia/Shanghai, sources: {a: {user: u, time: t, ",
                                        settings, "}}}", NULL);
    return config_fixture(yaml);
}

static value cell_of(const source_input *input)
{
    static const char *const ROW[][2] = {
        {"t", "2026-09-01 08:00:00"},
        {"until", "2026-09-02"},
        {"type", "pay"},
        {"event", "raw"},
        {"price", "9"},
        {"cost", "10"},
        {"qty", "3"},
        {"half", "0.5"},
        {"id", "1234567890123456789"},
        {"gone", "NA"},
        {"url", "/p/42"},
        {"User ID", "7"},
        {"a.$b", "deep"},
        {"file", "a column"},
        {"when", "01.09.2026"},
    };
    if (input->is_file)
        return value_string(STR("logs/dt=2026-09-01/a.csv"));
    for (size_t i = 0; i < G_N_ELEMENTS(ROW); i++)
        if (g_str_equal(ROW[i][0], input->name))
            return value_string(str_of(ROW[i][1]));
    return value_missing();
}

#define SESSION(text) "session: {expr: \"" text "\"}"
#define WHERE(text) "where: \"" text "\""

/* The result is that of `where` if it is given, or else of `session`. "!" is a failure to convert. */
static const struct row_case {
    const char *settings, *expected;
} ROWS[] = {
    {SESSION("coalesce(empty, `User ID`)"), "\"7\""},
    {SESSION("a.$b"), "\"deep\""},
    {SESSION("extract(file, 'dt=([^/]+)')"), "\"2026-09-01\""},
    {SESSION("`file`"), "\"a column\""},
    {SESSION("price * qty"), "27"},
    {SESSION("price * half"), "4.5"},
    {SESSION("coalesce(id, 0)"), "1234567890123456789"},
    {SESSION("extract(url, '[0-9]+') + 1"), "43"},
    {SESSION("gone + 1"), "null"},
    {SESSION("url + 1"), "!"},
    {SESSION("price > 5"), "1"},
    {SESSION("coalesce(empty, url)") ", fields: {empty: integer}", "\"/p/42\""},
    {SESSION("cents") ", fields: {cents: {type: integer, expr: price * 100}}", "900"},
    {SESSION("price") ", fields: {price: {type: double, column: {expr: price / 2}}}", "4.5"},
    {WHERE("price < 10"), "true"},
    {WHERE("price < '10'"), "false"},
    {WHERE("id = 1234567890123456788"), "false"},
    {WHERE("empty != 'test'"), "true"},
    {WHERE("url > 1"), "!"},
    {WHERE("price < cost") ", fields: {cost: double}", "true"},
    {WHERE("price < cost") ", fields: {cost: string}", "false"},
    {WHERE("amount = 9") ", fields: {amount: {type: double, column: price}}", "true"},
    {WHERE("coalesce(empty, url) is not null") ", fields: {empty: integer}", "true"},
    {WHERE("coalesce(t, until) = '2026-09-01 08:00:00'"), "true"},
    {WHERE("gone is null"), "false"},
    {WHERE("gone is null") ", fields: {gone: integer}", "true"},
    {WHERE("event = 'pay'") ", event: type", "true"},
    {WHERE("event = 'raw'"), "true"},
    {WHERE("event = 'raw'") ", event: {expr: \"coalesce(event, type)\"}", "true"},
    {WHERE("t = 1788220800"), "true"},
    {WHERE("t >= '2026-09-01T00:00:00Z' and t < until"), "true"},
    {WHERE("t like '2026-09%'"), "true"},
    {WHERE("t > '2026-08-31'") ", time_format: '%d.%m.%Y'", "!"},
};

static void assert_gives(const source_config *source, const expr *e, const char *expected)
{
    g_autofree value *cells = g_new(value, source->input_count);
    for (size_t i = 0; i < source->input_count; i++)
        cells[i] = cell_of(&source->inputs[i]);
    ts_error failure = {0};
    g_auto(buffer) json = {0};
    json_write_value(
        &json, expr_eval(e, &(expr_context){.values = cells, .zone = source->zone, .failure = &failure}));
    assert_string_equal(failure.status == TS_OK ? buffer_text(&json) : "!", expected);
}

static void test_row(void **state)
{
    const struct row_case *row = *state;
    g_autoptr(config) c = source_with(row->settings);
    const source_config *source = c->definitions->sources;
    assert_gives(source, source->where ? source->where : source->session.computed, row->expected);
}

static void test_only_a_user_passes_over_spellings_of_null(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c =
        config_fixture("name: t\nsources:\n  a:\n    time: t\n"
                       "    user: {expr: 'coalesce(empty, country, gone, id)'}\n"
                       "    fields: {country: {type: string, expr: 'coalesce(gone, id)'}}\n");
    assert_gives(c->definitions->sources, c->definitions->sources->user.computed, "\"1234567890123456789\"");
    assert_gives(c->definitions->sources, c->definitions->sources->fields->column.computed, "\"NA\"");
}

static const struct delimiter_case {
    const char *settings;
    char delimiter;
} DELIMITERS[] = {
    {"delimiter: tab", '\t'},      {"delimiter: \"\\t\"", '\t'}, {"delimiter: '\\t'", '\t'},
    {"delimiter: \"\\x01\"", 1},   {"delimiter: '\\001'", 1},    {"delimiter: '|'", '|'},
    {"delimiter: Semicolon", ';'}, {"format: csv", 0},
};

static void test_delimiter(void **state)
{
    const struct delimiter_case *d = *state;
    g_autoptr(config) c = source_with(d->settings);
    assert_int_equal(c->definitions->sources->delimiter, d->delimiter);
}

static const struct signature_case {
    const char *before, *after;
    bool source_changes, field_changes; /* the first field's signature */
} SIGNATURES[] = {
    {"files: a.csv", "command: [cat, b.csv]", false, false},
    {"delimiter: tab", "delimiter: \"\\t\", timezone: Asia/Shanghai, kind: events", false, false},
    {"where: b <> 'x'", "where: NOT  b='x', fields: {b: string, c: {type: string, expr: file}}", false,
     false},
    {"fields: {b: double}", "fields: {b: {type: double, column: b}, c: string}", false, false},
    {"fields: {b: double}", "fields: {b: integer}", false, true},
    {"fields: {b: double}", "fields: {b: {type: double, column: c}}", false, true},
    {"fields: {b: {type: string, expr: file}}", "fields: {b: {type: string, column: file}}", false, true},
    {"where: b > 1, fields: {b: double}", "where: b > 1, fields: {b: {type: double, column: c}}", true, true},
    {"where: b matches 'x'", "where: b matches 'y'", true, false},
    {"where: b > 0.1", "where: b > 0.1000000000000002", true, false},
    {"event: e", "session: e", true, false},
    {"id: a", "id: [a, b]", true, false},
    {"columns: [u, t]", "columns: [t, u]", true, false},
    {"", "timezone: UTC", true, false},
    {"", "kind: tags", true, false},
    {"kind: tags", "kind: tags, snapshot: yes", true, false},
    {"", "format: jsonl", true, false},
    {"", "delimiter: pipe", true, false},
    {"", "decimal: comma", true, false},
    {"", "encoding: GBK", true, false},
    {"", "time_format: '%Y%m%d'", true, false},
    {"", "user_format: rowkey", true, false},
};

static void test_signature(void **state)
{
    const struct signature_case *s = *state;
    g_autoptr(config) before = source_with(s->before), after = source_with(s->after);
    const source_config *a = before->definitions->sources, *b = after->definitions->sources;
    assert_int_equal(!g_str_equal(a->signature, b->signature), s->source_changes);
    assert_int_equal(a->field_count && !g_str_equal(a->fields->signature, b->fields->signature),
                     s->field_changes);
}

/* Stores hold this text: a change to it makes every source look edited. */
static void test_signatures_keep_their_form(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c = source_with("where: n > 1, fields: {n: integer}");
    assert_string_equal(c->definitions->sources->signature,
                        "timezone=\"Asia/Shanghai\" user=column:\"u\" time=column:\"t\" "
                        "where=(> (number column:\"n\") 1)");
    assert_string_equal(c->definitions->sources->fields->signature, "type=1 value=column:\"n\"");
}

static void test_sources_share_slots(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c =
        config_fixture("name: t\n"
                       "sources:\n"
                       "  web: &web {user: u, time: [d, c], id: [u, k], fields: {z: double, b: string}}\n"
                       "  app: {<<: *web, user: v, fields: {b: string, a: integer}}\n");
    const source_config *app = &c->definitions->sources[0], *web = &c->definitions->sources[1];
    assert_string_equal(app->inputs[app->user.input].name, "v");
    assert_string_equal(app->inputs[app->clock.input].name, "c");
    assert_true(web->index == 1 && web->id_count == 2 && web->id[0].input == web->user.input);
    assert_false(web->event.is_set);
    assert_int_equal(c->definitions->slot_count, SLOT_FIRST_FIELD + 3);
    assert_int_equal(app->fields[1].slot, web->fields[0].slot);
    assert_string_equal(c->definitions->slots[web->fields[1].slot].name, "z");
    assert_int_equal(c->definitions->slots[web->fields[1].slot].type, VALUE_DOUBLE);

    const source_config *found = NULL;
    ts_error err;
    assert_ok(definitions_find_source(c->definitions, "web", &found, &err), &err);
    assert_ptr_equal(found, web);
    assert_int_equal(definitions_find_source(c->definitions, NULL, &found, &err), TS_ERR_CONFIG);
    assert_error_says(&err, "2 sources", "app, web");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_signatures_keep_their_form),
        cmocka_unit_test(test_only_a_user_passes_over_spellings_of_null),
        cmocka_unit_test(test_sources_share_slots),
    };
    return RUN_CASES(ROWS, test_row) + RUN_CASES(DELIMITERS, test_delimiter) +
           RUN_CASES(SIGNATURES, test_signature) + cmocka_run_group_tests(tests, NULL, NULL);
}
