/* One tag, one timeline, and the value and due time that follow. The clock is 1000 unless a case sets it. */
#include "mapping/base/json_writer.h"
#include "mapping/model/names/compile.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"

#define SHOP                                                                                                 \
    "10 view app=a seconds=5; 20 view app=b seconds=9; 30 pay amount=0.1; 40 view app=a seconds=2; 50 pay "  \
    "amount=0.2"
#define BIG "9223372036854775807"

static const struct measure_case {
    const char *name, *tag, *events, *expected;
    double due, clock; /* a due of 0 is never */
    const char *settings;
} CASES[] = {
    {.name = "count", "t.x_i: count()", SHOP, "5"},
    {.name = "count of nothing", "t.x_i: count() where event = 'none'", SHOP, "0"},
    {.name = "sum of integers", "t.x_i: sum(seconds)", SHOP, "16"},
    {.name = "sum of doubles keeps 15 digits", "t.x_d: sum(amount)", SHOP, "0.3"},
    {.name = "sum is compensated",
     "t.x_d: sum(amount)",
     "1 a amount=1e16; 2 a amount=1; 3 a amount=-1e16",
     "1.0"},
    {.name = "sum of nothing", "t.x_d: sum(amount)", "1 a", "0.0"},
    {.name = "sum that overflows", "t.x_i: sum(seconds)", "1 a seconds=" BIG "; 2 a seconds=1", "null"},
    {.name = "sum that overflows only on the way",
     "t.x_i: sum(seconds)",
     "1 a seconds=" BIG "; 1 a seconds=1; 1 a seconds=-1",
     BIG},
    {.name = "double sum that overflows", "t.x_d: sum(amount)", "1 a amount=1e308; 2 a amount=1e308", "null"},
    {.name = "sum of an expression", "t.x_i: sum(seconds * 2 + 1)", SHOP, "35"},
    {.name = "an integer under _d", "t.x_d: count()", SHOP, "5.0"},
    {.name = "avg passes over missing values", "t.x_d: avg(seconds)", SHOP, "5.33333333333333"},
    {.name = "avg of huge integers",
     "t.x_d: avg(seconds)",
     "1 a seconds=" BIG "; 2 a seconds=" BIG,
     "9.22337203685478e+18"},
    {.name = "avg of nothing", "t.x_d: avg(amount)", "1 a", "null"},
    {.name = "min", "t.x_i: min(seconds)", "1 a seconds=3; 2 a seconds=-4; 3 a", "-4"},
    {.name = "max of negative doubles", "t.x_d: max(amount)", "1 a amount=-3.5; 2 a amount=-1.5", "-1.5"},
    {.name = "max of time is whole seconds", "t.x_i: max(time)", "1 a; 2.9 a", "1788220802"},
    {.name = "max of nothing", "t.x_d: max(amount)", "1 a", "null"},
    {.name = "first passes over missing values", "t.x_d: first(amount)", SHOP, "0.1"},
    {.name = "first takes the least of a tie", "t.x_s: first(event)", "1 b; 1 a; 1 c; 2 0", "'a'"},
    {.name = "last takes the greatest of a tie", "t.x_s: last(event)", "1 z; 2 b; 2 c; 2 a", "'c'"},
    {.name = "a microsecond is no tie", "t.x_s: last(event)", "2 z; 2.000001 a", "'a'"},
    {.name = "distinct strings", "t.x_i: distinct(app)", SHOP, "2"},
    {.name = "distinct numbers",
     "t.x_i: distinct(seconds)",
     "1 a seconds=3; 2 a seconds=1; 3 a seconds=3",
     "2"},
    {.name = "distinct computed strings",
     "t.x_i: distinct(extract(app, '^(.)'))",
     "1 a app=xa; 2 a app=xb; 3 a app=x",
     "1"},
    {.name = "top by frequency", "t.x_s: top(app)", SHOP, "'a'"},
    {.name = "top by weight", "t.x_s: top(app, seconds)", SHOP, "'b'"},
    {.name = "the least wins a tie of rounded weights",
     "t.x_s: top(app, amount)",
     "1 x app=b amount=0.1; 2 x app=b amount=0.2; 3 x app=a amount=0.3",
     "'a'"},
    {.name = "a weight that overflows still wins",
     "t.x_s: top(app, seconds)",
     "1 x app=a seconds=7; 2 x app=b seconds=" BIG "; 3 x app=b seconds=" BIG,
     "'b'"},
    {.name = "top of numbers ties by number", "t.x_i: top(seconds)", "1 a seconds=10; 2 a seconds=9", "9"},
    {.name = "top2", "t.x_s: top2(event)", "1 c; 2 b; 3 c; 4 a", "['c','a']"},
    {.name = "top10 of fewer", "t.x_s: TOP10(app, seconds)", SHOP, "['b','a']"},
    {.name = "top3 of nothing", "t.x_s: top3(item)", SHOP, "null"},
    {.name = "by", "t.x_i: sum(seconds) by app", SHOP, "[{'key':'a','value':7},{'key':'b','value':9}]"},
    {.name = "by a number sorts as text",
     "t.x_d: count() by seconds",
     "1 a seconds=9; 2 a seconds=10",
     "[{'key':'10','value':1.0},{'key':'9','value':1.0}]"},
    {.name = "doubles that are written alike are one key",
     "t.x_i: count() by amount",
     "1 a amount=0.3; 2 a amount=0.30000000000000004",
     "[{'key':'0.3','value':2}]"},
    {.name = "by with nothing", "t.x_i: count() by item", SHOP, "null"},
    {.name = "by month",
     "t.x_i: count() by month",
     "-1 a; 0 a; 1 a",
     "[{'key':'2026-08','value':1},{'key':'2026-09','value':2}]"},
    {.name = "dates are local",
     "t.x_s: last(date)",
     "-1 a",
     "'2026-09-01'",
     .settings = "timezone: Asia/Shanghai\n"},
    {.name = "weekday", "t.x_i: last(weekday)", "0 a", "2"},
    {.name = "a date before 1970", "t.x_s: last(date)", "-1788220801 a", "'1969-12-31'"},
    {.name = "an hour that daylight saving repeats",
     "t.x_i: count() where hour = 2",
     "4665599 a; 4665600 a; 4669200 a; 4672799 a; 4672800 a",
     "3",
     .clock = 5e6,
     .settings = "timezone: Europe/Berlin\n"},
    {.name = "a range leaves out missing values", "t.x_i: count() where seconds < 6", SHOP, "2"},
    {.name = "not is the complement", "t.x_i: count() where not seconds between 2 and 5", SHOP, "3"},
    {.name = "an empty range", "t.x_i: count() where seconds > " BIG, SHOP, "0"},
    {.name = "and, or", "t.x_i: count() where app = 'a' and seconds >= 5 or amount > 0.1", SHOP, "2"},
    {.name = "a pattern on a missing text",
     "t.x_i: count() where coalesce(app, 'none') like 'n%'",
     SHOP,
     "2"},
    {.name = "over leaves out its far edge", "t.x_i: count() over 100s", "900 a; 901 a; 1000 a", "2", 1001},
    {.name = "only matching events make it due",
     "t.x_i: sum(seconds) where event = 'b' over 100s",
     "910 a seconds=1; 920 b; 930 b seconds=4",
     "4",
     1030},
    {.name = "a future event waits", "t.x_i: count()", "1 a; 1000.5 a", "1", 1000.5},
    {.name = "sessions by id",
     "t.x_i: session_seconds()",
     "1 a session=p; 2 a session=q; 9 a session=p; 5000 a session=q",
     "5006",
     .clock = 5000},
    {.name = "sessions are cut before where",
     "t.x_i: session_seconds() where event = 'a'",
     "0 a; 60 b; 120 a; 181 a; 190 a",
     "129",
     .settings = "session_gap: 1m\n"},
    {.name = "keep", "t.x_i: count()", "900 a; 901 a", "1", 1001, .settings = "keep: 100s\n"},
    {.name = "what keep let go shapes no session",
     "t.x_s: last(session)",
     "890 a; 910 a",
     "'~001788221710'",
     1010,
     .settings = "keep: 100s\n"},
    {.name = "derived tags in any order",
     "t.x_d: t.y_d + 1, t.y_d: t.z_i / 3, t.z_i: count()",
     SHOP,
     "2.66666666666667"},
    {.name = "a derived condition", "t.x_i: \"t.y_i['a'] > 6\", t.y_i: sum(seconds) by app", SHOP, "1"},
    {.name = "division by zero", "t.x_d: 1 / t.y_i, t.y_i: distinct(item)", SHOP, "null"},
};

static void test_measure(void **state)
{
    const struct measure_case *c = *state;
    g_auto(GStrv) tags = g_strsplit(c->tag, ", t.", -1);
    g_autofree char *lines = g_strjoinv("\n  t.", tags);
    g_autofree char *yaml = g_strconcat(c->settings ? c->settings : "", "tags:\n  ", lines, "\n", NULL);
    g_auto(scene) s;
    scene_open(&s, yaml);
    scene_play(&s, "7", c->events);
    profile user;
    scene_document(&s, scene_time(c->clock ? c->clock : 1000), &user);

    size_t index = 0;
    ts_error err = {0};
    assert_ok(definitions_find_tag(s.config->definitions, (str){c->tag, strlen("t.x_i")}, &index, &err),
              &err);
    g_auto(buffer) text = {0};
    json_write_value(&text, user.values[index]);
    buffer_text(&text);
    assert_string_equal(g_strdelimit(text.data, "\"", '\''), c->expected);
    assert_int_equal(user.due_us, c->due ? scene_time(c->due) : NEVER_US);
}

static const struct mistake_case {
    const char *name, *measure, *said;
} MISTAKES[] = {
    {"a near name", "cuont()", "did you mean \"count\"?"},
    {"too many arguments", "count(app)", "write count()"},
    {"too few arguments", "top()", "top(x) or top(x, weight)"},
    {"a sum of strings", "sum(app)", "needs a number"},
    {"a string as weight", "top(app, item)", "needs a number"},
    {"top0", "top0(app)", "from 1 to 1000"},
    {"a huge N", "top99999999999999999999999(app)", "from 1 to 1000"},
    {"a number after another function", "sum2(seconds)", "did you mean \"sum\"?"},
};

static void test_mistake(void **state)
{
    const struct mistake_case *c = *state;
    g_auto(scene) s;
    scene_open(&s, "");
    g_auto(compiled) owner = {0};
    const measure *m = NULL;
    ts_error err = {0};
    assert_int_equal(compile_measure(s.config->definitions, c->measure, 0, &owner, &m, &err), TS_ERR_CONFIG);
    if (!strstr(err.message, c->said) && !strstr(err.hint, c->said))
        fail_msg("%s (%s)", err.message, err.hint);
}

int main(void)
{
    return RUN_CASES(CASES, test_measure) + RUN_CASES(MISTAKES, test_mistake);
}
