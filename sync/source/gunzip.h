/* Unpacks gzip with zlib, which verifies each member's checksum and length. libarchive does not. */
#pragma once

#include "mapping/base/str.h"

#define GZIP_MAGIC STR("\x1F\x8B")

typedef struct gunzip gunzip;

gunzip *gunzip_new(void);
void gunzip_free(gunzip *g); /* accepts NULL */

/* Moves `*packed` on, and sets *got to the bytes written. Returns NULL, or what is wrong with the data. */
const char *gunzip_step(gunzip *g, str *packed, char *into, size_t size, size_t *got);
/* Whether the data may end here. */
bool gunzip_is_between_members(const gunzip *g);
