/* Histories and event lists of one user, as CSV. The clock is 00:01:40. */
#include "mapping/compute/report/history.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"

static const char DEFINITIONS[] = "funnels:\n"
                                  "  buy: {steps: [cart, pay], within: 15s}\n"
                                  "tags:\n"
                                  "  t.all_i: count()\n"
                                  "  t.recent_i: count() where event = 'cart' over 20s\n"
                                  "  t.twice_i: t.recent_i * 2\n"
                                  "  t.items_i: count() by item\n";
static const char EVENTS[] = "10 cart item=p; 20 view; 40 cart item=q; 45 pay amount=2.5 session=s; 200 view";

#define AT(seconds) "2026-09-01T00:00:" #seconds "Z"

static const struct history_case {
    const char *name;
    history_request request;
    const char *expected; /* or part of the error */
    ts_status status;
    double trimmed_until;
} HISTORIES[] = {
    {"a window rises and falls",
     {.tag = "t.recent_i", .to = AT(59)},
     .expected = "time,value\n" AT(10) ",1\n" AT(30) ",0\n" AT(40) ",1\n"},
    {"both ends are included",
     {"t.all_i", AT(05), .to = AT(20)},
     .expected = "time,value\n" AT(05) ",\n" AT(10) ",1\n" AT(20) ",2\n"},
    {"a label changes with no event",
     {.tag = "funnel.buy.label_s"},
     .expected = "time,value\n" AT(10) ",in_progress\n" AT(25) ",dropped\n" AT(40) ",in_progress\n" AT(
         45) ",converted\n"},
    {"one key", {.tag = "t.items_i['q']"}, .expected = "time,value\n" AT(10) ",0\n" AT(40) ",1\n"},
    {"samples",
     {"t.all_i", AT(20), AT(59), "15s"},
     .expected = "time,value\n" AT(20) ",2\n" AT(35) ",2\n" AT(50) ",4\n"},
    {"before the first event", {.tag = "t.all_i", .to = AT(05)}, .expected = "time,value\n"},
    {"it starts where the window is whole",
     {.tag = "t.twice_i", .to = AT(39)},
     .trimmed_until = 5,
     .expected = "time,value\n" AT(25) ",2\n" AT(30) ",0\n"},
    {"a window that reaches trimmed events",
     {"t.twice_i", .from = AT(24)},
     "start at " AT(25),
     TS_ERR_REFUSED,
     5},
    {"a tag with no window after trimming",
     {"t.all_i", .from = AT(59)},
     "`keep` has trimmed",
     TS_ERR_REFUSED,
     5},
    {"too many samples",
     {"t.all_i", "2020-01-01", .every = "1s"},
     "too many moments",
     .status = TS_ERR_REFUSED},
    {"backwards", {"t.all_i", AT(20), .to = AT(10)}, "--from is later", .status = TS_ERR_CONFIG},
    {"no time", {"t.all_i", .from = "1/9/2026"}, "a duration such as 7d", .status = TS_ERR_CONFIG},
    {"an unknown tag", {.tag = "t.al_i"}, "t.all_i", .status = TS_ERR_CONFIG},
};

static void test_history(void **state)
{
    const struct history_case *c = *state;
    g_auto(scene) s;
    scene_open(&s, DEFINITIONS);
    const store_moment now = {s.config->definitions, scene_time(100),
                              c->trimmed_until ? scene_time(c->trimmed_until) : INT64_MIN,
                              s.config->audiences};
    row_text out = scene_rows(&s, ROWS_AS_CSV);
    const row_sink sink = row_text_sink(&out);
    ts_error err = {0};
    const ts_status status = history_walk(&now, scene_play(&s, "7", EVENTS), &c->request, NULL, &sink, &err);
    scene_expect(&s, row_text_end(&out, status, &err), &err, c->status, c->expected);
}

/* Its events are after the clock but for the first few thousand, which keeps the test quick. */
static void test_a_long_past_starts_where_it_can(void **state G_GNUC_UNUSED)
{
    g_auto(scene) s;
    scene_open(&s, DEFINITIONS);
    g_autoptr(GString) events = g_string_new("1 view");
    for (int i = 2; i <= 250000; i++)
        g_string_append_printf(events, "; %d view", i);
    const store_moment now = {s.config->definitions, scene_time(5000), INT64_MIN, s.config->audiences};
    row_text out = scene_rows(&s, ROWS_AS_CSV);
    const row_sink sink = row_text_sink(&out);
    ts_error err = {0};
    const ts_status status = history_walk(&now, scene_play(&s, "7", events->str),
                                          &(history_request){.tag = "t.recent_i"}, NULL, &sink, &err);
    scene_expect(&s, row_text_end(&out, status, &err), &err, TS_OK, "time,value\n2026-09-01T01:06:40Z,0\n");
}

static void test_the_latest_events_as_json(void **state G_GNUC_UNUSED)
{
    g_auto(scene) s;
    scene_open(&s, DEFINITIONS);
    json_auto_t *answer = json_object();
    row_collector collector = {.object = answer, .max_rows = 2};
    const row_sink sink = row_collector_sink(&collector);
    const store_moment now = {s.config->definitions, scene_time(100), INT64_MIN, s.config->audiences};
    events_request request = {.to = "2026-09-01 00:03:20", .limit = "2", .newest_first = true};
    ts_error err = {0};
    assert_ok(events_list(&now, scene_play(&s, "7", EVENTS), &request, &sink, &err), &err);

    const json_t *rows = json_object_get(answer, "rows");
    assert_int_equal(json_array_size(rows), 2);
    json_auto_t *expected = json_pack("{ss ss ss ss sf sn sn sn}", "time", AT(45), "source", "log", "event",
                                      "pay", "session", "s", "amount", 2.5, "app", "item", "seconds");
    assert_true(json_equal(json_array_get(rows, 0), expected));
    assert_string_equal(json_string_value(json_object_get(json_array_get(rows, 1), "session")),
                        "~001788220810");

    request.limit = NULL;
    assert_int_equal(events_list(&now, &s.timeline, &request, &sink, &err), TS_ERR_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_long_past_starts_where_it_can),
                                       cmocka_unit_test(test_the_latest_events_as_json)};
    return RUN_CASES(HISTORIES, test_history) + cmocka_run_group_tests(tests, NULL, NULL);
}
