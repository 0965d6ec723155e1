#include "tests/fuzz/scan_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const str text = {(const char *)data, size};
    const dialect d = {.format = FORMAT_ACCESS_LOG, .newline = '\n'};
    g_assert(blocks_agree_with_whole(d, text, 1 + size / 2));
    map_rows_every_way(text);
    return 0;
}
