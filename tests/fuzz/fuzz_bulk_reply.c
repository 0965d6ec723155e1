/* The byte-for-byte scan of a bulk reply must agree with jansson, to which a leading space diverts it. */
#include <stdlib.h>

#include "mapping/base/buffer.h"
#include "mapping/index/bulk_reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(buffer) spaced = {0};
    buffer_add_byte(&spaced, ' ');
    buffer_add(&spaced, data, size);
    for (size_t actions = 1; actions <= 3; actions++) {
        g_autoptr(GArray) scanned = bulk_reply_read((str){(const char *)data, size}, actions);
        g_autoptr(GArray) parsed = bulk_reply_read(buffer_str(&spaced), actions);
        if (!scanned != !parsed || (scanned && scanned->len != parsed->len))
            abort();
    }
    return 0;
}
