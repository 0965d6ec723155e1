/* The rows of one run on their way from the readers to the timelines, sorted into partitions. What does not
 * fit in memory waits in an unnamed temporary file, so a batch can have any size. */
#pragma once

#include "mapping/config/config.h"
#include "mapping/input/row.h"

typedef struct batch batch;

/* One pass over a file or a part of it, one run of a command, one stream or one request. */
typedef struct {
    const source_config *source;
    /* Which file holds the rows: a number from the source's counter. Rows that a later batch gives under the
     * same holder add to its counts, so a file read again from the start needs a new one. 0 is for input that
     * can never grow and has no tail. In a source with `id` it is the rank instead: the greater one wins, so
     * new bytes and streams take a new number, and reading the same bytes again keeps the old one. */
    uint64_t holder;
    bool is_undated;   /* imported tags that got their time from the file or the clock */
    bool is_piecemeal; /* a few users pushed at a time, rather than a table that comes again and again */
    bool is_discarded; /* the reading failed: its rows count for nothing */
} reading;

/* Borrows the configuration. */
batch *batch_new(const config *c);
void batch_free(batch *b); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch, batch_free)

/* Readings of a source apply in the order in which they begin. The caller fills the reading in, at any time
 * before the batch is applied. Not while rows are being added. */
reading *batch_begin_reading(batch *b, const source_config *source);
/* Copies the row. Threads with different `thread` numbers, below PARALLEL_MAX_THREADS, may add at once. */
ts_status batch_add_row(batch *b, size_t thread, const reading *from, const input_row *row, ts_error *err);
/* Takes back the tail that `holder` gave this user in an earlier batch. Harmless if there is none. */
ts_status batch_withdraw_tail(batch *b, const reading *from, str user, uint64_t holder, ts_error *err);
