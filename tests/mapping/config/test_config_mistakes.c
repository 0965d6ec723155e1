/* Each mistake in tagsync.yaml is reported once, with its place, its cause and a way out. */
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

/* Three lines and then what follows, which is so on line 4. */
#define TOP(rest)                                                                                            \
    "name: t\nsources:\n  a: {user: u, time: t, fields: {app: string, n: integer, x: double}, event: "       \
    "e}\n" rest
#define SOURCE(rest) "name: t\nsources:\n  a:\n    " rest "\n    user: u\n    time: t\n"
#define FUNNEL(settings) TOP("funnels: {f: {" settings "}}")
#define TAGS(rest) TOP("tags:\n  " rest)
#define WITH_IMPORTS(rest) TOP("  crm: {kind: tags, user: u}\n" rest)

static const struct mistake {
    const char *message, *hint, *yaml;
} MISTAKES[] = {
    {"1:1: the configuration is empty", "tagsync init", "# nothing\n"},
    {"1:1: the configuration must be a map", "", "- a\n"},
    {"1:1: the configuration needs \"name\"", "", "keep: 1d\n"},
    {"1:7: \"Shop\" cannot name", "lower-case", "name: Shop"},
    {"1:7: \"a.b\" cannot name", "", "name: a.b"},
    {"1:7: \"_a\" cannot name", "", "\xEF\xBB\xBFname: _a"},
    {"2:1: this is not valid YAML", "spaces", "name: t\n\tkeep: 1d"},
    {"2:7: this is not valid YAML", "UTF-8", "name: t\nkeep: \xFF"},
    {"2:1: a second YAML document", "", "name: t\n---\nname: u"},
    {"1:7: this alias has no anchor", "quotes", "name: *a"},
    {"1:7: YAML tags", "quotes", "name: !a b"},
    {"1:7: text cannot hold a NUL", "", "name: \"a\\0b\""},
    {"4:1: \"name\" is given twice", "line 1", TOP("name: t")},
    {"4:1: unknown setting \"tgas\"", "did you mean \"tags\"?", TOP("tgas: {}")},
    {"4:11: unknown time zone", "", TOP("timezone: Mars/Base")},
    {"4:7: \"400\" is not a duration", "7d", TOP("keep: 400")},
    {"4:14: session_gap must be longer than zero", "", TOP("session_gap: 0s")},
    {"4:11: unknown volatile value \"ture\"", "\"true\"", TOP("volatile: ture")},
    {"4:9: give password_file instead", "secret", TOP("redis: {password: hunter2}")},
    {"4:8: redis takes text, not a list", "", TOP("redis: [\"redis://:hunter2@h\"]")},
    {"4:25: this is not a setting", "comma", TOP("redis: {url: redis://:a,hunter2@h}")},
    {"4:25: shards must be at least 1", "", TOP("elasticsearch: {shards: 0}")},
    {"4:7: tags must be a map", "dash", TOP("tags: [a]")},

    {"3:3: a needs \"time\"", "", "name: t\nsources:\n  a: {user: u}"},
    {"3:7: unknown setting \"usr\"", "\"user\"", "name: t\nsources:\n  a: {usr: u, time: t}"},
    {"3:3: a needs \"time\"", "snapshot", "name: t\nsources:\n  a: {user: u, kind: tags, snapshot: true}"},
    {"3:22: time takes one column, or [date, clock]", "",
     "name: t\nsources:\n  a: {user: u, time: [a, b, c]}"},
    {"\"a b\" cannot be the name of a source", "", "name: t\nsources:\n  a b: {user: u, time: t}"},
    {"4:14: command takes a list", "[psql, -c,", SOURCE("command: psql -c hunter2")},
    {"3:3: a has both", "two sources", SOURCE("command: [a]\n    files: b")},
    {"4:5: files needs a value", "", SOURCE("files:")},
    {"4:13: unknown format value \"json\"", "\"jsonl\"", SOURCE("format: json")},
    {"4:13: unknown format value \"tsv\"", "delimiter: tab", SOURCE("format: tsv")},
    {"4:16: delimiter must be one", "tab", SOURCE("delimiter: '::'")},
    {"4:14: decimal must be", "", SOURCE("decimal: x")},
    {"4:14: columns takes a list", "", SOURCE("columns: a, b")},
    {"only for format: csv", "", SOURCE("columns: [a]\n    format: jsonl")},
    {"4:18: ", "", SOURCE("time_format: '%Q'")},
    {"has both \"id\" and \"key\"", "unique", "name: t\nsources:\n  a: {user: u, time: t, id: i, key: k}"},
    {"\"overlap\" is only for", "remove it",
     "name: t\nsources:\n  a: {user: u, time: t, id: i, overlap: add}"},
    {"4:5: \"event\" is only for a source of events", "", SOURCE("event: e\n    kind: tags")},
    {"4:17: unknown type value \"int\"", "\"integer\"", SOURCE("fields: {n: int}")},
    {"4:14: a field cannot take the built-in name \"date\"", "column: date",
     SOURCE("fields: {date: string}")},
    {"4:14: n needs \"type\"", "", SOURCE("fields: {n: {column: c}}")},
    {"has both \"column\" and \"expr\"", "", SOURCE("fields: {n: {type: double, column: c, expr: d}}")},
    {"4:15: unknown encoding \"GKB\"", "iconv -l", SOURCE("encoding: GKB")},
    {"4:36: the field n has another type", "", TOP("  b: {user: u, time: t, fields: {  n: double}}")},
    {"4:18: \"test\" could be text or a name", "'test'", SOURCE("where: app = \"test\"")},
    {"4:12: cannot tell whether a and b are numbers", "fields", SOURCE("where: a < b")},
    {"4:16: \"now\" is only for audiences", "", SOURCE("where: t > now")},

    {"4:11: \"app\" cannot be the name of an action", "", TOP("actions: {app: n > 1}")},
    {"4:24: \"a\" is defined in terms of itself", "", TOP("actions: {a: n > 1 and a}")},
    {"4:14: unknown field \"ap\"", "\"app\"",
     TOP("actions: {b: ap = 'a', a: b}\ntags: {u.a_i: count() where a}")},
    {"f needs \"steps\"", "", FUNNEL("within: 1d")},
    {"4:22: steps takes a list of 1 to 32", "", FUNNEL("steps: []")},
    {"4:23: a step cannot be a list", "event in", FUNNEL("steps: [[a, b]]")},
    {"4:23: a step that is a condition needs a name", "where: \"n > 1\"", FUNNEL("steps: [n > 1]")},
    {"\"max_gap\" is only for a step that has one before it", "", FUNNEL("steps: [{name: a, max_gap: 1h}]")},
    {"min_gap is longer than max_gap", "", FUNNEL("steps: [a, {name: b, min_gap: 2h, max_gap: 1h}]")},
    {"\"within\" is only for mode: ordered", "", FUNNEL("mode: last_visit, steps: [a], within: 1d")},
    {"\"interval\" is only for mode: last_visit", "",
     FUNNEL("steps: [a, b], interval: {from: a, to: b, over: 1h}")},
    {"unknown step \"lsit\"", "\"list\"",
     FUNNEL("mode: last_visit, steps: [a, list], interval: {from: a, to: lsit, over: 1h}")},
    {"must be an earlier step", "",
     FUNNEL("mode: last_visit, steps: [a, b], interval: {from: b, to: a, over: 1h}")},
    {"more than one step", "",
     FUNNEL("mode: last_visit, steps: [a, a, b], interval: {from: a, to: b, over: 1h}")},
    {"unknown field \"item\"", "", FUNNEL("steps: [a], same: item")},
    {"\"within\" is longer than keep", "", FUNNEL("steps: [a], within: 2d") "\nkeep: 1d"},
    {"only its last part may end in", "", TOP("funnels: {plan_d: {steps: [a]}}")},

    {"5:10: unknown function \"cuont\"", "did you mean \"count\"?", TAGS("u.a_i: cuont()")},
    {"5:38: unknown field \"m\"", "", TAGS("u.a_i: \"count() where app = '微信' + m\"")},
    {"7:11: unknown field \"m\"", "", TAGS("u.a_i: >\n    count()\n    where m > 1")},
    {"5:31: \"now\" is only for audiences", "over 7d", TAGS("u.a_i: count() where time > now - 7d")},
    {"5:3: expected an expression", "", TAGS("u.a_i:")},
    {"5:3: the suffix of u.a_i does not fit", "rename it u.a_d", TAGS("u.a_i: avg(n)")},
    {"5:3: the suffix of u.a_d does not fit", "rename it u.a_s", TAGS("u.a_d: top(app)")},
    {"5:3: the suffix of u.a_s does not fit", "rename it u.a_i", TAGS("u.a_s: count()")},
    {"6:3: the suffix of u.b_i does not fit", "rename it u.b_d", TAGS("u.a_i: count()\n  u.b_i: u.a_i / 2")},
    {"it has no namespace", "usage.orders_i", TAGS("orders_i: count()")},
    {"it must end in its type", "", TAGS("u.orders: count()")},
    {"only its last part", "", TAGS("u.a_i: count()\n  u.a_i.b_i: count()")},
    {"only letters, digits", "", TAGS("u..a_i: count()")},
    {"must start with a letter", "", TAGS("_id.a_i: count()")},
    {"belongs to funnels", "", TAGS("funnel.a_i: count()")},
    {"the document's own field", "", TAGS("user_id.a_i: count()")},
    {"\"over\" is longer than keep", "", TAGS("u.a_i: count() over 2d\nkeep: 1d")},
    {"in a cycle through u.a_i", "", TAGS("u.a_i: u.b_i + 1\n  u.b_i: u.c_i\n  u.c_i: u.a_i")},
    {"5:30: funnel.f.label_s is never 'done'", "converted, in_progress, dropped",
     TAGS("u.a_i: funnel.f.label_s != 'done'\nfunnels: {f: {steps: [a, b]}}")},
    {"5:36: funnel.f.step_s is never 'c'", "its values are a, b",
     TAGS("u.a_i: case funnel.f.step_s when 'c' then 1 end\nfunnels: {f: {steps: [a, b]}}")},
    {"4:36: funnel.f.step_s is never 'c'", "",
     TOP("suppress: funnel.f.step_s in ('a', 'c')\nfunnels: {f: {steps: [a, b]}}")},
    {"5:10: unknown tag \"n\"", "last(n)", TAGS("u.a_i: n + 1")},
    {"5:10: unknown tag \"crm.age_i\"", "", TAGS("u.a_i: crm.age_i")},
    {"6:10: u.a_s is a list", "", TAGS("u.a_s: top3(app)\n  u.b_s: u.a_s")},
    {"5:14: unknown field \"m\"", "", TAGS("u.a_i: sum(m) by app\n  u.b_i: u.a_i['k']")},
    {"unknown tag \"u.spnd_d\"", "\"u.spend_d\"", WITH_IMPORTS("tags: {u.spend_d: sum(x), u.b_d: u.spnd_d}")},

    {"4:16: unknown tag \"u.a_i\"", "", TOP("audiences: {a: u.a_i > 1}")},
    {"4:11: unknown tag \"crm.out_i\"", "", TOP("suppress: crm.out_i = 1")},
    {"4:1: expected an expression", "", TOP("suppress:")},
    {"cannot compare crm.a_s", "", WITH_IMPORTS("suppress: crm.a_s = 1")},
    {"unknown tag \"funnel.f.level_i\"", "", WITH_IMPORTS("suppress: funnel.f.level_i = 1")},
    {"\"not\" cannot be the name of an audience", "", TOP("audiences: {not: true}")},
    {"4:20: \"a\" is defined in terms of itself", "", TOP("audiences: {a: not a}")},
};

static GArray *problems_of(const char *yaml)
{
    GArray *problems = g_array_new(FALSE, FALSE, sizeof(ts_error));
    config *c = NULL;
    ts_error err;
    assert_int_equal(config_parse(str_of(yaml), "t.yaml", "/", &c, problems, &err), TS_ERR_CONFIG);
    assert_null(c);
    assert_string_equal(err.message, g_array_index(problems, ts_error, 0).message);
    return problems;
}

static void test_mistake(void **state)
{
    const struct mistake *m = *state;
    g_autoptr(GArray) problems = problems_of(m->yaml);
    const ts_error *err = &g_array_index(problems, ts_error, problems->len - 1);
    assert_error_says(err, m->message, m->hint);
    assert_true(g_str_has_prefix(err->message, "t.yaml:"));
    assert_null(strstr(err->message, "hunter2"));
    assert_int_equal(problems->len, 1);
}

static void test_every_problem_is_listed_in_order(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) problems = problems_of("audiences: {a: u.b_i > 1}\n"
                                             "tags: {u.a_i: cuont()}\n"
                                             "funnels: {f: {steps: [a], within: 5}}\n"
                                             "sources: {s: {user: u, time: t, format: xml}}\n"
                                             "name: T\n");
    assert_int_equal(problems->len, 5);
    for (unsigned i = 0; i < problems->len; i++) {
        g_autofree char *place = g_strdup_printf("t.yaml:%u:", i + 1);
        assert_error_says(&g_array_index(problems, ts_error, i), place, "");
    }
}

static void test_each_member_of_a_cycle_is_named(G_GNUC_UNUSED void **state)
{
    const char *const cycles[] = {
        SOURCE("fields: {p: {type: double, expr: p + q}, q: {type: double, expr: p}}"),
        TOP("actions: {p: q, q: not p}"), TOP("audiences: {p: q, q: not p}")};
    for (size_t i = 0; i < G_N_ELEMENTS(cycles); i++) {
        g_autoptr(GArray) problems = problems_of(cycles[i]);
        assert_int_equal(problems->len, 2);
        assert_error_says(&g_array_index(problems, ts_error, 0), "\"q\" is defined in terms of itself", "");
        assert_error_says(&g_array_index(problems, ts_error, 1), "\"p\" is defined in terms of itself", "");
    }
}

/* Each line is written for 1, 2, ..., with @ for that number and ^ for the one before. */
static const struct limit_case {
    const char *name, *start, *line;
    int taken, refused;
    const char *message;
} LIMITS[] = {
    {"fields of the index", TOP("tags:\n"), "  u.t@_i: count()\n", 998, 999, "limit of 1000 fields"},
    {"objects are fields too", TOP("tags:\n"), "  u@.t_i: count()\n", 499, 500, "limit of 1000 fields"},
    {"nested fields", TOP("tags:\n"), "  u.t@_i: count() by app\n", 50, 51, "at most 50"},
    {"steps", TOP("funnels:\n f:\n  steps:\n"), "  - s@\n", 32, 33, "1 to 32 steps"},
    {"actions that double", TOP("actions:\n  a0: n > 1\n"), "  a@: a^ or a^\n", 15, 60, "200000 parts"},
    {"audiences that double", TOP("audiences:\n  a0: user_id = 'a'\n"), "  a@: a^ or a^\n", 15, 60,
     "200000 parts"},
    {"fields that double", TOP("  b:\n    user: u\n    time: t\n    fields:\n      a0: string\n"),
     "      a@: {type: string, expr: 'coalesce(a^, a^)'}\n", 12, 16, "200000 parts"},
    {"aliases that double", TOP("redis: &a0 {url: a}\nelasticsearch:\n  <<:\n"), "  - &a@ [*a^, *a^]\n", 10,
     60, "aliases"},
};

static char *repeat_line(const struct limit_case *c, int count)
{
    GString *yaml = g_string_new(c->start);
    for (int i = 1; i <= count; i++) {
        for (const char *at = c->line; *at; at++) {
            if (*at == '@' || *at == '^')
                g_string_append_printf(yaml, "%d", i - (*at == '^'));
            else
                g_string_append_c(yaml, *at);
        }
    }
    return g_string_free(yaml, FALSE);
}

static void test_limit(void **state)
{
    const struct limit_case *c = *state;
    g_autofree char *within = repeat_line(c, c->taken), *beyond = repeat_line(c, c->refused);
    config_free(config_fixture(within));
    g_autoptr(GArray) problems = problems_of(beyond);
    assert_error_says(&g_array_index(problems, ts_error, 0), c->message, "");
}

static void test_deep_nesting_is_refused(G_GNUC_UNUSED void **state)
{
    g_autofree char *yaml = g_strnfill(100000, '[');
    g_autoptr(GArray) problems = problems_of(yaml);
    assert_error_says(&g_array_index(problems, ts_error, 0), "nested too deeply", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_problem_is_listed_in_order),
        cmocka_unit_test(test_each_member_of_a_cycle_is_named),
        cmocka_unit_test(test_deep_nesting_is_refused),
    };
    return RUN_CASES(MISTAKES, test_mistake) + RUN_CASES(LIMITS, test_limit) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
