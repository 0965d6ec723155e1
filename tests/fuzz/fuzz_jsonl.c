#include "tests/fuzz/scan_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const str text = {(const char *)data, size};
    g_assert(json_agrees_with_jansson(text));
    map_rows_every_way(text);
    return 0;
}
