/* The rows of one run on their way from the readers to the timelines, sorted into partitions. What does not
 * fit in memory waits in an unnamed temporary file, so a batch can have any size. */
#pragma once

#include "mapping/timeline/arrival.h"
#include "sync/base/spill.h"

typedef struct batch batch;

batch *batch_new(void);
void batch_free(batch *b); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch, batch_free)

/* The tags that its input has named, for catalog_add_tags. */
imported_tags *batch_imported_tags(batch *b);
/* Readings of a source apply in the order in which they begin. The caller fills the reading in, at any time
 * before the batch is applied. Not while rows are being added. */
reading *batch_begin_reading(batch *b, const source_config *source);
/* Copies the row. Threads with different `thread` numbers, below PARALLEL_MAX_THREADS, may add at once. */
ts_status batch_add_row(batch *b, size_t thread, const reading *from, const input_row *row, ts_error *err);
/* Takes back the tail that an input gave this user in an earlier batch, which is harmless if there is none.
 * With the id 0, it only has the user's rows reviewed. */
ts_status batch_withdraw_tail(batch *b, size_t thread, const reading *from, str user, uint64_t input_id,
                              ts_error *err);
/* Puts subjects of `suppress` in doubt for the user of a rejected event. `from` is a reading of stand-ins. */
ts_status batch_add_doubt(batch *b, size_t thread, const reading *from, const input_row *row,
                          uint32_t subjects, ts_error *err);

/* Gives the source's readings so far their table of inputs, or with NULL discards them. */
void batch_settle_source(batch *b, const source_config *source, const input_table *inputs);

/* The rest is for looking at a batch while no row is being added. */

reading *const *batch_readings(const batch *b, size_t *count);
/* Each payload is an arrival. */
typedef enum { ROWS_OF_USERS, ROWS_OF_ALIASES, ROW_HOLDERS } row_holders;
const spill *batch_rows(const batch *b, row_holders holders);
/* The rows of sources with `key`, grouped by the source's index as a byte and the key's 8 bytes. Each payload
 * is a batch_key, then the user. */
typedef struct {
    uint64_t position;
    uint32_t reading;
    bool is_tail;
} batch_key;
const spill *batch_keys(const batch *b);
/* Whether a reading of this source that was kept has anything for the partition. */
bool batch_touches(const batch *b, const source_config *source, unsigned partition);
/* Marks the source's readings that are dumps, and gives their distinct times in order, as new_dump. */
GArray *batch_find_dumps(batch *b, const source_config *source);
