/* The text of one input: decompressed by zlib or libarchive, then converted to UTF-8 by iconv if an encoding
 * is named. Every failure but a stop is TS_ERR_DATA, since it concerns this input alone. */
#pragma once

#include "mapping/base/buffer.h"
#include "sync/base/observer.h"

typedef struct stream stream;

typedef struct {
    const char *path;                     /* to open; or NULL, and then */
    const str *bytes;                     /* to read from memory; or NULL, and then */
    int fd;                               /* a descriptor to read, which stays open */
    const char *encoding, *encoding_hint; /* the hint is as in layout_hints */
    const observer *observer;
} stream_origin;

/* What says, without reading a file, that it is as it was. */
typedef struct {
    uint64_t inode, size, modified_ns, changed_ns;
} file_stamp;

struct stat;
file_stamp file_stamp_of(const struct stat *status);

/* Borrows what the origin points to. A path that does not exist is TS_ERR_NOT_FOUND. */
ts_status stream_open(const stream_origin *origin, stream **out, ts_error *err);
void stream_close(stream *s); /* accepts NULL */

/* Appends `size` bytes, or fewer at the end. */
ts_status stream_read(stream *s, buffer *into, size_t size, ts_error *err);
/* For a regular file that has been read from. Past the end, reading gives nothing. */
ts_status stream_seek(stream *s, uint64_t offset, ts_error *err);
/* As it was when it was opened. */
file_stamp stream_stamp(const stream *s);
/* How much of the input has been taken, before decompression. */
uint64_t stream_raw_position(const stream *s);
