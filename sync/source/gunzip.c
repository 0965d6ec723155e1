#include "sync/source/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "mapping/base/take.h"

enum { GZIP_WRAPPER = 16 };

struct gunzip {
    z_stream z;
    bool is_between_members;
};

gunzip *gunzip_new(void)
{
    gunzip *g = g_new0(gunzip, 1);
    if (inflateInit2(&g->z, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        g_error("out of memory");
    return g;
}

void gunzip_free(gunzip *g)
{
    if (g)
        inflateEnd(&g->z);
    g_free(g);
}

const char *gunzip_step(gunzip *g, str *packed, char *into, size_t size, size_t *got)
{
    *got = 0;
    /* Padding to a block, or a line end that a script added. */
    while (g->is_between_members && packed->size && (!*packed->data || g_ascii_isspace(*packed->data)))
        *packed = str_after(*packed, 1);
    if (g->is_between_members && !packed->size)
        return NULL;
    g->z.next_in = (const Bytef *)packed->data;
    g->z.avail_in = (uInt)packed->size;
    g->z.next_out = (Bytef *)into;
    g->z.avail_out = (uInt)MIN(size, UINT_MAX);
    const int result = inflate(&g->z, Z_NO_FLUSH);
    *packed = str_after(*packed, packed->size - g->z.avail_in);
    *got = (size_t)((char *)g->z.next_out - into);
    g->is_between_members = result == Z_STREAM_END;
    if (g->is_between_members)
        inflateReset(&g->z);
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR ? NULL
                                                                             : "the gzip data is damaged";
}

bool gunzip_is_between_members(const gunzip *g)
{
    return g->is_between_members;
}
