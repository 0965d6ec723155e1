#include "mapping/base/json_writer.h"
#include "mapping/index/reply.h"
#include "tests/support/config_fixture.h"
#include "tests/support/unit.h"

static const char REPLY[] =
    "{\"pit_id\":\"p\",\"hits\": {\"total\":{\"value\":3},\"hits\": [\n"
    "{\"_id\":\"F\",\"_version\":1790000000000001,\"_source\":{\"a\":\n\"}\\\"\\\\\"},\"sort\":[4]},"
    "{\"sort\":[7,\"\\u5fae\"]} , {\"fields\":{\"user_id\":[\"u\"]},\"sort\":[8589934592]}"
    "]},\"timed_out\":false}";

static void test_hits_of_every_engine(void **state)
{
    (void)state;
    g_auto(reply_page) page = {0};
    search_hit hit;
    assert_true(reply_page_split(&page, STR("{\"hits\":{\"hits\":[]}}")) && page.hit_count == 0);
    assert_true(reply_page_split(&page, str_of(REPLY)));
    assert_int_equal(page.hit_count, 3);
    assert_true(json_is_false(json_object_get(page.envelope, "timed_out")));
    assert_true(reply_page_hit(&page, 0, &hit) && hit.version == 1790000000000001 && hit.position == 4);
    assert_str_equal(hit.key, "F");
    assert_str_equal(hit.source, "{\"a\": \"}\\\"\\\\\"}");
    assert_true(reply_page_hit(&page, 1, &hit) && hit.position == 7);
    assert_str_equal(hit.user, "微");
    assert_true(reply_page_hit(&page, 2, &hit) && hit.position == 8589934592);
    assert_str_equal(hit.user, "u");
}

static void test_a_reply_cut_anywhere_is_refused(void **state)
{
    (void)state;
    g_auto(reply_page) page = {0};
    for (size_t size = 0; size < strlen(REPLY); size++) {
        g_autofree char *cut = g_memdup2(REPLY, size);
        assert_false(reply_page_split(&page, (str){cut, size}));
    }
}

static const struct document_case {
    const char *name, *document, *tag;
    const char *value; /* as JSON; NULL if the document is refused */
} DOCUMENTS[] = {
    {"an integer keeps every digit", "{'t':{'n_i':-9223372036854775807}}", "t.n_i", "-9223372036854775807"},
    {"a double as Java writes it", "{'t':{'x_d':1.25E10}}", "t.x_d", "12500000000.0"},
    {"an absent tag", "{'t':{'other':{'n_i':1}},'n_i':2}", "t.n_i", "null"},
    {"a list keeps its order", "{'t':{'top_s':['b','a'],'n_i':1}}", "t.top_s", "['b','a']"},
    {"pairs in either order", "{'t':{'by_i':[{'value':1,'key':'a'},{'key':'b','value':2}],'n_i':3}}",
     "t.by_i", "[{'key':'a','value':1},{'key':'b','value':2}]"},
    {"text for a number", "{'t':{'n_i':'1'}}", "t.n_i", NULL},
    {"a number for a map", "{'t':{'by_i':1}}", "t.by_i", NULL},
    {"half a pair", "{'t':{'by_i':[{'key':'a'}]}}", "t.by_i", NULL},
};

static void test_document(void **state)
{
    const struct document_case *d = *state;
    g_autoptr(config) c = config_fixture(
        "name: t\nsources: {s: {user: u, time: t, fields: {app: string, n: integer, x: double}}}\n"
        "tags: {t.n_i: sum(n), t.x_d: sum(x), t.top_s: top3(app), t.by_i: sum(n) by app}");
    g_autoptr(document_reader) reader = document_reader_new(c->definitions, (bool[]){true, true, true, true});
    g_autofree char *document = g_strdelimit(g_strdup(d->document), "'", '"');
    assert_non_null(document_values(reader, STR("before"), STR("{\"t\":{\"n_i\":9}}")));
    const value *values = document_values(reader, STR("u"), str_of(document));
    assert_int_equal(values != NULL, d->value != NULL);
    if (!values)
        return;
    g_auto(buffer) text = {0};
    json_write_value(&text, values[config_fixture_tag(c, d->tag)]);
    assert_string_equal(g_strdelimit((char *)buffer_text(&text), "\"", '\''), d->value);
    assert_str_equal(value_str(values[c->definitions->tag_count]), "u");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_hits_of_every_engine),
                                       cmocka_unit_test(test_a_reply_cut_anywhere_is_refused)};
    return RUN_CASES(DOCUMENTS, test_document) + cmocka_run_group_tests(tests, NULL, NULL);
}
