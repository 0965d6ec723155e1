/* What is refused, where, and with which rewrite. */
#include "tests/support/config_fixture.h"
#include "tests/support/language_fixture.h"
#include "tests/support/unit.h"

typedef struct {
    const char *text;
    int position;
    const char *message, *hint;
} mistake;

static const mistake IN_AUDIENCES[] = {
    {"", 1, "but the text ends", ""},
    {"u.spnd_d > 1", 1, "unknown tag \"u.spnd_d\"", "did you mean \"u.spend_d\"?"},
    {"buyers and buyrs", 12, "unknown audience or tag", "did you mean \"buyers\"?"},
    {"u.app_s = gold", 11, "unknown audience or tag", "single quotes"},
    {"crm.unseen_i = 1", 1, "unknown tag", ""},
    {"not waiting", 0, "in the audience waiting: unknown tag \"crm.later_i\"", ""},
    {"u.orders_i", 1, "not a condition", "u.orders_i > 0"},
    {"u.app_s = 'a' or 'b'", 18, "not a condition", "x in (a, b)"},
    {"u.app_s > 5", 11, "cannot compare u.app_s, which is text, with 5", "'5'"},
    {"user_id = 255", 11, "cannot compare", "'255'"},
    {"u.app_s in ('a', 5)", 18, "cannot compare", "'5'"},
    {"u.orders_i = '5'", 14, "cannot compare the number", "drop the quotes"},
    {"u.seen_i > 'yesterday'", 12, "cannot compare the number", "a date or a time"},
    {"u.seen_i > 2026-09-01", 12, "a date needs quotes", "'2026-09-01'"},
    {"u.orders_i like '1%'", 1, "a pattern needs text", ""},
    {"u.time_i > 5", 1, "needs one", "u.time_i['key']"},
    {"u.time_i[chat] > 5", 10, "a key is text", "['chat']"},
    {"u.orders_i['a'] > 5", 1, "has no keys", "by"},
    {"u.orders_i between 22 and 4", 20, "nothing lies between", "u.orders_i >= 22 or u.orders_i <= 4"},
    {"u.seen_i between now and now - 7d", 18, "nothing lies between", "between now - 7d and now"},
    {"u.orders_i in (1, u.seen_i)", 19, "u.orders_i is a count", "now - 7d"},
    {"u.seen_i > 7d", 12, "7d is a duration", "now - 7d"},
    {"u.seen_i > 20261220", 12, "is not one", "'2026-12-20'"},
    {"u.seen_i > 1790000000000", 12, "is not one", "'2026-12-20'"},
    {"now - u.seen_i > today", 18, "is a duration", ""},
    {"(max(time)) > 12/20/2026", 15, "is not one", ""},
    {"(count() by app) > 1", 2, "many values", "where"},
    {"count() where paid", 1, "where the measure ends", "parentheses"},
    {"u.spend_d > percentile(u.spend_d, 101)", 35, "from 0 to 100", ""},
    {"u.spend_d > percentile(u.app_s, 50)", 24, "a number is needed", ""},
    {"(count() where n > percentile(n, 50)) > 0", 20, "depends on all users", ""},
    {"lower(u.app_s) = 'Maps'", 18, "is never 'Maps'", "'maps'"},
    {"upper(u.app_s) like 'ma%'", 21, "is never 'ma%'", "'MA%'"},
    {"(max(date)) > '01/02/2027'", 15, "is not a date", "'2026-09-01'"},
    {"u.spend_d > percentile(u.spend_d, 0.8)", 35, "in percent", "write 80"},
    {"(sum(u.spend_d)) > 1", 6, "is a tag of users", "outside the measure"},
    {"event = 'pay'", 1, "unknown", "(count() where event = ...)"},
    {"lower(u.orders_i) = 'a'", 7, "text is needed", ""},
    {"round(u.spend_d, 0.5) = 1", 18, "whole number", ""},
    {"u.app_s like u.app_s", 14, "must be text in quotes", ""},
    {"u.sizes_i + 1 > 2", 1, "is a list", "any member"},
    {"funnel.visit.label_s != 'orderd'", 25, "is never 'orderd'", "ordered, interval, out_of_order"},
    {"u.app_s = null", 11, "never holds", "u.app_s is null"},
    {"1 < u.orders_i < 5", 16, "cannot be chained", "between"},
    {"'a' in u.app_s", 8, "expected \"(\"", "list = a"},
    {"buyers && buyers", 8, "found \"&&\"", "\"and\""},
    {"buyers adn buyers", 8, "found \"adn\"", "did you mean \"and\"?"},
    {"(buyers", 8, "expected \")\"", ""},
    {"u.app_s = 'a", 11, "never closed", ""},
    {"u.app_s = ‘a’", 11, "found", "straight quotes"},
    {"\"u.app_s\" = 'a'", 1, "text or a name", "`u.app_s`"},
    {"u.app_s = '\xFF'", 12, "not valid UTF-8", ""},
    {"u.app_s like 'a\\'", 14, "backslash", ""},
    {"u.orders_i > 9223372036854775808", 14, "too large", ""},
    {"u.spend_d > 1e999", 13, "not a number", ""},
    {"u.spend_d > 1.2.3", 13, "not a number", ""},
    {"u.seen_i > now - 3M", 18, "not a duration", "7d"},
    {"u.seen_i > now - 99999999999999999999d", 18, "longer than", ""},
};

static const mistake IN_MEASURES[] = {
    {"cuont()", 1, "unknown function \"cuont\"", "did you mean \"count\"?"},
    {"sum(pth)", 5, "unknown field \"pth\"", "did you mean \"path\"?"},
    {"sum(app)", 1, "needs a number", ""},
    {"sum(n + app)", 9, "where a number is needed", ""},
    {"top(app, n, x)", 13, "too many arguments", ""},
    {"count(distinct app)", 7, "a function of its own", "distinct(x)"},
    {"sum(x) / count()", 8, "expected \"where\"", "derived tag"},
    {"count() where event = cart", 23, "unknown field", "'cart'"},
    {"count() where n", 15, "not a condition", ""},
    {"count() where hour between 22 and 4", 28, "nothing lies between", "hour >= 22 or hour <= 4"},
    {"count() where date = '2026-9-1'", 22, "is not a date", "'2026-09-01'"},
    {"count() where date = '2026-02-30'", 22, "is not a date", ""},
    {"count() where month = '2026-09-01'", 23, "is not a month", "'2026-09'"},
    {"count() where date <= '2026-09'", 23, "is not a date", "'2026-09-01'"},
    {"count() where '2026' < month", 15, "is not a month", "'2026-09'"},
    {"count() where date between '2026-08' and '2026-09'", 42, "is not a date", ""},
    {"count() where weekday in (6, 0)", 30, "weekday is never 0", "7 (Sunday)"},
    {"count() where hour != 24", 23, "hour is never 24", "0 to 23"},
    {"count() where date > today", 22, "cannot compare", "compare time instead"},
    {"count() where path matches '('", 28, "regular expression", ""},
    {"count() over 7", 14, "not a duration", ""},
    {"count() over 0d", 14, "holds no event", ""},
    {"count() over 1d over 2d", 17, "only one", ""},
    {"count() wehre paid", 9, "found \"wehre\"", "did you mean \"where\"?"},
    {"max(coalese(n, 0))", 5, "unknown function", "did you mean \"coalesce\"?"},
    {"max(substring(app))", 5, "unknown function", "abs, coalesce, concat"},
    {"count() where week = '2026-09-01'", 22, "is not a week", "Monday"},
    {"max(case when paid then 1 else 'a' end)", 32, "an earlier result is a number", ""},
    {"max(case when paid then 1)", 26, "expected \"end\"", ""},
};

static void assert_mistake(const ts_error *err, const mistake *expected)
{
    assert_error_says(err, expected->message, expected->hint);
    assert_int_equal(err->position, expected->position);
}

static ts_status try_audience(const config *c, const char *text, ts_error *err)
{
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    return compile_audience(c->definitions, c->audiences, text, SAMPLE_NOW_US, &owner, &e, err);
}

static void test_in_audience(void **state)
{
    const mistake *m = *state;
    ts_error err;
    assert_int_equal(try_audience(language_sample_get()->c, m->text, &err), TS_ERR_CONFIG);
    assert_mistake(&err, m);
}

static void test_in_measure(void **state)
{
    const mistake *m = *state;
    g_auto(compiled) owner = {0};
    const measure *result = NULL;
    ts_error err;
    assert_int_equal(
        compile_measure(language_sample_get()->c->definitions, m->text, 0, &owner, &result, &err),
        TS_ERR_CONFIG);
    assert_mistake(&err, m);
}

static const struct limit_case {
    const char *name, *before, *middle, *after; /* the first and the last are repeated */
    size_t taken, refused;
    const char *message;
} LIMITS[] = {
    {"parentheses", "(", "n", ")", 99, 100, "nested more than 100"},
    {"not", "not ", "paid", "", 99, 50000, "nested more than 100"},
    {"minus", "- ", "n", "", 99, 50000, "nested more than 100"},
    {"calls", "coalesce(", "n", ")", 99, 50000, "nested more than 100"},
    {"a chain", "", "n", " + 1", 400, 401, "400 operators deep"},
    {"parts", "", "paid", " or big", 20000, 30000, "more than 200000 parts"},
    {"bytes", "", "n", "                ", 1000, 262144, "longer than 4 MiB"},
};

static ts_status try_repeated(const struct limit_case *c, size_t count, ts_error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i <= 2 * count; i++)
        g_string_append(text, i < count ? c->before : i == count ? c->middle : c->after);
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    return compile_event_value(language_sample_get()->c->definitions, text->str, 0, &owner, &e, err);
}

static void test_limit(void **state)
{
    const struct limit_case *c = *state;
    ts_error err;
    assert_ok(try_repeated(c, c->taken, &err), &err);
    assert_int_equal(try_repeated(c, c->refused, &err), TS_ERR_CONFIG);
    assert_error_says(&err, c->message, "");
}

int main(void)
{
    return RUN_CASES(IN_AUDIENCES, test_in_audience) + RUN_CASES(IN_MEASURES, test_in_measure) +
           RUN_CASES(LIMITS, test_limit);
}
