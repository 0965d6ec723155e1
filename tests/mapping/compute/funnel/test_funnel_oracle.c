/* Compares both modes with a brute-force reading of docs/funnels.md, which tries every choice of events, on
 * seeded random timelines and for every combination of options. Times here are whole seconds. */
#include "mapping/compute/funnel/funnel_plan.h"
#include "tests/support/scene.h"
#include "tests/support/unit.h"

enum { STEPS = 4, MAX_EVENTS = 11, ROUNDS = 80 };
enum {
    WITHIN_S = 6,
    MIN_GAP_S = 2,
    MAX_GAP_S = 3,
    OVER_S = 9,
    SESSION_GAP_S = 3,
    INTERVAL_S = 1,
    FOR_EVER = 1000
};

/* last_visit takes the first three. */
enum {
    OVERLAPPING = 1,
    STRICT = 2,
    OVER = 4,
    WITHIN = 8,
    SAME = 16,
    SCOPE = 32,
    EXCLUDE = 64,
    MIN_GAP = 128,
    MAX_GAP = 256,
    ALL_OPTIONS = 511,
    LAST_VISIT_OPTIONS = 7
};

/* The events that fit each step. The third step has the min_gap, and the second and third the max_gap. */
static const char *const FITS[2][STEPS] = {{"a", "b", "c", "d"}, {"ab", "a", "bc", "abd"}};
static const char EXCLUDED[] = "cx";

typedef struct {
    int time, session; /* sessions that were cut come after those with an id, as their names do */
    char name, item;   /* item 0 is missing */
} happening;

typedef struct {
    int depth;
    const happening *at[STEPS];
} chain;

typedef struct {
    unsigned options;
    int clock, count;
    happening events[MAX_EVENTS]; /* those that the funnel looks at */
    GArray *attempts;
} world;

static char *write_funnel(unsigned options, bool is_ordered)
{
    GString *yaml = g_string_new(NULL);
    g_string_printf(yaml, "session_gap: %ds\nfunnels:\n  f:\n    steps:\n", SESSION_GAP_S);
    for (int step = 0; step < STEPS; step++) {
        g_string_append_printf(yaml, "      - name: s%d\n        where: event in ('none'", step);
        for (const char *name = FITS[options & OVERLAPPING][step]; *name; name++)
            g_string_append_printf(yaml, ", '%c'", *name);
        g_string_append(yaml, ")\n");
        if (options & MIN_GAP && step == 2)
            g_string_append_printf(yaml, "        min_gap: %ds\n", MIN_GAP_S);
        if (options & MAX_GAP && (step == 1 || step == 2))
            g_string_append_printf(yaml, "        max_gap: %ds\n", MAX_GAP_S);
    }
    if (!is_ordered)
        g_string_append_printf(yaml, "    mode: last_visit\n    interval: {from: s0, to: s3, over: %ds}\n",
                               INTERVAL_S);
    if (options & WITHIN)
        g_string_append_printf(yaml, "    within: %ds\n", WITHIN_S);
    if (options & OVER)
        g_string_append_printf(yaml, "    over: %ds\n", OVER_S);
    g_string_append(yaml, options & STRICT ? "    strict: true\n" : "");
    g_string_append(yaml, options & SAME ? "    same: item\n" : "");
    g_string_append(yaml, options & SCOPE ? "    scope: session\n" : "");
    g_string_append(yaml, options & EXCLUDE ? "    exclude: event in ('c', 'x')\n" : "");
    return g_string_free(yaml, FALSE);
}

/* Names mostly go round in step order, or deep attempts would be rare. */
static char *invent_events(world *w, GRand *random)
{
    GString *text = g_string_new(NULL);
    w->clock = g_rand_int_range(random, 4, 16);
    w->count = 0;
    int cut_session = 'z', cut_until = -1;
    for (int i = 0, time = 0; i < MAX_EVENTS; i++) {
        time += "00011124"[g_rand_int_range(random, 0, 8)] - '0';
        happening e = {.time = time,
                       .name = "abcdx"[g_rand_boolean(random) ? i % STEPS : g_rand_int_range(random, 0, 5)]};
        e.item = "\0qqppppp"[g_rand_int_range(random, 0, 8)];
        e.session = "\0\0\0\0\0\0rs"[g_rand_int_range(random, 0, 8)] & 0x7F;
        g_string_append_printf(text, "%d %c", time, e.name);
        if (e.item)
            g_string_append_printf(text, " item=%c", e.item);
        if (e.session) {
            g_string_append_printf(text, " session=%c", e.session);
        } else {
            e.session = cut_session += time > cut_until;
            cut_until = time + SESSION_GAP_S;
        }
        g_string_append_c(text, ';');
        if (time <= w->clock && (!(w->options & OVER) || time > w->clock - OVER_S))
            w->events[w->count++] = e;
    }
    return g_string_free(text, FALSE);
}

static bool fits(const world *w, const happening *e, int step)
{
    return strchr(FITS[w->options & OVERLAPPING][step], e->name) != NULL;
}

static bool fits_any(const world *w, const happening *e)
{
    return fits(w, e, 0) || fits(w, e, 1) || fits(w, e, 2) || fits(w, e, 3);
}

static bool is_blocked(const world *w, int after, int before)
{
    for (const happening *e = w->events; e < w->events + w->count; e++)
        if (after < e->time && e->time < before &&
            (w->options & STRICT || (w->options & EXCLUDE && strchr(EXCLUDED, e->name))))
            return true;
    return false;
}

static int start_of(const chain *c)
{
    return c->at[0]->time;
}

static int end_of(const chain *c)
{
    return c->at[c->depth - 1]->time;
}

static bool may_follow_at(const world *w, const chain *c, int time)
{
    const int gap = time - end_of(c);
    return gap >= (w->options & MIN_GAP && c->depth == 2 ? MIN_GAP_S : 0) &&
           gap <= (w->options & MAX_GAP && c->depth <= 2 ? MAX_GAP_S : FOR_EVER) &&
           time - start_of(c) <= (w->options & WITHIN ? WITHIN_S : FOR_EVER) &&
           !is_blocked(w, end_of(c), time);
}

static bool may_follow(const world *w, const chain *c, const happening *e)
{
    if (!fits(w, e, c->depth) || (w->options & SAME && !e->item))
        return false;
    for (int i = 0; i < c->depth; i++)
        if (c->at[i] == e || (w->options & SAME && c->at[i]->item != e->item) ||
            (w->options & SCOPE && c->at[i]->session != e->session))
            return false;
    return c->depth == 0 || may_follow_at(w, c, e->time);
}

static void list_attempts(world *w, chain c)
{
    for (const happening *e = w->events; c.depth < STEPS && e < w->events + w->count; e++) {
        if (may_follow(w, &c, e)) {
            chain longer = c;
            longer.at[longer.depth++] = e;
            g_array_append_val(w->attempts, longer);
            list_attempts(w, longer);
        }
    }
}

/* The best attempt that starts after `after`: the next conversion, or else the current one. */
static const chain *choose(const world *w, int after, bool wants_conversion)
{
    const chain *best = NULL;
    int64_t best_score = 0;
    for (guint i = 0; i < w->attempts->len; i++) {
        const chain *c = &g_array_index(w->attempts, chain, i);
        const int ranks[] = {c->depth, wants_conversion ? 255 - end_of(c) : end_of(c), start_of(c),
                             w->options & SAME ? c->at[0]->item : 0, c->at[0]->session};
        int64_t score = 0;
        for (size_t rank = 0; rank < G_N_ELEMENTS(ranks); rank++)
            score = score * 256 + ranks[rank];
        if (start_of(c) > after && (!wants_conversion || c->depth == STEPS) && score > best_score) {
            best = c;
            best_score = score;
        }
    }
    return best;
}

static const char *label_of(const world *w, const chain *c)
{
    if (c->depth == STEPS)
        return "converted";
    bool is_open = !(w->options & SCOPE);
    for (const happening *e = w->events; e < w->events + w->count; e++)
        is_open |= e->session == c->at[0]->session && e->time + SESSION_GAP_S > w->clock;
    for (int time = w->clock + 1; is_open && time <= w->clock + MIN_GAP_S; time++)
        if (may_follow_at(w, c, time))
            return "in_progress";
    return "dropped";
}

static void expect_ordered(world *w, GString *tags)
{
    g_array_set_size(w->attempts, 0);
    list_attempts(w, (chain){0});
    if (w->attempts->len == 0) {
        g_string_append(tags, "'conversions_i':0,'level_i':0");
        return;
    }
    int conversions = 0;
    const chain *last = NULL;
    for (const chain *next = NULL; (next = choose(w, last ? end_of(last) : -1, true)); conversions++)
        last = next;
    const chain *current = choose(w, last ? end_of(last) : -1, false);
    current = current ? current : last;
    g_assert(current);
    g_string_append_printf(tags, "'at_i':%" G_GINT64_FORMAT ",'conversions_i':%d,",
                           SCENE_EPOCH_SECONDS + end_of(current), conversions);
    if (w->options & SAME)
        g_string_append_printf(tags, "'key_s':'%c',", current->at[0]->item);
    g_string_append_printf(tags, "'label_s':'%s','level_i':%d,", label_of(w, current),
                           choose(w, -1, false)->depth);
    if (last)
        g_string_append_printf(tags, "'seconds_i':%d,", end_of(last) - start_of(last));
    g_string_append_printf(tags, "'step_s':'s%d'", current->depth - 1);
}

/* -1 if the session has no step event, 0 if it is out of order, 1 if ordered, 2 if also interval. */
static int judge_session(const world *w, int session, int *latest)
{
    int last[STEPS] = {-1, -1, -1, -1};
    bool has_other = false;
    *latest = -1;
    for (const happening *e = w->events; e < w->events + w->count; e++) {
        has_other |= e->session == session && !fits_any(w, e);
        for (int step = 0; step < STEPS; step++)
            if (e->session == session && fits(w, e, step))
                *latest = last[step] = e->time;
    }
    if (*latest < 0)
        return -1;
    if (last[0] < 0 || last[0] > last[1] || last[1] > last[2] || last[2] > last[3] ||
        (w->options & STRICT && has_other))
        return 0;
    return last[3] - last[0] > INTERVAL_S ? 2 : 1;
}

static void expect_last_visit(world *w, GString *tags)
{
    static const char *const LABELS[] = {"'out_of_order'", "'ordered'", "'ordered','interval'"};
    int counts[3] = {0}, latest = -1, label = 0;
    for (int session = 'r'; session <= 'z' + MAX_EVENTS; session++) {
        int time = 0;
        const int verdict = judge_session(w, session, &time);
        if (verdict >= 0)
            counts[verdict]++;
        if (verdict >= 0 && time >= latest) {
            latest = time;
            label = verdict;
        }
    }
    g_string_append_printf(tags, "'interval_i':%d,'label_s':[%s],'ordered_i':%d,'out_of_order_i':%d",
                           counts[2], LABELS[label], counts[1] + counts[2], counts[0]);
}

/* What reports use: how soon each step first followed the one before. */
static void check_gaps(const world *w, scene *s, const char *events)
{
    frame f;
    frame_init(&f, s->config->definitions);
    funnel_plan plan;
    funnel_prepare(&plan, &f, s->config->definitions->funnels);
    frame_load(&f, &s->timeline, scene_time(w->clock), ALL_TIME);
    int64_t due_us = NEVER_US;
    const funnel_events found = funnel_find_events(&plan, plan.funnel->over_us, &due_us);
    ordered_result result;
    ordered_match(&plan, &found, &result);
    frame_free(&f);
    for (int step = 1; step < (int)result.level; step++) {
        int soonest = G_MAXINT;
        for (guint i = 0; i < w->attempts->len; i++) {
            const chain *c = &g_array_index(w->attempts, chain, i);
            if (c->depth == step + 1)
                soonest = MIN(soonest, end_of(c) * FOR_EVER + end_of(c) - c->at[step - 1]->time);
        }
        if (result.gap_us[step] != soonest % FOR_EVER * SECOND_US)
            fail_msg("options %u at %d, %s: the gap to step %d is wrong", w->options, w->clock, events, step);
    }
}

/* Returns how many of the documents had `sought` in them. */
static int check_options(unsigned options, bool is_ordered, int rounds, const char *sought)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(options);
    g_autoptr(GArray) attempts = g_array_new(FALSE, FALSE, sizeof(chain));
    g_autofree char *yaml = write_funnel(options, is_ordered);
    g_auto(scene) s;
    scene_open(&s, yaml);
    world w = {.options = options, .attempts = attempts};
    int found = 0;
    for (int round = 0; round < rounds; round++) {
        g_autofree char *events = invent_events(&w, random);
        g_autoptr(GString) expected = g_string_new("{'user_id':'7'");
        bool has_step = false;
        for (int i = 0; i < w.count; i++)
            has_step |= fits_any(&w, &w.events[i]);
        if (has_step) {
            g_string_append(expected, ",'funnel':{'f':{");
            (is_ordered ? expect_ordered : expect_last_visit)(&w, expected);
            g_string_append(expected, "}}");
        }
        g_string_append_c(expected, '}');
        scene_play(&s, "7", events);
        profile user;
        const char *document = scene_document(&s, scene_time(w.clock), &user);
        if (!g_str_equal(document, expected->str))
            fail_msg("%s%s at %d\ngives %s\nnot   %s", yaml, events, w.clock, document, expected->str);
        found += strstr(document, sought) != NULL;
        if (is_ordered && has_step)
            check_gaps(&w, &s, events);
    }
    return found;
}

static void test_ordered(void **state G_GNUC_UNUSED)
{
    int converted = 0;
    for (unsigned options = 0; options <= ALL_OPTIONS; options++)
        converted += check_options(options, true, ROUNDS, "'level_i':4");
    assert_true(converted > ALL_OPTIONS * ROUNDS / 20);
}

static void test_last_visit(void **state G_GNUC_UNUSED)
{
    int intervals = 0;
    for (unsigned options = 0; options <= LAST_VISIT_OPTIONS; options++)
        intervals += check_options(options, false, 20 * ROUNDS, "'interval']");
    assert_true(intervals > ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_ordered), cmocka_unit_test(test_last_visit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
