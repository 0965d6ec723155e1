/* Finds a source's files. */
#pragma once

#include "mapping/config/config.h"
#include "sync/source/stream.h"

typedef struct {
    char *path;       /* absolute; NULL for standard input */
    const char *name; /* as in the ledger and in messages; points into `path` */
    file_stamp stamp;
    uint64_t device;
    bool is_stream; /* standard input or a pipe */
} listed_file;

/* An empty array of listed_file, which owns their paths. */
GArray *listing_new(void);
/* Adds the regular files that a glob matches, other than the rejects. A part ** is any number of folders. */
ts_status listing_add_glob(GArray *files, const config *c, const char *pattern, ts_error *err);
/* Adds one file or pipe, named from the working directory; "-" is standard input. */
ts_status listing_add_path(GArray *files, const config *c, const char *path, ts_error *err);
/* Puts files oldest first and streams last, and keeps one name of a file that has several. With
 * `names_matter`, it keeps each name once. */
void listing_sort(GArray *files, bool names_matter);
/* Describes a glob that has matched nothing. */
ts_status listing_refuse_empty(const config *c, const source_config *source, const char *pattern,
                               ts_error *err);
