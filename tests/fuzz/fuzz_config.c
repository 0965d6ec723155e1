/* Any bytes are a configuration that its definitions rebuild, or are refused with a line and a column. */
#include "tests/support/config_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(config) c = NULL;
    ts_error err;
    if (config_parse((str){(const char *)data, size}, "f", "/", &c, NULL, &err) == TS_OK)
        assert_definitions_rebuild(c);
    else
        g_assert_true(g_str_has_prefix(err.message, "f:") && g_ascii_isdigit(err.message[2]));
    return 0;
}
