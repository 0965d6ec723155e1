/* Users hash to partitions, which are stored, computed and committed independently. Part of the stored
 * format. */
#pragma once

#include "mapping/base/hash.h"

enum { PARTITIONS = 256 };

/* The top byte, since tables keyed by user take the low bits of the same hash. */
static inline unsigned partition_of(str user)
{
    return (unsigned)(hash_str(user) >> 56);
}
