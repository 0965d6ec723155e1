/* libarchive, loaded when a file is first opened. Linked in, it and the XML and Unicode libraries behind it
 * would add a quarter to the time of a command that reads no file, such as `count`. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "mapping/base/error.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
    X(entry_filetype) X(entry_pathname) X(error_string) X(filter_count) X(format) X(read_data) X(read_free) \
    X(read_new) X(read_next_header) X(read_open) X(read_set_seek_callback) X(read_support_filter_bzip2) \
    X(read_support_filter_xz) X(read_support_filter_zstd) X(read_support_format_empty) \
    X(read_support_format_raw) X(read_support_format_zip) X(set_error)
/* clang-format on */

/* libarchive.read_new is archive_read_new, and so on, once libarchive_load has succeeded. */
extern struct libarchive {
#define DECLARE(name)                                                                                        \
    __typeof__(archive_##name) *name; // NOLINT(bugprone-macro-parentheses): it is a declarator
    LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
} libarchive;

/* From any thread. */
ts_status libarchive_load(ts_error *err);
