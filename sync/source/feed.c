#include "sync/source/feed.h"

#include "mapping/base/hash.h"
#include "mapping/base/take.h"
#include "mapping/input/byte_scan.h"

enum {
    BLOCK_BYTES = 256 << 10, /* stays in a core's cache between reading and scanning */
    LINE_MAX_BYTES = 16 << 20,
    HEAD_ROW_BYTES = 4096,
};

static ts_status read_more(feed *f, buffer *into, size_t size, ts_error *err)
{
    const size_t before = into->size;
    if (f->is_drained)
        return TS_OK;
    TRY(stream_read(f->stream, into, size, err));
    f->is_drained = into->size - before < size;
    return TS_OK;
}

static void pass(feed *f, str bytes)
{
    prefix_add(&f->passed, bytes);
    f->lines += count_byte(bytes, f->layout.dialect.newline);
}

ts_status feed_open(feed *f, const stream_origin *origin, ts_error *err)
{
    *f = (feed){0};
    TRY(stream_open(origin, &f->stream, err));
    return read_more(f, &f->ahead, BLOCK_BYTES, err);
}

ts_status feed_detect(feed *f, const layout_hints *hints, ts_error *err)
{
    const str start = buffer_str(&f->ahead);
    TRY(layout_detect(start, f->is_drained, hints, &f->layout, err));
    const str rows = str_trim(str_after(start, f->layout.body_offset));
    if (rows.size) {
        const char *end = find_either(rows.data, rows.data + MIN(rows.size, HEAD_ROW_BYTES), '\n', '\r');
        f->head = hash_str(str_trim(str_between(start.data, end))) | 1;
    }
    return TS_OK;
}

void feed_close(feed *f)
{
    g_clear_pointer(&f->stream, stream_close);
    layout_free(&f->layout);
    buffer_free(&f->ahead);
}

/* Stops at the end, if that comes first. */
static ts_status pass_to(feed *f, uint64_t offset, ts_error *err)
{
    while (f->passed.size < offset && (f->ahead.size || !f->is_drained)) {
        if (!f->ahead.size)
            TRY(read_more(f, &f->ahead, BLOCK_BYTES, err));
        const size_t size = MIN(f->ahead.size, offset - f->passed.size);
        pass(f, (str){f->ahead.data, size});
        f->ahead.size -= size;
        memmove(f->ahead.data, f->ahead.data + size, f->ahead.size);
    }
    return TS_OK;
}

ts_status feed_starts_with(feed *f, uint64_t size, uint64_t hash, bool *matches, ts_error *err)
{
    TRY(pass_to(f, size, err));
    *matches = f->passed.size == size && prefix_mark_of(&f->passed).hash == hash;
    return TS_OK;
}

ts_status feed_is_at_end(feed *f, bool *is_at_end, ts_error *err)
{
    if (!f->ahead.size)
        TRY(read_more(f, &f->ahead, BLOCK_BYTES, err));
    *is_at_end = !f->ahead.size;
    return TS_OK;
}

ts_status feed_jump(feed *f, prefix_mark mark, uint64_t lines, bool *matches, ts_error *err)
{
    const bool is_at_start = !f->passed.size;
    prefix_rewind(&f->passed, mark);
    if (f->passed.size || !is_at_start) {
        f->ahead.size = 0;
        f->is_drained = false;
        TRY(stream_seek(f->stream, f->passed.size, err));
    }
    TRY(feed_starts_with(f, mark.size, mark.hash, matches, err));
    *matches |= !mark.size;
    f->lines = lines;
    return TS_OK;
}

static void take_ahead(feed *f, block *out)
{
    out->offset = f->passed.size;
    out->line = f->lines + 1;
    out->rows.size = 0;
    buffer_add_str(&out->rows, buffer_str(&f->ahead));
    f->ahead.size = 0;
}

ts_status feed_take(feed *f, block *out, ts_error *err)
{
    TRY(pass_to(f, f->layout.body_offset, err));
    take_ahead(f, out);
    size_t whole = 0;
    for (size_t goal = BLOCK_BYTES; !whole; goal *= 2) {
        if (goal > LINE_MAX_BYTES)
            return error_set(err, TS_ERR_DATA, "line %" G_GUINT64_FORMAT " is longer than 16 MiB", out->line);
        TRY(read_more(f, &out->rows, goal - MIN(goal, out->rows.size), err));
        whole = scan_whole_rows(f->layout.dialect, buffer_str(&out->rows), f->is_drained);
        if (f->is_drained)
            break;
    }
    if (whole < out->rows.size)
        buffer_add_str(&f->ahead, str_after(buffer_str(&out->rows), whole));
    out->rows.size = whole;
    pass(f, buffer_str(&out->rows));
    return TS_OK;
}

void feed_take_tail(feed *f, block *out)
{
    take_ahead(f, out);
    pass(f, buffer_str(&out->rows));
}
