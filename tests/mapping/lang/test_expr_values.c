/* What expressions give, on the event and the profile of the language sample. */
#include "mapping/base/json_writer.h"
#include "mapping/lang/expr_write.h"
#include "tests/support/language_fixture.h"
#include "tests/support/unit.h"

typedef struct {
    const char *text, *expected;
} text_case;

/* A result as JSON, where a condition is 1 or 0. */
static const text_case ON_EVENT[] = {
    {"event", "\"pay\""},
    {"source", "\"app\""},
    {"session", "\"s1\""},
    {"time", "1788201000"},
    {"date", "\"2026-09-01\""},
    {"month", "\"2026-09\""},
    {"hour", "2"},
    {"week", "\"2026-08-31\""},
    {"upper(event)", "\"PAY\""},
    {"lower('ÉA')", "\"éa\""},
    {"trim('  a b ')", "\"a b\""},
    {"trim('  ') is null", "1"},
    {"concat(event, '-', no_n, n, '/', 1.5)", "\"pay-7/1.5\""},
    {"round(2.5)", "3"},
    {"round(-2.5)", "-3"},
    {"round(1.005, 2)", "1.01"},
    {"round(1250, -2)", "1300"},
    {"round(1e300)", "null"},
    {"floor(0.3 / 0.1)", "3"},
    {"floor(-n / 2)", "-4"},
    {"abs(-n)", "7"},
    {"abs(no_n)", "null"},
    {"least(n, no_n, 9)", "7"},
    {"greatest(n, 7.5)", "7.5"},
    {"greatest(event, 'a')", "\"pay\""},
    {"250ms", "0.25"},
    {"weekday", "2"},
    {"渠道", "\"微信\""},
    {"screen name", "\"it's\""},
    {"`screen name` = 'it''s'", "1"},
    {"event = \"pay\"", "1"},

    {"1 + 2 * 3 - 4", "3"},
    {"(1 + 2) * -n", "-21"},
    {"10 - 2 - 3", "5"},
    {"n / 2", "3.5"},
    {"8 / 2 / 2", "2.0"},
    {"n + .5", "7.5"},
    {"1.5e-1 * 1E2", "15.0"},
    {"n / 0", "null"},
    {"no_n + 1", "null"},
    {"n + null", "null"},
    {"9223372036854775807 + n", "null"},
    {"9223372036854775807 * n", "null"},
    {"-9223372036854775807 - 1", "null"},
    {"1e308 * n", "null"},
    {"2w - 7d + 2h + 30m + 45s", "613845"},
    {"x + 0.2 = 0.3", "1"},
    {"9007199254740993 > 9007199254740992.0", "1"},

    {"n = 7.0", "1"},
    {"n < 7.5", "1"},
    {"n <> 7", "0"},
    {"8 > n", "1"},
    {"n > 9223372036854775807", "0"},
    {"n between 7 and 7", "1"},
    {"n not between 1 and 6", "1"},
    {"n between x and 8", "1"},
    {"n in (1, 7)", "1"},
    {"n not in (1, no_n)", "1"},
    {"n in (1 / 0, 7)", "1"},
    {"app > 'Z'", "1"},
    {"渠道 > 'z'", "1"},
    {"event = 'Pay'", "0"},
    {"event in ('k', 'j', 'i', 'pay', 'g', 'f', 'e', 'd', 'z')", "1"},
    {"n IS NOT NULL AnD NOT x Is Null", "1"},
    {"n = 7 or n = 1 and n = 2", "1"},
    {"not n = 1 and n = 2", "0"},

    {"no_n = 1", "0"},
    {"no_n != 1", "1"},
    {"no_n < 1", "0"},
    {"not no_n < 1", "1"},
    {"no_n = no_n", "0"},
    {"no_s = ''", "0"},
    {"no_s not in ('a', 'b')", "1"},
    {"no_s like '%'", "0"},
    {"no_s not matches 'a'", "1"},
    {"no_x is null", "1"},
    {"(case when n = 1 then true end) = false", "1"},

    {"time >= '2026-09-01'", "1"},
    {"time = '2026-09-01 02:30'", "1"},
    {"time = '2026-08-31T18:30:00Z'", "1"},
    {"time < '2026-09-01 02:30:00.25'", "1"},
    {"date between '2026-09-01' and '2026-09-31'", "1"},
    {"date >= '2026-09'", "1"},
    {"date < '2026-09'", "0"},
    {"month between '2026' and '2026-09'", "1"},
    {"month in ('2026-08', '2026-10')", "0"},
    {"now - today", "36000"},
    {"NOW() = '2026-09-15 10:00'", "1"},

    {"app like 'com.%.mm'", "1"},
    {"app like 'com'", "0"},
    {"app like 'COM%'", "0"},
    {"渠道 like '__'", "1"},
    {"渠道 like '%___'", "0"},
    {"path like '%50\\%\\_off'", "1"},
    {"app like '%\\%'", "0"},
    {"path matches '^/p/\\d+'", "1"},
    {"matches(渠道, '^..$')", "1"},
    {"extract(path, '/p/(\\d+)')", "\"42\""},
    {"extract(path, '\\d+%')", "\"50%\""},
    {"extract(path, '/x/(\\d+)|q=(\\d+)')", "\"50\""},
    {"extract(path, '/x/(\\d+)')", "null"},
    {"extract(path, '/p/(z*)')", "null"},
    {"extract(path, '\\d+') + 1", "43.0"},
    {"extract(path, '\\d+') > 5", "1"},

    {"coalesce(no_s, app)", "\"com.tencent.mm\""},
    {"coalesce(no_x, n)", "7.0"},
    {"coalesce(no_n, null)", "null"},
    {"case when n > 9 then 'a' when n > 5 then 'b' else 'c' end", "\"b\""},
    {"case when n > 9 then 1 end", "null"},
    {"case when paid then 1 else 0.5 end", "1.0"},
    {"case event when 'cart' then 1 when 'pay' then 2 end", "2"},
    {"paid and not big", "1"},
};

static void test_on_event(void **state)
{
    const text_case *c = *state;
    const language_sample *s = language_sample_get();
    g_auto(compiled) owner = {0};
    g_auto(buffer) json = {0};
    const expr *e = NULL;
    ts_error err;
    assert_ok(compile_event_value(s->c->definitions, c->text, SAMPLE_NOW_US, &owner, &e, &err), &err);
    const value result = expr_eval(e, &s->context);
    json_write_value(&json, result);
    assert_string_equal(buffer_text(&json), c->expected);
    assert_true(result.kind == VALUE_MISSING || result.kind == e->type);
}

static void write_name(buffer *out, const expr *leaf, const void *data)
{
    const config *c = data;
    if (leaf->op == EXPR_SLOT)
        buffer_add_text(out, c->definitions->slots[leaf->index].name);
    else
        buffer_add_text(out, leaf->index == c->definitions->tag_count
                                 ? "user_id"
                                 : c->definitions->tags[leaf->index].name);
    if (leaf->op == EXPR_KEYED) {
        json_write_value(out, leaf->literal);
        json_write_value(out, leaf->fallback);
    }
}

static void assert_tree(const config *c, const expr *e, const char *expected)
{
    g_auto(buffer) tree = {0};
    expr_write(&tree, e, write_name, c);
    assert_string_equal(buffer_text(&tree), expected);
}

static const struct audience_case {
    const char *text, *tree;
    bool holds;
} AUDIENCES[] = {
    {"500 < u.spend_d", "(> u.spend_d 500)", false},
    {"2 >= u.orders_i", "(<= u.orders_i 2)", true},
    {"u.spend_d = 0.1 + 0.2", "(= u.spend_d 0.3)", true},
    {"u.app_s != 'a'", "(not (= u.app_s \"a\"))", true},
    {"not u.app_s is null", "(present u.app_s)", false},
    {" win-back ", "(and (> u.orders_i 0) (< u.seen_i 1788832800))", true},
    {"not `win-back` or 1 > 2", "(not (and (> u.orders_i 0) (< u.seen_i 1788832800)))", false},
    {"buyers or 1 < 2", "true", true},
    {"u.orders_i > 1 / 0", "false", false},
    {"case when 1 = 2 then true end", "false", false},
    {"u.seen_i between '2026-09-01' and today", "(between u.seen_i 1788192000 1789401600)", true},
    {"u.seen_i between now and '2026-09-01'", "(between u.seen_i 1789437600 1788192000)", false},
    {"crm.out_i = true", "(= crm.out_i 1)", true},
    {"user_id in ('7', '255')", "(in user_id \"255\" \"7\")", true},
    {"u.sizes_i = 9", "(= u.sizes_i 9)", true},
    {"u.sizes_i != 9", "(not (= u.sizes_i 9))", false},
    {"u.sizes_i between 2 and 8", "(between u.sizes_i 2 8)", false},
    {"u.sizes_i >= 2 and u.sizes_i <= 8", "(and (>= u.sizes_i 2) (<= u.sizes_i 8))", true},
    {"u.time_i['a.b'] = 1m", "(= u.time_i\"a.b\"0 60)", true},
    {"u.time_i['c'] = 5", "(= u.time_i\"c\"0 5)", true},
    {"u.time_i['never'] < 1", "(< u.time_i\"never\"0 1)", true},
    {"u.cost_d[6] = 0", "(= u.cost_d\"6\"0.0 0)", true},
    {"u.most_i['never'] < 1", "(< u.most_i\"never\"null 1)", false},
};

static void test_audience(void **state)
{
    const struct audience_case *c = *state;
    const language_sample *s = language_sample_get();
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    ts_error err;
    assert_ok(compile_audience(s->c->definitions, s->c->audiences, c->text, SAMPLE_NOW_US, &owner, &e, &err),
              &err);
    assert_tree(s->c, e, c->tree);
    assert_true(is_audience_form(e));
    assert_int_equal(expr_holds(e, &s->context), c->holds);
}

static const text_case STEPS[] = {
    {"cart", "(= event \"cart\")"},
    {"a.html", "(= event \"a.html\")"},
    {"1000", "(= event \"1000\")"},
    {" Sign in ", "(= event \"Sign in\")"},
    {"app open", "(= event \"app open\")"},
    {"not found", "(= event \"not found\")"},
    {"paid", "(= event \"pay\")"},
    {"not paid", "(not (= event \"pay\"))"},
    {"app is not null", "(present app)"},
    {"paid and n > 1", "(and (= event \"pay\") (> n 1))"},
    {"true", "true"},
};

static void test_step(void **state)
{
    const text_case *c = *state;
    const language_sample *s = language_sample_get();
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    ts_error err;
    assert_ok(compile_step(s->c->definitions, c->text, 0, &owner, &e, &err), &err);
    assert_tree(s->c, e, c->expected);
}

static void test_clauses_come_in_any_order(G_GNUC_UNUSED void **state)
{
    const config *c = language_sample_get()->c;
    const char *const texts[] = {"top3(app, n) where paid by hour over 7d",
                                 "TOP3(app, n) OVER 1w BY hour WHERE paid"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_auto(compiled) owner = {0};
        const measure *m = NULL;
        ts_error err;
        assert_ok(compile_measure(c->definitions, texts[i], 0, &owner, &m, &err), &err);
        assert_true(m->leading == 3 && m->argument_count == 2 && m->over_us == 7 * DAY_US);
        assert_tree(c, m->arguments[1], "n");
        assert_tree(c, m->where, "(= event \"pay\")");
        assert_tree(c, m->by, "hour");
        assert_true(expr_uses(m->where, EXPR_SLOT) && !expr_uses(m->where, EXPR_HOUR));
    }
}

static void test_tag_references(G_GNUC_UNUSED void **state)
{
    const config *c = language_sample_get()->c;
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    ts_error err;
    assert_ok(compile_user_value(c->definitions, c->audiences, "u.sizes_i", 0, &owner, &e, &err), &err);
    assert_tree(c, e, "u.sizes_i");
    assert_ok(compile_user_value(c->definitions, c->audiences, "u.time_i['微 信']", 0, &owner, &e, &err),
              &err);
    assert_tree(c, e, "u.time_i\"微 信\"0");

    assert_int_equal(compile_user_value(c->definitions, c->audiences, "u.time_i", 0, &owner, &e, &err),
                     TS_ERR_CONFIG);
}

static void test_calendar_before_1970(G_GNUC_UNUSED void **state)
{
    language_sample *s = language_sample_get();
    s->event.time_us = -8 * HOUR_US - 1;
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    ts_error err;
    assert_ok(compile_step(s->c->definitions,
                           "date = '1969-12-31' and month = '1969-12' and hour = 23 and weekday = 3 and time "
                           "= '1969-12-31T15:59:59Z'",
                           0, &owner, &e, &err),
              &err);
    assert_true(expr_holds(e, &s->context));
}

static void test_hopeless_patterns_end(G_GNUC_UNUSED void **state)
{
    language_sample *s = language_sample_get();
    g_autofree char *run = g_strnfill(5000, 'a'), *text = g_strconcat(run, "!", NULL);
    sample_set_field(s, "path", value_string(str_of(text)));
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    ts_error err;
    assert_ok(compile_step(s->c->definitions, "path like '%a%a%a%a%a%a%a%a%a%a%a%a%b'", 0, &owner, &e, &err),
              &err);
    assert_false(expr_holds(e, &s->context));
    assert_int_equal(s->failure.status, TS_OK);
    assert_ok(compile_step(s->c->definitions, "not path matches '^(a+)+$'", 0, &owner, &e, &err), &err);
    bool gave_up = false;
    expr_context context = s->context;
    context.gave_up = &gave_up;
    expr_holds(e, &context);
    assert_true(gave_up);
    assert_int_equal(s->failure.status, TS_ERR_DATA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_clauses_come_in_any_order),
        cmocka_unit_test(test_tag_references),
        cmocka_unit_test(test_calendar_before_1970),
        cmocka_unit_test(test_hopeless_patterns_end),
    };
    return RUN_CASES(ON_EVENT, test_on_event) + RUN_CASES(AUDIENCES, test_audience) +
           RUN_CASES(STEPS, test_step) + cmocka_run_group_tests(tests, NULL, NULL);
}
