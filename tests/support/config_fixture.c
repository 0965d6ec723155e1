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
    assert_ok(config_find_tag(c, str_of(name), &index, &err), &err);
    return index;
}
