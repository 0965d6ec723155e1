#include "tests/support/config_fixture.h"

#include "tests/support/unit.h"

config *config_fixture(const char *yaml)
{
    config *c = NULL;
    ts_error err = {0};
    assert_ok(config_parse(str_of(yaml), "tagsync.yaml", "/", &c, NULL, &err), &err);
    return c;
}

size_t config_fixture_tag(const config *c, const char *name)
{
    size_t index = 0;
    ts_error err = {0};
    assert_ok(definitions_find_tag(c->definitions, str_of(name), &index, &err), &err);
    return index;
}

void assert_error_says(const ts_error *err, const char *message, const char *hint)
{
    if (!strstr(err->message, message) || !strstr(err->hint, hint))
        fail_msg("[%s] [%s] does not say [%s] [%s]", err->message, err->hint, message, hint);
}

void assert_definitions_rebuild(const config *c)
{
    g_autoptr(config) again = NULL;
    ts_error err = {0};
    if (config_with_definitions(c, c->definitions->text, &again, &err) != TS_OK)
        g_error("%s", err.message);
    g_assert_cmpstr(again->definitions->text, ==, c->definitions->text);
    g_assert_cmpuint(again->definitions->source_count, ==, c->definitions->source_count);
    for (size_t i = 0; i < c->definitions->source_count; i++)
        g_assert_cmpstr(again->definitions->sources[i].signature, ==, c->definitions->sources[i].signature);
    g_assert_cmpuint(again->definitions->tag_count, ==, c->definitions->tag_count);
    for (size_t i = 0; i < c->definitions->tag_count; i++)
        g_assert_cmpstr(again->definitions->tags[i].name, ==, c->definitions->tags[i].name);
}
