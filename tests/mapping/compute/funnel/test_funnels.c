/* Worked examples of both modes. The clock is 100. Times in `at_i` are 1788220800 plus the event's. */
#include "tests/support/scene.h"
#include "tests/support/unit.h"

#define ABC "steps: [a, b, c]"
#define LAST "mode: last_visit, steps: [a, b, c, d]"
#define ORDERED "'label_s':['ordered'],'ordered_i':1,'out_of_order_i':0"
#define OUT_OF_ORDER "'label_s':['out_of_order'],'ordered_i':0,'out_of_order_i':1"

static const struct funnel_case {
    const char *name, *funnel, *events;
    const char *expected; /* part of the document */
    double due;           /* 0 for never */
} CASES[] = {
    {"no event of any step", ABC, "1 x", "{'user_id':'7'}", 0},
    {"level 0", ABC, "1 b", "{'f':{'conversions_i':0,'level_i':0}}", 0},
    {"a conversion", ABC, "1 a; 2 a; 3 b; 9 c",
     "{'at_i':1788220809,'conversions_i':1,'label_s':'converted','level_i':3,'seconds_i':7,'step_s':'c'}", 0},
    {"browsing again hides no cart", ABC ", within: 10s", "1 a; 2 b; 95 a",
     "{'at_i':1788220802,'conversions_i':0,'label_s':'dropped','level_i':2,'step_s':'b'}", 0},
    {"in progress until its time runs out", ABC ", within: 10s", "91 a; 92 b", "'in_progress'", 101},
    {"dropped when it has", ABC ", within: 10s", "90 a; 92 b", "'dropped'", 0},
    {"no limit, no drop", ABC, "1 a", "'in_progress'", 0},
    {"within is inclusive", ABC ", within: 10s", "1 a; 2 b; 11 c", "'converted'", 0},
    {"an attempt after a conversion", ABC, "1 a; 2 b; 3 c; 4 a",
     "'conversions_i':1,'label_s':'in_progress','level_i':3,'seconds_i':2,'step_s':'a'", 0},
    {"conversions do not overlap", ABC, "1 a; 2 a; 3 b; 4 b; 5 c; 5 a; 6 b; 7 c", "'conversions_i':1", 0},
    {"one instant is in step order", ABC, "5 c; 5 b; 5 a", "'converted'", 0},
    {"an event fills one step", "steps: [a, {name: again, where: event = 'a'}]", "5 a", "'level_i':1", 0},
    {"events swap steps to fill both", "steps: [{name: any, where: event < 'c'}, a]", "5 a; 5 b",
     "'level_i':2", 0},
    {"the abandoned item", ABC ", same: item", "1 a item=p; 2 a item=q; 3 b item=q; 4 b item=p; 5 c item=r",
     "'at_i':1788220804,'conversions_i':0,'key_s':'p'", 0},
    {"a number as the key", ABC ", same: seconds", "1 a seconds=12", "'key_s':'12'", 0},
    {"no key, no attempt", ABC ", same: item", "1 a; 2 b", "'level_i':0", 0},
    {"max_gap sets the deadline", "steps: [a, {name: n, where: event = 'b', max_gap: 5s}], within: 1h",
     "97 a", "'in_progress'", 102},
    {"min_gap reaches back", "steps: [a, {name: n, where: event = 'b', min_gap: 5s}]", "1 a; 5 a; 6 b",
     "'seconds_i':5", 0},
    {"an excluded event between", ABC ", exclude: x", "1 a; 2 x; 3 b", "'label_s':'dropped','level_i':1", 0},
    {"an excluded event at a step's instant", ABC ", exclude: x", "1 a; 3 x; 3 b",
     "'in_progress','level_i':2", 0},
    {"strict", ABC ", strict: true", "1 a; 2 b; 3 b; 4 c", "'dropped','level_i':2", 0},
    {"a session ends when idle", ABC ", scope: session", "1 a; 90 x", "'in_progress'", 1890},
    {"sessions do not mix", ABC ", scope: session", "1 a session=p; 2 b session=q", "'level_i':1", 1801},
    {"over", ABC ", over: 50s", "50 a; 55 x; 60 b", "'level_i':0", 110},
    {"A A B C D", LAST, "1 a; 2 a; 3 b; 4 c; 5 d", ORDERED, 0},
    {"A B C D C", LAST, "1 a; 2 b; 3 c; 4 d; 5 c", OUT_OF_ORDER, 0},
    {"A B D", LAST, "1 a; 2 b; 3 d", OUT_OF_ORDER, 0},
    {"other events are passed over", LAST, "1 a; 2 b; 2 x; 3 d; 3 c", ORDERED, 0},
    {"unless it is strict", LAST ", strict: true", "1 a; 2 b; 3 c; 4 d; 5 x; 6 x session=p", OUT_OF_ORDER, 0},
    {"an interval must be exceeded", LAST ", interval: {from: a, to: c, over: 2s}", "1 a; 2 b; 3 c; 4 d",
     "'interval_i':0," ORDERED, 0},
    {"an interval", LAST ", interval: {from: a, to: c, over: 1s}", "1 a; 2 b; 3 c; 4 d",
     "'interval_i':1,'label_s':['ordered','interval']", 0},
    {"the greatest session id in a tie", "mode: last_visit, steps: [a, b]",
     "1 a session=s10; 2 b session=s9; 2 b session=s10", "['out_of_order'],'ordered_i':1,'out_of_order_i':1",
     0},
};

static void test_funnel(void **state)
{
    const struct funnel_case *c = *state;
    g_autofree char *yaml = g_strdup_printf("funnels:\n  f: {%s}\n", c->funnel);
    g_auto(scene) s;
    scene_open(&s, yaml);
    scene_play(&s, "7", c->events);
    profile user;
    const char *document = scene_document(&s, scene_time(100), &user);
    if (!strstr(document, c->expected))
        fail_msg("%s lacks %s", document, c->expected);
    assert_int_equal(user.due_us, c->due ? scene_time(c->due) : NEVER_US);
}

static void test_the_most_steps(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) steps = g_string_new("e0");
    g_autoptr(GString) events = g_string_new("1 e0");
    for (int i = 1; i < FUNNEL_MAX_STEPS; i++) {
        g_string_append_printf(steps, ", e%d", i);
        g_string_append_printf(events, "; %d e%d", 1 + i / 16, i);
    }
    g_autofree char *yaml = g_strdup_printf(
        "funnels:\n  f: {steps: [%s]}\n  g: {mode: last_visit, steps: [%s]}\n", steps->str, steps->str);
    g_auto(scene) s;
    scene_open(&s, yaml);
    scene_play(&s, "7", events->str);
    profile user;
    assert_non_null(strstr(scene_document(&s, scene_time(100), &user),
                           "'level_i':32,'seconds_i':1,'step_s':'e31'},'g':{" ORDERED));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_most_steps)};
    return RUN_CASES(CASES, test_funnel) + cmocka_run_group_tests(tests, NULL, NULL);
}
