#include "tests/support/language_fixture.h"

static const char YAML[] = "name: sample\n"
                           "timezone: Asia/Shanghai\n"
                           "sources:\n"
                           "  app:\n"
                           "    user: u\n"
                           "    time: t\n"
                           "    event: e\n"
                           "    fields: {app: string, path: string, n: integer, x: double, no_n: integer,\n"
                           "             no_x: double, no_s: string, 渠道: string, screen name: string}\n"
                           "  crm: {kind: tags, user: u}\n"
                           "actions:\n"
                           "  big: paid and x >= 100\n"
                           "  paid: event = 'pay'\n"
                           "funnels:\n"
                           "  visit: {mode: last_visit, steps: [home, big]}\n"
                           "tags:\n"
                           "  u.orders_i: count() where paid\n"
                           "  u.spend_d: sum(x)\n"
                           "  u.seen_i: max(time)\n"
                           "  u.app_s: top(app)\n"
                           "  u.sizes_i: top3(n)\n"
                           "  u.time_i: sum(n) by app\n"
                           "  u.cost_d: sum(x) by hour\n"
                           "  u.most_i: max(n) by app\n"
                           "  u.older_i: crm.unseen_i + 1\n"
                           "audiences:\n"
                           "  buyers: u.orders_i > 0\n"
                           "  win-back: buyers and u.seen_i < now - 7d\n"
                           "  waiting: crm.later_i = 1\n";

void sample_set_field(language_sample *s, const char *name, value v)
{
    size_t slot = 0;
    while (!g_str_equal(s->c->definitions->slots[slot].name, name))
        g_assert_true(++slot < s->c->definitions->slot_count);
    if (v.kind == VALUE_STRING)
        s->cells[slot] = text_table_add(&s->texts, value_str(v));
    else
        s->cells[slot] = v.kind == VALUE_MISSING ? CELL_MISSING : (cell)v.integer;
}

void sample_set_tag(language_sample *s, const char *name, value v)
{
    size_t index = 0;
    ts_error err;
    if (definitions_find_tag(s->c->definitions, str_of(name), &index, &err) != TS_OK)
        g_error("%s", err.message);
    s->tags[index] = v;
}

static void set_event(language_sample *s)
{
    text_table_clear(&s->texts);
    for (size_t i = 0; i < SAMPLE_MAX_VALUES; i++)
        s->cells[i] = CELL_MISSING;
    sample_set_field(s, "source", value_string(STR("app")));
    sample_set_field(s, "event", value_string(STR("pay")));
    sample_set_field(s, "app", value_string(STR("com.tencent.mm")));
    sample_set_field(s, "path", value_string(STR("/p/42?q=50%_off")));
    sample_set_field(s, "渠道", value_string(STR("微信")));
    sample_set_field(s, "screen name", value_string(STR("it's")));
    sample_set_field(s, "n", value_integer(7));
    sample_set_field(s, "x", value_double(0.1));
    /* Tuesday 2026-09-01 02:30:00.5 in the zone, and still August in UTC. */
    s->event = (event){INT64_C(1788201000) * SECOND_US + SECOND_US / 2, s->cells,
                       text_table_add(&s->texts, STR("s1"))};
}

static void set_tags(language_sample *s)
{
    static const value SIZES[] = {{.kind = VALUE_INTEGER, .integer = 1},
                                  {.kind = VALUE_INTEGER, .integer = 9}};
    static const value TIMES[] = {{.kind = VALUE_STRING, .size = 3, .text = "a.b"},
                                  {.kind = VALUE_INTEGER, .integer = 60},
                                  {.kind = VALUE_STRING, .size = 1, .text = "c"},
                                  {.kind = VALUE_INTEGER, .integer = 5}};
    memset(s->tags, 0, sizeof s->tags);
    sample_set_tag(s, "u.orders_i", value_integer(2));
    sample_set_tag(s, "u.spend_d", value_double(0.3));
    sample_set_tag(s, "u.seen_i", value_integer(1788201000));
    sample_set_tag(s, "u.sizes_i", (value){.kind = VALUE_LIST, .size = 2, .members = SIZES});
    sample_set_tag(s, "u.time_i", (value){.kind = VALUE_MAP, .size = 2, .members = TIMES});
    sample_set_tag(s, "crm.out_i", value_integer(1));
    s->tags[s->c->definitions->tag_count] = value_string(STR("255"));
}

language_sample *language_sample_get(void)
{
    static language_sample s;
    size_t index = 0;
    ts_error err;
    if (!s.c && (config_parse(str_of(YAML), "sample.yaml", "/", &s.c, NULL, &err) != TS_OK ||
                 definitions_import_tag(s.c->definitions, STR("crm.out_i"), &index, &err) != TS_OK))
        g_error("%s", err.message);
    arena_reset(&s.scratch);
    s.failure.status = TS_OK;
    set_event(&s);
    set_tags(&s);
    s.context = (expr_context){.row = &s.event,
                               .texts = &s.texts,
                               .values = s.tags,
                               .zone = s.c->definitions->zone,
                               .scratch = &s.scratch,
                               .failure = &s.failure};
    return &s;
}

static bool is_engine_test(const expr *e)
{
    if (e->op == EXPR_AND || e->op == EXPR_OR || e->op == EXPR_NOT) {
        for (size_t i = 0; i < e->operand_count; i++)
            if (!is_engine_test(e->operands[i]))
                return false;
        return e->operand_count > 0;
    }
    if (e->op < EXPR_EQUAL || e->op > EXPR_PRESENT || e->op == EXPR_MATCHES)
        return false;
    const expr *subject = e->operands[0];
    for (size_t i = 1; i < e->operand_count; i++) {
        const value_kind kind = e->operands[i]->literal.kind;
        const bool fits = subject->type == VALUE_STRING ? kind == VALUE_STRING
                                                        : kind == VALUE_INTEGER || kind == VALUE_DOUBLE;
        if (e->operands[i]->op != EXPR_LITERAL || !fits)
            return false;
    }
    return subject->op == EXPR_TAG || subject->op == EXPR_KEYED;
}

bool is_audience_form(const expr *e)
{
    return e->op == EXPR_LITERAL ? e->literal.kind == VALUE_BOOLEAN : is_engine_test(e);
}
