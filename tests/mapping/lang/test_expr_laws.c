/* Seeded random conditions against a model that works out their truth while it writes their text, and `like`
 * against its recursive definition. */
#include <math.h>

#include "mapping/lang/pattern.h"
#include "tests/support/language_fixture.h"
#include "tests/support/unit.h"

enum { ROUNDS = 3000, DEPTH = 3, LARGEST = 5 };

/* Holds small whole numbers, as such or as one letter each. It has none when missing, and two as a list. */
typedef struct {
    const char *name;
    value_kind type;
    int members[2];
    int count;
} variable;

typedef struct {
    GRand *random;
    GString *text;
    variable variables[4];
} model;

static int pick(model *m, int count)
{
    return g_rand_int_range(m->random, 0, count);
}

/* Writes a constant that suits the variable, and returns it. A number may lie between two whole ones. */
static double write_constant(model *m, const variable *v, int least)
{
    const int whole = least + pick(m, LARGEST + 1 - least);
    if (v->type == VALUE_STRING) {
        g_string_append_printf(m->text, "'%c'", 'a' + whole);
        return whole;
    }
    const int form = pick(m, 6);
    g_string_append_printf(m->text, form == 0 ? "%d.5" : form == 1 ? "(%d + 2 - 2)" : "%d", whole);
    return form == 0 ? whole + 0.5 : whole;
}

static bool any_within(const variable *v, double low, double high)
{
    for (int i = 0; i < v->count; i++)
        if (v->members[i] >= low && v->members[i] <= high)
            return true;
    return false;
}

static bool write_relation(model *m, const variable *v)
{
    static const struct {
        const char *symbol, *mirror;
        double low, high; /* the members that satisfy it, as distances from the constant */
    } RELATIONS[] = {
        {" = ", " = ", 0, 0},           {" != ", " <> ", 0, 0},        {" < ", " > ", -INFINITY, -0.1},
        {" <= ", " >= ", -INFINITY, 0}, {" > ", " < ", 0.1, INFINITY}, {" >= ", " <= ", 0, INFINITY}};
    const int i = pick(m, G_N_ELEMENTS(RELATIONS));
    const bool is_mirrored = pick(m, 2);
    if (!is_mirrored)
        g_string_append_printf(m->text, "%s%s", v->name, RELATIONS[i].symbol);
    const double constant = write_constant(m, v, 0);
    if (is_mirrored)
        g_string_append_printf(m->text, "%s%s", RELATIONS[i].mirror, v->name);
    return any_within(v, constant + RELATIONS[i].low, constant + RELATIONS[i].high) != (i == 1);
}

static bool write_choices(model *m, const variable *v)
{
    bool holds = false;
    for (int left = 1 + pick(m, pick(m, 2) ? 3 : 12); left; left--) {
        const double choice = write_constant(m, v, 2);
        holds |= any_within(v, choice, choice);
        g_string_append(m->text, left > 1 ? ", " : ")");
    }
    return holds;
}

static bool write_test(model *m)
{
    const variable *v = &m->variables[pick(m, G_N_ELEMENTS(m->variables))];
    const int form = pick(m, 6);
    if (form > 2)
        return write_relation(m, v);
    const bool is_negated = pick(m, 2);
    const char *word = is_negated ? "not " : "";
    if (form == 0) {
        g_string_append_printf(m->text, "%s is %snull", v->name, word);
        return (v->count == 0) != is_negated;
    }
    g_string_append_printf(m->text, "%s %s%s", v->name, word, form == 1 ? "in (" : "between ");
    if (form == 1)
        return write_choices(m, v) != is_negated;
    const double low = write_constant(m, v, 0);
    g_string_append(m->text, " and ");
    if (low >= LARGEST) {
        g_string_append(m->text, v->type == VALUE_STRING ? "'z'" : "25");
        return any_within(v, low, 25) != is_negated;
    }
    return any_within(v, low, write_constant(m, v, (int)ceil(low))) != is_negated;
}

static bool write_condition(model *m, int depth);

static bool write_factor(model *m, int depth)
{
    const int form = pick(m, 10);
    if (form < 2) {
        g_string_append(m->text, "not ");
        return !write_factor(m, depth);
    }
    if (form == 2) {
        const bool truth = pick(m, 2);
        g_string_append(m->text, truth ? "1 < 2" : "false");
        return truth;
    }
    if (form > 5 || !depth)
        return write_test(m);
    g_string_append(m->text, "(");
    const bool holds = write_condition(m, depth - 1);
    g_string_append(m->text, ")");
    return holds;
}

/* With no parentheses of its own, so that it also tries the precedence. */
static bool write_condition(model *m, int depth)
{
    bool any = false, all = write_factor(m, depth);
    for (int more = pick(m, 4); more; more--) {
        const bool is_or = pick(m, 2);
        g_string_append(m->text, is_or ? " or " : " and ");
        any |= is_or && all;
        all = write_factor(m, depth) && (all || is_or);
    }
    return any || all;
}

static value draw(model *m, variable *v, int most)
{
    v->count = pick(m, 4) ? most : 0;
    v->members[0] = pick(m, LARGEST + 1);
    v->members[1] = pick(m, LARGEST + 1);
    if (!v->count)
        return value_missing();
    if (v->type == VALUE_STRING)
        return value_string((str){&"abcdef"[v->members[0]], 1});
    return v->type == VALUE_DOUBLE ? value_double(v->members[0]) : value_integer(v->members[0]);
}

static void check_condition(model *m, const language_sample *s, bool is_audience)
{
    g_string_assign(m->text, "(");
    const bool expected = write_condition(m, DEPTH);
    g_string_append(m->text, ")");
    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    ts_error err;
    const definitions *d = s->c->definitions;
    if ((is_audience ? compile_audience(d, s->c->audiences, m->text->str, 0, &owner, &e, &err)
                     : compile_step(d, m->text->str, 0, &owner, &e, &err)) != TS_OK)
        fail_msg("%s: %s", m->text->str, err.message);
    if (expr_holds(e, &s->context) != expected || expr_eval(e, &s->context).integer != expected)
        fail_msg("%s should be %d", m->text->str, expected);
    assert_true(!is_audience || is_audience_form(e));
}

static void test_conditions_on_events(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    model m = {random,
               text,
               {{.name = "hour", .type = VALUE_INTEGER, .count = 1},
                {.name = "n", .type = VALUE_INTEGER},
                {.name = "x", .type = VALUE_DOUBLE},
                {.name = "app", .type = VALUE_STRING}}};
    language_sample *s = language_sample_get();
    for (int round = 0; round < ROUNDS; round++) {
        m.variables[0].members[0] = pick(&m, LARGEST + 1);
        s->event.time_us =
            SAMPLE_NOW_US + (m.variables[0].members[0] - 10) * HOUR_US + pick(&m, 3600) * SECOND_US;
        for (size_t i = 1; i < G_N_ELEMENTS(m.variables); i++)
            sample_set_field(s, m.variables[i].name, draw(&m, &m.variables[i], 1));
        check_condition(&m, s, false);
    }
}

static void test_conditions_on_tags(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GString) text = g_string_new(NULL);
    model m = {random,
               text,
               {{.name = "u.sizes_i", .type = VALUE_INTEGER},
                {.name = "u.orders_i", .type = VALUE_INTEGER},
                {.name = "u.spend_d", .type = VALUE_DOUBLE},
                {.name = "u.app_s", .type = VALUE_STRING}}};
    language_sample *s = language_sample_get();
    for (int round = 0; round < ROUNDS; round++) {
        variable *list = &m.variables[0];
        const value first = draw(&m, list, 2), members[] = {first, value_integer(list->members[1])};
        sample_set_tag(s, list->name,
                       list->count ? (value){.kind = VALUE_LIST, .size = 2, .members = members} : first);
        for (size_t i = 1; i < G_N_ELEMENTS(m.variables); i++)
            sample_set_tag(s, m.variables[i].name, draw(&m, &m.variables[i], 1));
        check_condition(&m, s, true);
    }
}

static bool like_by_definition(const char *text, const char *like)
{
    if (*like == '%')
        return like_by_definition(text, like + 1) ||
               (*text && like_by_definition(g_utf8_next_char(text), like));
    if (!*like || !*text)
        return !*like && !*text;
    const char *literal = like + (*like == '\\');
    return (*like == '_' || g_utf8_get_char(literal) == g_utf8_get_char(text)) &&
           like_by_definition(g_utf8_next_char(text), g_utf8_next_char(literal));
}

static void draw_pieces(GRand *random, const char *const *pieces, int count, GString *out)
{
    g_string_truncate(out, 0);
    for (int left = g_rand_int_range(random, 0, 6); left; left--)
        g_string_append(out, pieces[g_rand_int_range(random, 0, count)]);
}

static void test_like(G_GNUC_UNUSED void **state)
{
    /* The two Chinese characters share their first two bytes. */
    static const char *const CHARACTERS[] = {"a", "a", "中", "丰", "%", "\\"};
    static const char *const PIECES[] = {"a", "中", "%", "%", "_", "_", "\\%", "\\\\", "\\丰"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) text = g_string_new(NULL), like = g_string_new(NULL);
    int matches = 0;
    for (int round = 0; round < 20 * ROUNDS; round++) {
        draw_pieces(random, CHARACTERS, G_N_ELEMENTS(CHARACTERS), text);
        draw_pieces(random, PIECES, G_N_ELEMENTS(PIECES), like);
        const bool expected = like_by_definition(text->str, like->str);
        if (like_matches(str_of(text->str), str_of(like->str)) != expected)
            fail_msg("'%s' like '%s' should be %d", text->str, like->str, expected);
        matches += expected;
    }
    assert_true(matches > ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_conditions_on_events),
        cmocka_unit_test(test_conditions_on_tags),
        cmocka_unit_test(test_like),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
