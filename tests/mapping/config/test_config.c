/* What a valid tagsync.yaml becomes, its definitions, and the examples in the manual. */
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

#define SOURCES                                                                                              \
    "sources: {a: {user: u, time: t, event: e, fields: {item: string}}, crm: {kind: tags, user: u}}\n"

static void test_defaults(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c = config_fixture("name: shop\ntags:\n");
    assert_string_equal(c->redis.url, "redis://127.0.0.1:6379");
    assert_string_equal(c->engine.urls[0], "http://127.0.0.1:9200");
    assert_true(c->engine.shards == -1 && c->engine.replicas == -1 && !c->redis.is_volatile);
    assert_true(c->definitions->session_gap_us == HOUR_US / 2 && c->definitions->keep_us == 0 &&
                zone_to_local(c->definitions->zone, 0) == 0);
    g_autofree char *relative = config_path(c, "logs/a.csv"), *absolute = config_path(c, "/b");
    assert_string_equal(relative, "/logs/a.csv");
    assert_string_equal(absolute, "/b");
}

static void test_connections(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c =
        config_fixture("name: shop\nvolatile: true\nredis: {user: me, password_file: p}\n"
                       "elasticsearch: {url: [http://a, http://b], token_file: k, replicas: 0}");
    assert_string_equal(c->redis.url, "redis://127.0.0.1:6379");
    assert_string_equal(c->redis.password_file, "p");
    assert_string_equal(c->engine.urls[1], "http://b");
    assert_string_equal(c->engine.token_file, "k");
    assert_true(c->redis.is_volatile && !c->engine.urls[2] && c->engine.replicas == 0);
}

static void test_funnels(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c = config_fixture(
        "name: t\n" SOURCES "actions: {big: item = 'tv'}\n"
        "funnels:\n"
        "  b: {steps: [no, 1000, no, {name: big, min_gap: 1s}, {name: z, where: hour > 1, max_gap: 0s}],\n"
        "      within: 1d, over: 1w, scope: session, same: item, exclude: refund, strict: true}\n"
        "  a: {mode: last_visit, steps: [a.html, null, it's (new)], interval: {from: a.html, to: null, over: "
        "2h}}\n");
    const funnel *a = &c->definitions->funnels[0], *b = NULL;
    ts_error err;
    assert_ok(definitions_find_funnel(c->definitions, "b", &b, &err), &err);
    assert_true(b->mode == FUNNEL_ORDERED && b->within_us == DAY_US && b->over_us == 7 * DAY_US);
    assert_true(b->in_one_session && b->strict && b->same->op == EXPR_SLOT);
    assert_str_equal(value_str(b->exclude->operands[1]->literal), "refund");
    assert_str_equal(value_str(b->steps[1].condition->operands[1]->literal), "1000");
    assert_str_equal(value_str(b->steps[3].condition->operands[1]->literal), "tv");
    assert_true(b->steps[3].min_gap_us == SECOND_US && b->steps[3].max_gap_us == NEVER_US);
    assert_true(b->steps[4].max_gap_us == 0 && expr_uses(b->steps[4].condition, EXPR_HOUR));

    assert_true(a->mode == FUNNEL_LAST_VISIT && a->within_us == NEVER_US && a->has_interval);
    assert_true(a->interval_from == 0 && a->interval_to == 1 && a->interval_over_us == 2 * HOUR_US);
    assert_str_equal(value_str(a->steps[2].condition->operands[1]->literal), "it's (new)");
    assert_int_equal(c->definitions->tags[config_fixture_tag(c, "funnel.a.label_s")].shape, SHAPE_LIST);
    assert_int_equal(c->definitions->tags[config_fixture_tag(c, "funnel.b.label_s")].shape, SHAPE_SCALAR);
    assert_true(g_str_has_prefix(c->definitions->tags[b->first_tag].name, "funnel.b."));
    assert_true(g_str_has_prefix(c->definitions->tags[b->first_tag - 1].name, "funnel.a."));
}

static void test_derived_tags_follow_what_they_read(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c = config_fixture("name: t\n" SOURCES "funnels: {f: {steps: [a]}}\n"
                                         "tags:\n"
                                         "  u.a_d: u.c_i + u.b_i\n"
                                         "  u.b_i: u.c_i > 1 and funnel.f.level_i = 1\n"
                                         "  u.c_i: u.items_i['tv'] + crm.age_i\n"
                                         "  u.items_i: count(*) by item\n");
    const char *const order[] = {"u.c_i", "u.b_i", "u.a_d"};
    assert_int_equal(c->definitions->derived_count, G_N_ELEMENTS(order));
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        assert_string_equal(c->definitions->tags[c->definitions->derived_order[i]].name, order[i]);
    assert_int_equal(c->definitions->tags[c->definitions->derived_order[1]].derived->type, VALUE_INTEGER);
    assert_int_equal(c->definitions->tags[config_fixture_tag(c, "u.items_i")].shape, SHAPE_KEYED);

    size_t index = 0;
    ts_error err;
    assert_int_equal(definitions_find_tag(c->definitions, STR("crm.age_i"), &index, &err), TS_ERR_CONFIG);
    assert_ok(definitions_import_tag(c->definitions, STR("crm.age_i"), &index, &err), &err);
    assert_int_equal(index,
                     c->definitions->tags[c->definitions->derived_order[0]].derived->operands[1]->index);
    assert_int_equal(index, config_fixture_tag(c, "crm.age_i"));
}

static void test_imported_tags(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) c =
        config_fixture("name: t\n" SOURCES "tags: {u.a_i: count()}\nsuppress: crm.城市_s = 'a'");
    size_t index = 0;
    ts_error err;
    assert_ok(definitions_import_tag(c->definitions, STR("crm.城市_s"), &index, &err), &err);
    assert_true(c->definitions->tags[index].type == VALUE_STRING &&
                c->definitions->tags[index].origin == TAG_IMPORTED);

    const str refused[] = {STR("u.a_i"),          STR("u.a_i.b_i"), STR("age"),
                           STR("funnel.f.a_i"),   STR("a.b c_i"),   STR("a.\xFF_i"),
                           STR("crm.城市_s\0_s"), STR("")};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_int_equal(definitions_import_tag(c->definitions, refused[i], &index, &err), TS_ERR_DATA);

    ts_status status = TS_OK;
    for (int i = 0; i < 1000 && status == TS_OK; i++) {
        g_autofree char *name = g_strdup_printf("crm.t%d_i", i);
        status = definitions_import_tag(c->definitions, str_of(name), &index, &err);
    }
    assert_error_says(&err, "1000 fields", "");
    assert_int_equal(c->definitions->tag_count, 997); /* with user_id, u and crm */
    assert_int_equal(config_fixture_tag(c, "u.a_i"), 0);
}

static void test_definitions_are_canonical(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) a =
        config_fixture("name: a\nsources: {s: {user: u, time: t, files: x, fields: {n: integer}}}\n"
                       "tags: {u.a_i: count(), u.b_i: sum(n)}\n");
    g_autoptr(config) b =
        config_fixture("# a comment\ntags:\n  u.b_i: >\n    sum(n)\n  u.a_i: 'count()'\n"
                       "sources: {s: {command: [x], fields: {n: integer}, time: t, user: u}}\n"
                       "name: b\nredis: redis://:secret@h\nelasticsearch: http://h\nvolatile: true\n"
                       "rejects: r\naudiences: {a: u.a_i > 0}\nsuppress: a\nfunnels:\nactions: {}\n");
    g_autoptr(config) edited =
        config_fixture("name: a\nsources: {s: {user: u, time: t, fields: {n: integer}}}\n"
                       "tags: {u.a_i: count(), u.b_i: max(n)}\n");
    assert_string_equal(a->definitions->text, b->definitions->text);
    assert_string_not_equal(a->definitions->text, edited->definitions->text);
}

static void test_readers_see_what_was_synced(G_GNUC_UNUSED void **state)
{
    g_autoptr(config) synced =
        config_fixture("name: t\ntimezone: Asia/Shanghai\n" SOURCES "tags: {u.old_i: count()}");
    g_autoptr(config) local =
        config_fixture("name: t\nredis: redis://h\n" SOURCES "tags: {u.new_i: count()}\n"
                       "actions: {big: item = 'tv'}\nfunnels: {f: {steps: [a]}}\n"
                       "audiences: {fresh: u.new_i > 0}\nsuppress: fresh");
    g_autoptr(config) reader = NULL;
    ts_error err;
    assert_int_equal(config_with_definitions(local, "[1", &reader, &err), TS_ERR_CONFIG);
    assert_ok(config_with_definitions(local, synced->definitions->text, &reader, &err), &err);
    assert_string_equal(reader->redis.url, "redis://h");
    assert_string_equal(reader->suppress, "fresh");
    assert_ptr_equal(reader->definitions->zone, synced->definitions->zone);

    g_auto(compiled) owner = {0};
    const expr *e = NULL;
    const funnel *f = NULL;
    assert_ok(compile_audience(reader->definitions, reader->audiences, "u.old_i > 0", 0, &owner, &e, &err),
              &err);
    assert_int_equal(compile_audience(reader->definitions, reader->audiences, "fresh", 0, &owner, &e, &err),
                     TS_ERR_CONFIG);
    assert_error_says(&err, "u.new_i is defined but not synced yet", "run tagsync sync");
    assert_int_equal(compile_step(reader->definitions, "big", 0, &owner, &e, &err), TS_ERR_CONFIG);
    assert_error_says(&err, "\"big\" is defined but not synced yet", "run tagsync sync");
    assert_int_equal(definitions_find_funnel(reader->definitions, "f", &f, &err), TS_ERR_CONFIG);
    assert_error_says(&err, "f is defined but not synced yet", "run tagsync sync");
}

static const struct page {
    const char *path;
} PAGES[] = {{"docs/configuration.md"}, {"docs/language.md"}};

static void test_examples_in_the_manual(void **state)
{
    const struct page *page = *state;
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(page->path, &text, NULL, NULL));
    g_auto(GStrv) parts = g_strsplit(text, "```yaml\n", 0);
    assert_non_null(parts[1]);
    for (char **part = parts + 1; *part; part++) {
        g_autofree char *yaml = g_strndup(*part, (size_t)(strstr(*part, "```") - *part));
        g_autoptr(config) c = config_fixture(yaml);
        assert_definitions_rebuild(c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_connections),
        cmocka_unit_test(test_funnels),
        cmocka_unit_test(test_derived_tags_follow_what_they_read),
        cmocka_unit_test(test_imported_tags),
        cmocka_unit_test(test_definitions_are_canonical),
        cmocka_unit_test(test_readers_see_what_was_synced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_CASES(PAGES, test_examples_in_the_manual);
}
