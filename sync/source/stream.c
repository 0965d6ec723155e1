/* Three layers: raw bytes, unpacked bytes, text. A regular file that needs no unpacking is read directly. */
#include "sync/source/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mapping/base/take.h"
#include "sync/source/gunzip.h"

enum { PIECE_BYTES = 65536, STOP_CHECK_MS = 100 };

struct stream {
    stream_origin origin;
    file_stamp stamp;
    bool is_regular, is_direct, is_unpacked, is_zip;
    uint64_t raw_position, position;
    uint64_t hole; /* zero bytes before the text */
    str unused;    /* of `piece`: read, and not yet unpacked */
    gunzip *gzip;  /* or else */
    struct archive *archive;
    GIConv converter; /* NULL for UTF-8 */
    buffer unconverted, converted;
    size_t converted_taken;
    char piece[PIECE_BYTES];
};

file_stamp file_stamp_of(const struct stat *status)
{
    const uint64_t second_ns = 1000000000;
    return (file_stamp){status->st_ino, (uint64_t)status->st_size,
                        (uint64_t)MAX(status->st_mtim.tv_sec, 0) * second_ns +
                            (uint64_t)status->st_mtim.tv_nsec,
                        (uint64_t)status->st_ctim.tv_sec * second_ns + (uint64_t)status->st_ctim.tv_nsec};
}

static ts_status refuse(const stream *s, const char *cause, ts_error *err)
{
    TRY(observer_check(s->origin.observer, err));
    error_describe(err, TS_ERR_DATA, "it cannot be read");
    error_cause(err, "%s", cause ? cause : "the compressed data is damaged");
    return TS_ERR_DATA;
}

/* A pipe may stay silent for ever, so waiting on it heeds a stop. */
static ssize_t read_raw(stream *s, char *into, size_t size)
{
    if (s->origin.bytes) {
        size = MIN(size, s->origin.bytes->size - MIN(s->raw_position, s->origin.bytes->size));
        if (size)
            memcpy(into, s->origin.bytes->data + s->raw_position, size);
        s->raw_position += size;
        return (ssize_t)size;
    }
    ssize_t got = -1;
    ts_error stop;
    struct pollfd waiting = {.fd = s->origin.fd, .events = POLLIN};
    while (got < 0 && observer_check(s->origin.observer, &stop) == TS_OK) {
        if (!s->is_regular && poll(&waiting, 1, STOP_CHECK_MS) <= 0)
            continue;
        got = s->is_regular ? pread(s->origin.fd, into, size, (off_t)s->raw_position)
                            : read(s->origin.fd, into, size);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            break;
    }
    s->raw_position += (uint64_t)MAX(got, 0);
    return got;
}

static la_ssize_t give_piece(struct archive *archive, void *context, const void **piece)
{
    stream *s = context;
    *piece = s->piece;
    const ssize_t got = s->unused.size ? (ssize_t)s->unused.size : read_raw(s, s->piece, sizeof s->piece);
    s->unused.size = 0;
    if (got < 0)
        archive_set_error(archive, errno, "%s", strerror(errno));
    return got;
}

static la_int64_t move_to(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    stream *s = context;
    const uint64_t base = whence == SEEK_END ? s->stamp.size : s->raw_position;
    s->raw_position = (whence == SEEK_SET ? 0 : base) + (uint64_t)offset;
    return (la_int64_t)s->raw_position;
}

/* Passes over a zip's folders and what macOS adds to it. Sets is_unpacked if no file is left. */
static ts_status next_member(stream *s, ts_error *err)
{
    for (;;) {
        struct archive_entry *member = NULL;
        const int result = archive_read_next_header(s->archive, &member);
        s->is_unpacked = result == ARCHIVE_EOF;
        if (s->is_unpacked)
            return TS_OK;
        if (result < ARCHIVE_WARN)
            return refuse(s, archive_error_string(s->archive), err);
        const char *name = archive_entry_pathname(member) ? archive_entry_pathname(member) : "";
        if (g_str_has_prefix(name, "xl/") || g_str_has_prefix(name, "docProps/") ||
            g_str_equal(name, "[Content_Types].xml") || g_str_has_prefix(name, "_rels/"))
            return refuse(s, "it is a spreadsheet; save it as CSV", err);
        if (archive_entry_filetype(member) == AE_IFREG && !g_str_has_prefix(name, "__MACOSX/") &&
            !g_str_has_suffix(name, ".DS_Store"))
            return TS_OK;
    }
}

static ts_status open_archive(stream *s, ts_error *err)
{
    struct archive *a = s->archive = archive_read_new();
    archive_read_support_filter_zstd(a);
    archive_read_support_filter_xz(a);
    archive_read_support_filter_bzip2(a);
    archive_read_support_format_zip(a);
    archive_read_support_format_raw(a);
    archive_read_support_format_empty(a);
    if (s->is_regular || s->origin.bytes)
        archive_read_set_seek_callback(a, move_to);
    if (archive_read_open(a, s, NULL, give_piece, NULL) != ARCHIVE_OK)
        return refuse(s, archive_error_string(a), err);
    TRY(next_member(s, err));
    s->is_zip = (archive_format(a) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
    s->is_direct = s->is_regular && archive_filter_count(a) == 1 && !s->is_zip;
    if (s->is_direct)
        s->raw_position = s->converter ? 0 : (uint64_t)MAX(lseek(s->origin.fd, 0, SEEK_DATA), 0);
    s->hole = s->is_direct ? s->raw_position : 0;
    return TS_OK;
}

static ts_status start_unpacking(stream *s, ts_error *err)
{
    g_clear_pointer(&s->archive, archive_read_free);
    g_clear_pointer(&s->gzip, gunzip_free);
    s->raw_position = s->position = 0;
    s->unused = (str){s->piece, 0};
    for (ssize_t got = 1; got && s->unused.size < GZIP_MAGIC.size; s->unused.size += (size_t)got) {
        got = read_raw(s, s->piece + s->unused.size, sizeof s->piece - s->unused.size);
        if (got < 0)
            return refuse(s, strerror(errno), err);
    }
    if (!take(&(str){s->piece, s->unused.size}, GZIP_MAGIC))
        return open_archive(s, err);
    s->gzip = gunzip_new();
    return TS_OK;
}

static ts_status read_gzip(stream *s, char *into, size_t size, size_t *got, ts_error *err)
{
    for (;;) {
        const char *fault = gunzip_step(s->gzip, &s->unused, into, size, got);
        if (fault || *got)
            return fault ? refuse(s, fault, err) : TS_OK;
        if (s->unused.size)
            continue;
        const ssize_t more = read_raw(s, s->piece, sizeof s->piece);
        if (more < 0)
            return refuse(s, strerror(errno), err);
        if (!more)
            return gunzip_is_between_members(s->gzip) ? TS_OK : refuse(s, "the gzip data is cut short", err);
        s->unused = (str){s->piece, (size_t)more};
    }
}

static ts_status read_unpacked(stream *s, char *into, size_t size, size_t *got, ts_error *err)
{
    *got = 0;
    if (s->gzip)
        return read_gzip(s, into, size, got, err);
    if (s->is_unpacked)
        return TS_OK;
    const ssize_t result = s->is_direct ? read_raw(s, into, size) : archive_read_data(s->archive, into, size);
    if (result < 0)
        return refuse(s, s->is_direct ? strerror(errno) : archive_error_string(s->archive), err);
    *got = (size_t)result;
    if (result || !s->is_zip)
        return TS_OK;
    TRY(next_member(s, err));
    return s->is_unpacked ? TS_OK : refuse(s, "the zip holds more than one file; unpack it first", err);
}

/* Half a character at the very end is left out, as its writer may be about to finish it. */
static ts_status convert_more(stream *s, ts_error *err)
{
    s->converted.size = s->converted_taken = 0;
    for (size_t got = 1; got && !s->converted.size;) {
        TRY(read_unpacked(s, buffer_reserve(&s->unconverted, PIECE_BYTES), PIECE_BYTES, &got, err));
        char *from = s->unconverted.data;
        gsize left = s->unconverted.size + got, room = left * 4 + PIECE_BYTES;
        char *to = buffer_reserve(&s->converted, room);
        if (g_iconv(s->converter, &from, &left, &to, &room) == (gsize)-1 && errno == EILSEQ) {
            error_describe(err, TS_ERR_DATA, "it has bytes that are not valid in %s", s->origin.encoding);
            const char *hint = s->origin.encoding_hint;
            error_hint(err, "%s", hint ? hint : "check the source's `encoding`");
            return TS_ERR_DATA;
        }
        buffer_end_at(&s->converted, to);
        memmove(s->unconverted.data, from, left);
        s->unconverted.size = left;
    }
    return TS_OK;
}

static ts_status read_converted(stream *s, char *into, size_t size, size_t *got, ts_error *err)
{
    if (s->converted_taken == s->converted.size)
        TRY(convert_more(s, err));
    *got = MIN(size, s->converted.size - s->converted_taken);
    memcpy(into, s->converted.data + s->converted_taken, *got);
    s->converted_taken += *got;
    return TS_OK;
}

/* A program that goes on writing at its old offset after its log was truncated leaves zeroes at the start. */
static size_t drop_hole(stream *s, char *bytes, size_t size)
{
    size_t zeroes = 0;
    while (s->is_regular && !s->converter && !s->position && zeroes < size && !bytes[zeroes])
        zeroes++;
    if (zeroes)
        memmove(bytes, bytes + zeroes, size - zeroes);
    s->hole += zeroes;
    return size - zeroes;
}

ts_status stream_read(stream *s, buffer *into, size_t size, ts_error *err)
{
    for (size_t got = 1; size && got;) {
        char *at = buffer_reserve(into, size);
        TRY((s->converter ? read_converted : read_unpacked)(s, at, size, &got, err));
        const size_t kept = drop_hole(s, at, got);
        into->size += kept;
        s->position += kept;
        size -= kept;
    }
    return TS_OK;
}

ts_status stream_seek(stream *s, uint64_t offset, ts_error *err)
{
    if (s->is_direct && !s->converter) {
        s->raw_position = s->hole + offset;
        s->position = offset;
        return TS_OK;
    }
    if (offset < s->position) {
        s->unconverted.size = s->converted.size = s->converted_taken = 0;
        if (s->converter)
            g_iconv(s->converter, NULL, NULL, NULL, NULL);
        TRY(start_unpacking(s, err));
    }
    g_auto(buffer) passed = {0};
    for (bool has_more = true; has_more && s->position < offset; passed.size = 0) {
        TRY(stream_read(s, &passed, MIN(offset - s->position, PIECE_BYTES), err));
        has_more = passed.size > 0;
    }
    return TS_OK;
}

static ts_status open_path(stream *s, ts_error *err)
{
    struct stat status;
    s->origin.fd = open(s->origin.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (s->origin.fd < 0 && errno == ENOENT)
        return error_set(err, TS_ERR_NOT_FOUND, "there is no such file");
    if (s->origin.fd < 0 || fstat(s->origin.fd, &status) != 0)
        return refuse(s, strerror(errno), err);
    s->stamp = file_stamp_of(&status);
    s->is_regular = S_ISREG(status.st_mode);
    return TS_OK;
}

static ts_status open_converter(stream *s, ts_error *err)
{
    const char *encoding = s->origin.encoding;
    if (!encoding || !g_ascii_strcasecmp(encoding, "UTF-8") || !g_ascii_strcasecmp(encoding, "UTF8"))
        return TS_OK;
    GIConv converter = g_iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_set(err, TS_ERR_DATA, "the `encoding` %s is not one that iconv --list has", encoding);
    s->converter = converter;
    return TS_OK;
}

ts_status stream_open(const stream_origin *origin, stream **out, ts_error *err)
{
    stream *s = g_new(stream, 1);
    memset(s, 0, offsetof(stream, piece));
    s->origin = *origin;
    s->stamp.size = origin->bytes ? origin->bytes->size : 0;
    ts_status status = origin->path ? open_path(s, err) : TS_OK;
    if (status == TS_OK)
        status = open_converter(s, err);
    if (status == TS_OK)
        status = start_unpacking(s, err);
    if (status != TS_OK)
        g_clear_pointer(&s, stream_close);
    *out = s;
    return status;
}

void stream_close(stream *s)
{
    if (!s)
        return;
    g_clear_pointer(&s->archive, archive_read_free);
    gunzip_free(s->gzip);
    if (s->converter)
        g_iconv_close(s->converter);
    if (s->origin.path && s->origin.fd >= 0)
        close(s->origin.fd);
    buffer_free(&s->unconverted);
    buffer_free(&s->converted);
    g_free(s);
}

file_stamp stream_stamp(const stream *s)
{
    return s->stamp;
}

uint64_t stream_raw_position(const stream *s)
{
    return s->raw_position;
}
