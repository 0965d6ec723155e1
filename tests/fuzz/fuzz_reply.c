/* Any bytes as a search reply: nothing crashes, and a reply that is split has the hits that jansson sees. */
#include "mapping/index/reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{

    g_auto(reply_page) page = {0};
    if (!reply_page_split(&page, (str){(const char *)data, size}))
        return 0;

    for (size_t i = 0; i < page.hit_count; i++) {
        search_hit hit;
        (void)reply_page_hit(&page, i, &hit);
    }
    json_auto_t *whole = json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);
    const size_t listed = json_array_size(json_object_get(json_object_get(whole, "hits"), "hits"));
    const size_t left = json_array_size(json_object_get(json_object_get(page.envelope, "hits"), "hits"));
    if (listed && !left && listed != page.hit_count)
        abort();
    return 0;
}
