/* One input as blocks of whole rows. It keeps the hash and the line count of all that it has passed, which is
 * how the ledger knows the file again. Use it from one thread at a time. */
#pragma once

#include "mapping/input/layout.h"
#include "mapping/input/prefix_hash.h"
#include "sync/source/stream.h"

/* Close it even after a failure. */
typedef struct {
    stream *stream;
    layout layout;
    uint64_t head;        /* a hash of the text up to the end of its first row's line; 0 if there is no row */
    prefix_hasher passed; /* its `size` is the offset of `ahead` */
    uint64_t lines;       /* that end in what was passed */
    buffer ahead;         /* read and not passed; once feed_take gives nothing, the tail */
    bool is_drained;      /* the stream has no more */
} feed;

typedef struct {
    buffer rows;
    uint64_t offset, line;
} block;

/* Opens the stream and reads ahead. Detecting the layout is a second step, so that the hash needs none. */
ts_status feed_open(feed *f, const stream_origin *origin, ts_error *err);
ts_status feed_detect(feed *f, const layout_hints *hints, ts_error *err);
void feed_close(feed *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(feed, feed_close)

/* Moves forward to where a text with this hash would end, and says whether it is that text. */
ts_status feed_starts_with(feed *f, uint64_t size, uint64_t hash, bool *matches, ts_error *err);
ts_status feed_is_at_end(feed *f, bool *is_at_end, ts_error *err);
/* Goes straight to the mark, which is after `lines` lines, checking only the text just before it. A zeroed
 * mark is the start. For regular files. */
ts_status feed_jump(feed *f, prefix_mark mark, uint64_t lines, bool *matches, ts_error *err);
/* Passes the next whole rows, never the header. `out->rows` is empty when there are no more. */
ts_status feed_take(feed *f, block *out, ts_error *err);
/* Passes the tail likewise. */
void feed_take_tail(feed *f, block *out);
