/* The shapes of queries. That they select the right users is tested on the engine, end to end. */
#include "mapping/index/query.h"
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

static const char YAML[] = "name: t\n"
                           "sources: {s: {user: u, time: t, fields: {app: string, n: integer, x: double}}}\n"
                           "tags:\n"
                           "  t.n_i: sum(n)\n"
                           "  t.x_d: sum(x)\n"
                           "  t.app_s: last(app)\n"
                           "  t.by_i: sum(n) by app\n";

static ts_status build(const char *condition, json_t **query, ts_error *err)
{
    g_autoptr(config) c = config_fixture(YAML);
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    TRY(compile_audience(c->definitions, c->audiences, condition, 0, &owner, &e, err));
    return query_build(c->definitions, e, query, err);
}

#define N1 "{'term':{'t.n_i':1}}"
#define X2 "{'term':{'t.x_d':2.0}}"
#define NONE "{'match_none':{}}"
#define KEY "{'term':{'t.by_i.key':'a'}}"

/* Queries are written with ' for ". */
static const struct query_case {
    const char *name, *condition, *query;
} CASES[] = {
    {"unequal includes the missing", "t.n_i != 1", "{'bool':{'must_not':[" N1 "]}}"},
    {"double negation", "not t.n_i != 1", N1},
    {"a negated OR joins its AND", "t.n_i = 1 and not (t.x_d = 2 or t.n_i = 1)",
     "{'bool':{'filter':[" N1 "],'must_not':[" X2 "," N1 "]}}"},
    {"OR", "t.n_i = 1 or t.x_d = 2", "{'bool':{'should':[" N1 "," X2 "],'minimum_should_match':1}}"},
    {"no integer equals a fraction", "t.n_i = 1.5", NONE},
    {"fractions leave a list", "t.n_i in (1.0, 2.5)", N1},
    {"a fractional lower bound", "t.n_i > -1.5", "{'range':{'t.n_i':{'gte':-1}}}"},
    {"a fractional upper bound", "t.n_i < 2.5", "{'range':{'t.n_i':{'lte':2}}}"},
    {"a range between integers", "t.n_i between 1.2 and 1.8", NONE},
    {"above every integer", "t.n_i > 1e30", NONE},
    {"below a huge bound", "t.n_i < 1e30", "{'range':{'t.n_i':{'lte':9223372036854775807}}}"},
    {"an integer that no double is", "t.x_d >= 9007199254740993",
     "{'range':{'t.x_d':{'gte':9007199254740994.0}}}"},
    {"like escapes the engine's wildcards", "t.app_s like '%a*b?_\\%\\\\'",
     "{'wildcard':{'t.app_s':{'value':'*a\\\\*b\\\\??%\\\\\\\\'}}}"},
    {"text is only a value", "user_id = 'a OR b:*'", "{'term':{'user_id':'a OR b:*'}}"},
    {"a key that must be there", "t.by_i['a'] > 5",
     "{'nested':{'path':'t.by_i','query':{'bool':{'filter':[" KEY
     ",{'range':{'t.by_i.value':{'gt':5}}}]}}}}"},
    {"a key that may be absent", "t.by_i['a'] < 5",
     "{'bool':{'must_not':[{'nested':{'path':'t.by_i','query':{'bool':{'filter':[" KEY
     "],'must_not':[{'range':{'t.by_i.value':{'lt':5}}}]}}}}]}}"},
};

static void test_query(void **state)
{
    const struct query_case *c = *state;
    ts_error err = {0};
    json_auto_t *query = NULL;
    assert_ok(build(c->condition, &query, &err), &err);
    g_autofree char *text = json_dumps(query, JSON_COMPACT);
    assert_string_equal(g_strdelimit(text, "\"", '\''), c->query);
}

/* Builds `start`, then `step` with each number up to `fitting` or one more, then `closer` as often. */
static const struct limit_case {
    const char *name, *start, *step, *closer, *end;
    int fitting;
    const char *refusal;
} LIMITS[] = {
    {"clauses", "t.n_i > 0", " or t.n_i > ", "", "", QUERY_MAX_CLAUSES - 1, "1025 clauses"},
    {"depth", "t.n_i > 0", " and not (t.n_i > ", ")", "", QUERY_MAX_DEPTH - 1, "levels deep"},
    {"terms", "t.n_i in (0", ", ", "", ")", QUERY_MAX_TERMS - 1, "cannot work out"},
};

static void test_limit(void **state)
{
    const struct limit_case *c = *state;
    for (int steps = c->fitting; steps <= c->fitting + 1; steps++) {
        g_autoptr(GString) condition = g_string_new(c->start);
        for (int i = 1; i <= steps; i++)
            g_string_append_printf(condition, "%s%d", c->step, i);
        for (int i = 1; i <= steps; i++)
            g_string_append(condition, c->closer);
        ts_error err = {0};
        json_auto_t *query = NULL;
        const ts_status status = build(g_string_append(condition, c->end)->str, &query, &err);
        if (steps == c->fitting)
            assert_ok(status, &err);
        else if (status != TS_ERR_REFUSED || !strstr(err.message, c->refusal))
            fail_msg("not refused for its %s: %s", c->name, err.message);
    }
}

int main(void)
{
    return RUN_CASES(CASES, test_query) + RUN_CASES(LIMITS, test_limit);
}
