/* Whole documents: their shape, their size limit, and what they may and may not depend on. */
#include "mapping/compute/tags/document.h"
#include "tests/support/config_fixture.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"

static void test_names_nest_around_absent_tags(void **state G_GNUC_UNUSED)
{
    g_auto(scene) s;
    scene_open(&s, "tags:\n"
                   "  b.z_i: count()\n"
                   "  a.m.n.gone_d: max(amount)\n"
                   "  a.m.o_i: count()\n"
                   "  a.m.p.q_i: count()\n"
                   "  a.mm_i: count()\n"
                   "  ab.gone_d: max(amount)\n"
                   "  b.y.gone_d: max(amount)\n");
    scene_play(&s, "u\\1", "1 a");
    profile user;
    assert_string_equal(scene_document(&s, scene_time(1), &user),
                        "{'user_id':'u\\\\1','a':{'m':{'o_i':1,'p':{'q_i':1}},'mm_i':1},'b':{'z_i':1}}");
}

static void test_a_document_exists_only_while_an_event_counts(void **state G_GNUC_UNUSED)
{
    g_auto(scene) s;
    scene_open(&s, "keep: 1m\n");
    scene_play(&s, "7", "10 a");
    profile user;
    assert_string_equal(scene_document(&s, scene_time(9), &user), "");
    assert_int_equal(user.due_us, scene_time(10));
    assert_string_equal(scene_document(&s, scene_time(10), &user), "{'user_id':'7'}");
    assert_int_equal(user.due_us, scene_time(70));
    assert_string_equal(scene_document(&s, scene_time(70), &user), "");
    assert_int_equal(user.due_us, NEVER_US);
}

static value tag_value(const scene *s, const profile *user, const char *name)
{
    return user->values[config_fixture_tag(s->config, name)];
}

static void test_by_tags_share_the_room_and_keep_their_largest_values(void **state G_GNUC_UNUSED)
{
    enum { APPS = 8000 };
    g_auto(scene) s;
    scene_open(&s, "tags:\n"
                   "  t.time_i: sum(seconds) by app\n"
                   "  t.opens_i: count() by app\n"
                   "  t.events_i: count() by event\n"
                   "  t.least_i: t.time_i['0001']\n");
    g_autoptr(GString) events = g_string_new(NULL);
    for (int i = 1; i <= APPS; i++)
        g_string_append_printf(events, "1 use app=%04d seconds=%d;", i, i);
    scene_play(&s, "7", events->str);
    profile user;
    scene_document(&s, scene_time(1), &user);

    const value time = tag_value(&s, &user, "t.time_i"), opens = tag_value(&s, &user, "t.opens_i");
    assert_int_equal(user.keys_dropped, 2 * APPS + 1 - DOCUMENT_MAX_KEYS);
    assert_int_equal(tag_value(&s, &user, "t.events_i").size, 1);
    assert_int_equal(opens.size, 5000);
    assert_int_equal(time.size, 4999);
    assert_str_equal(value_str(opens.members[0]), "0001");
    assert_str_equal(value_str(time.members[0]), "3002");
    assert_int_equal(tag_value(&s, &user, "t.least_i").integer, 1);
}

static const char EVERYTHING[] =
    "session_gap: 5s\n"
    "funnels:\n"
    "  plain: {steps: [a, b, c], within: 6s, over: 20s}\n"
    "  keyed: {steps: [a, {name: n, where: event = 'b', min_gap: 1s, max_gap: 4s}], same: app, exclude: c}\n"
    "  visit: {steps: [a, b, c], scope: session, same: app}\n"
    "  tight: {steps: [a, b], strict: true, over: 9s}\n"
    "  last: {mode: last_visit, steps: [a, b], strict: true, over: 12s, interval: {from: a, to: b, over: "
    "1s}}\n"
    "tags:\n"
    "  t.count_i: count() where event = 'a' over 7s\n"
    "  t.sum_d: sum(amount) by app over 11s\n"
    "  t.first_s: first(app) over 13s\n"
    "  t.last_d: last(amount)\n"
    "  t.top_s: top2(app, amount) over 17s\n"
    "  t.sessions_i: distinct(session) over 8s\n"
    "  t.length_i: session_seconds() over 15s\n"
    "  t.ratio_d: t.count_i / t.sessions_i\n";

enum { ROUNDS = 250, MAX_EVENTS = 12, LAST_CLOCK = 60 };

static char *random_events(GRand *random)
{
    GString *events = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 1, MAX_EVENTS), time = 0; left; left--) {
        time += g_rand_boolean(random) ? 0 : g_rand_int_range(random, 1, 7);
        g_string_append_printf(events, "%d %c", time, g_rand_int_range(random, 'a', 'e'));
        if (g_rand_int_range(random, 0, 5))
            g_string_append_printf(events, " app=%c", g_rand_int_range(random, 'x', 'z'));
        if (g_rand_boolean(random))
            g_string_append_printf(events, " amount=0.%d", g_rand_int_range(random, 1, 4));
        if (g_rand_int_range(random, 0, 3) == 0)
            g_string_append_printf(events, " session=%c", g_rand_int_range(random, 'p', 'r'));
        g_string_append_c(events, ';');
    }
    return g_string_free(events, FALSE);
}

/* Computes only the tag at hand, so that no other tag's earlier due time can hide a late one. */
static void check_never_late(scene *s, size_t tag_index, const char *events)
{
    g_autofree bool *wanted = g_new0(bool, s->config->definitions->tag_count);
    profile_mark_tags(s->config->definitions, &(expr){.op = EXPR_TAG, .index = tag_index}, wanted);
    profiler_free(s->profiler);
    s->profiler = profiler_new_for(s->config->definitions, wanted);
    g_autofree char *promised = NULL;
    int64_t until_us = INT64_MIN;
    for (int step = 0; step <= 2 * LAST_CLOCK; step++) {
        const int64_t clock_us = scene_time(0) + step / 2 * SECOND_US + step % 2 - 1;
        profile user;
        const char *document = scene_document(s, clock_us, &user);
        assert_true(user.due_us > clock_us);
        if (clock_us >= until_us) {
            g_free(promised);
            promised = g_strdup(document);
            until_us = user.due_us;
        } else if (g_strcmp0(document, promised) != 0) {
            fail_msg("%s: changed at step %d from %s to %s", events, step, promised, document);
        }
    }
}

static void test_nothing_changes_before_the_due_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int keeps = 0; keeps < 2; keeps++) {
        g_autofree char *yaml = g_strconcat(keeps ? "keep: 21s\n" : "", EVERYTHING, NULL);
        g_auto(scene) s;
        scene_open(&s, yaml);
        for (size_t round = 0; round < 4 * ROUNDS; round++) {
            g_autofree char *events = random_events(random);
            scene_play(&s, "7", events);
            check_never_late(&s, round % s.config->definitions->tag_count, events);
        }
    }
}

static void shuffle_ties(timeline *t, GRand *random)
{
    for (size_t first = 0, i = 1; i < t->event_count; i++) {
        if (t->events[i].time_us != t->events[first].time_us)
            first = i;
        const event moved = t->events[i];
        event *other = &t->events[g_rand_int_range(random, (int)first, (int)i + 1)];
        t->events[i] = *other;
        *other = moved;
    }
}

static void test_the_order_within_an_instant_plays_no_part(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_auto(scene) s;
    scene_open(&s, EVERYTHING);
    for (int round = 0; round < 8 * ROUNDS; round++) {
        g_autofree char *events = random_events(random);
        const int64_t clock_us = scene_time(g_rand_int_range(random, 0, LAST_CLOCK / 2));
        profile user, shuffled;
        scene_play(&s, "7", events);
        g_autofree char *expected = g_strdup(scene_document(&s, clock_us, &user));
        shuffle_ties(scene_play(&s, "7", events), random);
        assert_string_equal(scene_document(&s, clock_us, &shuffled), expected);
        assert_int_equal(shuffled.due_us, user.due_us);
    }
}

/* Anything quadratic would take hours here. */
static void test_a_bot_is_no_trouble(void **state G_GNUC_UNUSED)
{
    enum { EVENTS = 120000 };
    g_auto(scene) s;
    scene_open(&s, "funnels:\n"
                   "  slow: {steps: [a, {name: n, where: event = 'b', min_gap: 1h}, c], within: 1d}\n"
                   "  alike: {steps: [a, {name: n, where: event < 'c'}, {name: m, where: event < 'd'}]}\n"
                   "  keyed: {steps: [a, b, c], same: seconds, scope: session, exclude: d}\n"
                   "tags:\n"
                   "  t.keys_i: distinct(seconds)\n"
                   "  t.others_i: count() where not (event = 'a' or event like 'b%' and seconds <= 0)\n");
    g_autoptr(GString) events = g_string_new(NULL);
    for (int i = 0; i < EVENTS; i++)
        g_string_append_printf(events, "%d %c seconds=%d;", MIN(i, EVENTS / 2), 'a' + i % 3, -i / 3 * 32768);
    scene_play(&s, "7", events->str);
    profile user;
    scene_document(&s, scene_time(EVENTS), &user);
    assert_int_equal(tag_value(&s, &user, "t.others_i").integer, EVENTS / 3);
    assert_int_equal(tag_value(&s, &user, "t.keys_i").integer, EVENTS / 3);
    assert_int_equal(tag_value(&s, &user, "funnel.slow.conversions_i").integer, EVENTS / 2 / 3603);
    assert_int_equal(tag_value(&s, &user, "funnel.alike.conversions_i").integer, EVENTS / 6 + 1);
    assert_int_equal(tag_value(&s, &user, "funnel.keyed.conversions_i").integer, EVENTS / 6 + 1);
}

static void test_results_outlast_the_columns_of_a_bot(void **state G_GNUC_UNUSED)
{
    enum { EVENTS = 100000, TAGS = 70 };
    g_autoptr(GString) yaml = g_string_new("tags:\n  t.a_i: count() by hour\n  t.z_i: count() by hour\n");
    for (int i = 0; i < TAGS; i++)
        g_string_append_printf(yaml, "  t.n%d_i: sum(seconds + %d)\n", i, i);
    g_auto(scene) s;
    scene_open(&s, yaml->str);
    g_autoptr(GString) events = g_string_new(NULL);
    for (int i = 0; i < EVENTS; i++)
        g_string_append_printf(events, "%d a seconds=1;", i);
    scene_play(&s, "7", events->str);
    profile user;
    scene_document(&s, scene_time(EVENTS), &user);
    assert_int_equal(tag_value(&s, &user, "t.n69_i").integer, TAGS * EVENTS);
    assert_int_equal(tag_value(&s, &user, "t.a_i").size, 24);
    assert_int_equal(value_compare(tag_value(&s, &user, "t.a_i"), tag_value(&s, &user, "t.z_i")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names_nest_around_absent_tags),
        cmocka_unit_test(test_a_document_exists_only_while_an_event_counts),
        cmocka_unit_test(test_by_tags_share_the_room_and_keep_their_largest_values),
        cmocka_unit_test(test_nothing_changes_before_the_due_time),
        cmocka_unit_test(test_the_order_within_an_instant_plays_no_part),
        cmocka_unit_test(test_a_bot_is_no_trouble),
        cmocka_unit_test(test_results_outlast_the_columns_of_a_bot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
