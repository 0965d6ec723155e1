/* Each report on a few users, as CSV. Every case runs on one analysis, and again with a merge of one for each
 * user. The clock is 12:00 on the third day. */
#include "mapping/compute/report/analysis.h"
#include "mapping/output/row_text.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"

static const char DEFINITIONS[] =
    "funnels:\n"
    "  buy: {steps: [view, cart, pay], within: 1h}\n"
    "  lately: {steps: [view, cart], over: 1d}\n"
    "  visit: {mode: last_visit, steps: [view, cart], interval: {from: view, to: cart, over: 15s}}\n"
    "tags:\n"
    "  t.spend_d: sum(amount)\n"
    "  t.pays_i: t.spend_d > 0\n";

static const char *const USERS[] = {
    "0 view app=web item=p; 10 cart item=p; 40 pay amount=0.1; 86400 view app=ios; 172800 view app=web",
    "5 view app=ios item=q; 5 view app=web item=p; 30 cart item=q; 172900 pay amount=0.2",
    "86410 view app=web item=p; 86420 view app=web item=p; 999999 pay amount=50",
    "7 ping",
};

#define CLOCK_SECONDS 216000
#define STEP_HEAD "step,users,conversion,step_conversion,dropped,median_seconds\n"
#define TRIANGLE_HEAD "cohort,period,cohort_users,users,rate,unfinished\n"

static const struct report_case {
    const char *name;
    report_request request;
    const char *expected; /* or part of the error */
    ts_status status;
    bool as_table;
    double trimmed_until;
} CASES[] = {
    {"a total", {"trend", .subject = "sum(amount)"}, .expected = "value,users\n0.3,2\n"},
    {"a total of nothing",
     {"trend", .subject = "count() where event = 'none'"},
     .expected = "value,users\n0,0\n"},
    {"by two fields, one missing",
     {"trend", .subject = "count()", .by = "date, app", .to = "2026-09-02"},
     .expected = "date,app,value,users\n2026-09-01,,4,3\n2026-09-01,ios,1,1\n2026-09-01,web,2,2\n"},
    {"the measure's own clauses",
     {"trend", .subject = "count() where event = 'view' by app over 2d"},
     .expected = "app,value,users\nios,1,1\nweb,3,2\n"},
    {"by an expression with commas",
     {"trend", .subject = "avg(amount)", .by = "coalesce(app, 'a,b')"},
     .expected = "\"coalesce(app, 'a,b')\",value,users\n\"a,b\",0.15,2\n"},
    {"distinct over users",
     {"trend", .subject = "distinct(item)", .by = "event"},
     .expected = "event,value,users\ncart,2,2\nview,2,3\n"},
    {"top over users",
     {"trend", .subject = "top2(item)", .by = "event"},
     .expected = "event,value,users\ncart,\"[\"\"p\"\",\"\"q\"\"]\",2\nview,\"[\"\"p\"\",\"\"q\"\"]\",3\n"},
    {"last over users",
     {"trend", .subject = "last(item)", .by = "date"},
     .expected = "date,value,users\n2026-09-01,q,2\n2026-09-02,p,1\n"},
    {"session lengths add up", {"trend", .subject = "session_seconds()"}, .expected = "value,users\n75,4\n"},
    {"session lengths in groups",
     {"trend", .subject = "session_seconds()", .by = "date"},
     .expected = "date,value,users\n2026-09-01,65,3\n2026-09-02,10,2\n2026-09-03,0,2\n"},
    {"the largest rows",
     {"trend", .subject = "count()", .by = "event", .limit = "2"},
     .expected = "event,value,users\nview,7,3\ncart,2,2\n"},
    {"an audience on a derived tag",
     {"trend", .subject = "count()", .audience = "t.pays_i = 0"},
     .expected = "value,users\n3,2\n"},
    {"a table with bars",
     {"trend", .subject = "count() where event like '%a%'", .by = "event", .from = "1d"},
     .as_table = true,
     .expected = "event  value  users\npay        1      1  ██████████████████████████████\n"},
    {"a named funnel",
     {"funnel", .subject = "buy"},
     .expected = STEP_HEAD "view,3,1.0,,1,\ncart,2,0.666666666666667,0.666666666666667,1,17.5\npay,1,0."
                           "333333333333333,0.5,,30.0\n"},
    {"its over", {"funnel", .subject = "lately"}, .expected = STEP_HEAD "view,1,1.0,,1,\ncart,0,0.0,0.0,,\n"},
    {"steps, by the first event's field",
     {"funnel", .steps = "view,pay", .within = "1d", .by = "app"},
     .expected = "app," STEP_HEAD
                 "ios,view,1,1.0,,1,\nios,pay,0,0.0,0.0,,\nweb,view,2,1.0,,1,\nweb,pay,1,0.5,0.5,,40.0\n"},
    {"who reached a step", {"funnel", .subject = "buy", .reached = "2"}, .expected = "user_id\n0\n1\n"},
    {"who dropped, in a group",
     {"funnel", .subject = "buy", .dropped = "view", .by = "app", .group = "web"},
     .expected = "user_id\n2\n"},
    {"sessions by label",
     {"funnel", .subject = "visit", .to = "2026-09-02 00:00:05"},
     .expected = "label,sessions,share,users\nordered,2,0.666666666666667,2\ninterval,1,0.333333333333333,1\n"
                 "out_of_order,1,0.333333333333333,1\n"},
    {"a list of sessions",
     {"funnel", .subject = "visit", .sessions = "", .reached = "interval"},
     .expected = "user_id,session,time,labels\n1,~001788220805,2026-09-01T00:00:05Z,\"[\"\"ordered\"\","
                 "\"\"interval\"\"]\"\n"},
    {"retention",
     {"retention", .start = "cart", .comeback = "view"},
     .expected =
         TRIANGLE_HEAD "2026-09-01,0,2,0,0.0,false\n2026-09-01,1,2,1,0.5,false\n2026-09-01,2,2,1,0.5,true\n"},
    {"or after, beyond the last period",
     {"retention", .start = "cart", .or_after = "", .periods = "1"},
     .expected = TRIANGLE_HEAD "2026-09-01,0,2,2,1.0,false\n2026-09-01,1,2,2,1.0,false\n"},
    {"weeks start on Monday",
     {"retention", .every = "week"},
     .expected = TRIANGLE_HEAD "2026-08-31,0,4,4,1.0,true\n"},
    {"the triangle",
     {"retention", .start = "view"},
     .as_table = true,
     .expected = "cohort      users       0       1        2\n"
                 "2026-09-01      2  100.0%   50.0%   100.0%*\n"
                 "2026-09-02      1  100.0%    0.0%*\n"
                 "* the period is not over\n"},
    {"a retention cell", {"retention", .cohort = "2026-09-01", .period = "1"}, .expected = "user_id\n0\n"},
    {"paths from a start",
     {"paths", .start = "view", .limit = "3", .collapse = ""},
     .expected = "path,sessions,share,users\nview,3,0.6,2\nview > cart,1,0.2,1\nview > cart > pay,1,0.2,1\n"},
    {"paths to an end",
     {"paths", .end = "pay", .depth = "2"},
     .expected = "path,sessions,share,users\ncart > pay,1,0.5,1\npay,1,0.5,1\n"},
    {"the start comes first in its instant",
     {"paths", .start = "app = 'web'", .show = "app", .to = "2026-09-02"},
     .expected = "path,sessions,share,users\nweb,1,0.5,1\nweb > ios,1,0.5,1\n"},
    {"what keep left",
     {"trend", .subject = "count()"},
     .trimmed_until = 86400,
     .expected = "value,users\n4,3\n"},

    {"what keep trimmed",
     {"paths", .from = "2026-09-02"},
     "`keep` has trimmed",
     .status = TS_ERR_REFUSED,
     .trimmed_until = 86400},
    {"an end that keep trimmed",
     {"paths", .to = "2026-09-02"},
     "`keep` has trimmed",
     .status = TS_ERR_REFUSED,
     .trimmed_until = 86400},
    {"an unknown report", {.report = "trand"}, "did you mean \"trend\"?", .status = TS_ERR_CONFIG},
    {"another report's option", {"paths", .by = "app"}, "does not take --by", .status = TS_ERR_CONFIG},
    {"an empty period",
     {"paths", .from = "2026-09-01", .to = "2026-09-01"},
     "--to is left out",
     .status = TS_ERR_CONFIG},
    {"a bad time", {"paths", .from = "soon"}, "--from: ", .status = TS_ERR_CONFIG},
    {"an unknown field",
     {"trend", .subject = "count()", .by = "ap"},
     "did you mean \"app\"?",
     .status = TS_ERR_CONFIG},
    {"an unknown step",
     {"funnel", .subject = "buy", .reached = "crat"},
     "did you mean \"cart\"?",
     .status = TS_ERR_CONFIG},
    {"an ambiguous step",
     {"funnel", .steps = "view,view", .reached = "view"},
     "step's number",
     .status = TS_ERR_CONFIG},
    {"an empty step", {"funnel", .steps = "view,"}, "--steps: ", .status = TS_ERR_CONFIG},
    {"a list with no group",
     {"funnel", .subject = "buy", .reached = "pay", .by = "app"},
     "--group",
     .status = TS_ERR_CONFIG},
    {"dropping off the end",
     {"funnel", .subject = "buy", .dropped = "pay"},
     "last step",
     .status = TS_ERR_CONFIG},
};

static ts_status answer(scene *s, question *q, bool is_split, ts_error *err)
{
    analysis *parts[G_N_ELEMENTS(USERS)];
    for (size_t i = 0; i < G_N_ELEMENTS(USERS); i++)
        parts[i] = analysis_new(q);
    ts_status status = TS_OK;
    if (report_lists(&q->request))
        status = q->sink.begin(q->sink.context, q->columns, q->column_count, err);
    for (size_t i = 0; i < G_N_ELEMENTS(USERS) && status == TS_OK; i++) {
        const char name[] = {(char)('0' + i), '\0'};
        status = analysis_add(parts[is_split ? i : 0], scene_play(s, name, USERS[i]), err);
    }
    scene_play(s, "9", "0 overwrites app=the item=texts");
    for (size_t i = 1; i < G_N_ELEMENTS(USERS) && status == TS_OK; i++)
        status = analysis_merge(parts[0], parts[i], err);
    json_auto_t *about = json_object();
    if (status == TS_OK)
        status = analysis_finish(parts[0], about, err);
    for (size_t i = 0; i < G_N_ELEMENTS(USERS); i++)
        analysis_free(parts[i]);
    return status;
}

static void test_report(void **state)
{
    const struct report_case *c = *state;
    g_auto(scene) s;
    scene_open(&s, DEFINITIONS);
    const store_moment now = {s.config->definitions, scene_time(CLOCK_SECONDS),
                              c->trimmed_until ? scene_time(c->trimmed_until) : INT64_MIN,
                              s.config->audiences};
    for (int is_split = 0; is_split < 2; is_split++) {
        row_text out = scene_rows(&s, c->as_table ? ROWS_AS_TABLE : ROWS_AS_CSV);
        ts_error err = {0};
        question q;
        ts_status status = question_ask(&q, &c->request, &now, &err);
        q.sink = row_text_sink(&out);
        status = row_text_end(&out, status == TS_OK ? answer(&s, &q, is_split, &err) : status, &err);
        question_free(&q);
        scene_expect(&s, status, &err, c->status, c->expected);
    }
}

static void test_too_many_groups_are_refused(void **state G_GNUC_UNUSED)
{
    g_auto(scene) s;
    scene_open(&s, "");
    g_autoptr(GString) events = g_string_new(NULL);
    for (int i = 0; i <= REPORT_MAX_ROWS; i++)
        g_string_append_printf(events, "%d a;", i);
    ts_error err = {0};
    question q;
    assert_ok(question_ask(&q, &(report_request){"trend", "count()", .by = "time"},
                           &(store_moment){s.config->definitions, scene_time(CLOCK_SECONDS), INT64_MIN,
                                           s.config->audiences},
                           &err),
              &err);
    analysis *a = analysis_new(&q);
    scene_expect(&s, analysis_add(a, scene_play(&s, "7", events->str), &err), &err, TS_ERR_REFUSED,
                 "at most 100000 rows");
    scene_expect(&s, figure_table_charge(&a->groups, 160 << 20, &err), &err, TS_ERR_REFUSED,
                 "more than 160 MB");
    analysis_free(a);
    question_free(&q);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_too_many_groups_are_refused)};
    return RUN_CASES(CASES, test_report) + cmocka_run_group_tests(tests, NULL, NULL);
}
