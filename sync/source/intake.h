/* One call of source_read: what reading files and reading streams share. */
#pragma once

#include "sync/source/listing.h"
#include "sync/source/row_reader.h"

enum { MAX_NOTES = 5 };

typedef struct {
    const source_request *request;
    source_totals *totals;
    imported_tags *imports;
    GArray *files;     /* listed_file, oldest first; empty for a command or a request */
    feed *newest;      /* made when first needed: the last of the files, for its columns */
    bool *is_key_seen; /* by input; NULL until JSON has been read */
    uint64_t done_bytes, total_bytes;
    unsigned notes, later_failures;
    ts_error failure; /* the first */
} intake;

void intake_free(intake *in);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(intake, intake_free)

/* Opens an input as the source describes it, and detects its layout. Only the origin's place need be set. */
ts_status source_open_feed(const source_config *source, stream_origin origin, feed *f, ts_error *err);

/* Readies a reader whose `feed` and `plan.file` are set.  */
ts_status intake_prepare(intake *in, row_reader *p, ts_error *err);
/* Its input id is set once the input has an entry. */
reading *intake_begin_reading(const intake *in, int64_t order_us);
/* Follows the reader's other readings, the first of which has its origin. */
void intake_begin_stand_ins(const intake *in, row_reader *p);
/* Adds the reader's rows and imported tags to the totals. */
void intake_count(source_totals *totals, const row_reader *p);
/* Ends the readings of a reader: discards them if `status` is a failure, and otherwise counts their rows. */
ts_status intake_settle(intake *in, const row_reader *p, ts_status status, ts_error *err);
/* Records in the entry, and in the readings, what the reader has read. */
void intake_record(const row_reader *p, ledger_entry *e, share_of_batch share);
/* For a table of tags: records its columns in the entry, which stands for its path. */
void intake_record_columns(const row_reader *p, ledger_entry *e);
/* A failure of one input, whose `name` (which may be NULL) goes before the message, is kept for the end, and
 * the result is then TS_OK. One that ends the whole run is passed on. */
ts_status intake_absorb(intake *in, const char *name, ts_status status, ts_error *err);

ts_status intake_read_files(intake *in, ts_error *err);
/* Whether a file needs no look at its content. */
bool file_is_settled(const ledger_entry *e, const listed_file *file, bool is_following);
ts_status intake_read_stream(intake *in, const char *name, stream_origin origin, ts_error *err);
ts_status intake_read_command(intake *in, ts_error *err);
