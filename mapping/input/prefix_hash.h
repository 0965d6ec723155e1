/* Hashes the start of a text, however it arrives. Each chunk's hash seeds the next, so a mark can be checked,
 * and hashing taken up again, from its last chunks alone. Marks are part of the stored format. */
#pragma once

#include "mapping/base/str.h"

enum { PREFIX_CHUNK_BYTES = 16384 };

typedef struct {
    uint64_t size, hash;
    uint64_t anchor; /* the chain at the place that prefix_rewind goes to */
} prefix_mark;

/* A zeroed one is at the start of a text. */
typedef struct {
    uint64_t size, chain, chain_before;
    char unhashed[PREFIX_CHUNK_BYTES];
} prefix_hasher;

void prefix_add(prefix_hasher *h, str bytes);
prefix_mark prefix_mark_of(const prefix_hasher *h);
/* Puts the hasher one or two chunks before the mark's end, at the offset that is then its `size`. */
void prefix_rewind(prefix_hasher *h, prefix_mark mark);
