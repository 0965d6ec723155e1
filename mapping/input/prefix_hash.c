#include "mapping/input/prefix_hash.h"

#include "mapping/base/hash.h"
#include "mapping/base/take.h"

void prefix_add(prefix_hasher *h, str bytes)
{
    while (bytes.size) {
        const size_t held = h->size % PREFIX_CHUNK_BYTES, taken = MIN(bytes.size, PREFIX_CHUNK_BYTES - held);
        const bool is_whole_chunk = taken == PREFIX_CHUNK_BYTES;
        if (!is_whole_chunk)
            memcpy(h->unhashed + held, bytes.data, taken);
        if (held + taken == PREFIX_CHUNK_BYTES) {
            h->chain_before = h->chain;
            h->chain =
                hash_seeded((str){is_whole_chunk ? bytes.data : h->unhashed, PREFIX_CHUNK_BYTES}, h->chain);
        }
        h->size += taken;
        bytes = str_after(bytes, taken);
    }
}

prefix_mark prefix_mark_of(const prefix_hasher *h)
{
    const str held = {h->unhashed, h->size % PREFIX_CHUNK_BYTES};
    return (prefix_mark){h->size, hash_seeded(held, h->chain), h->chain_before};
}

void prefix_rewind(prefix_hasher *h, prefix_mark mark)
{
    h->size = (MAX(mark.size / PREFIX_CHUNK_BYTES, 1) - 1) * PREFIX_CHUNK_BYTES;
    h->chain = h->chain_before = mark.anchor;
}
