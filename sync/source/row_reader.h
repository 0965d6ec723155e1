/* Moves the rows of one input into the batch, on several threads, and judges whether the input was read
 * right. */
#pragma once

#include "mapping/input/row_map.h"
#include "sync/source/feed.h"
#include "sync/source/ledger.h"
#include "sync/source/source.h"

typedef struct {
    row_counts rows;
    uint64_t future, bad_text, cells_rejected;
    uint64_t all_unreadable; /* kept rows of imported tags in which every cell was rejected */
    uint64_t stand_ins;      /* added to the batch for rows that were rejected or skipped */
    uint64_t doubts;         /* likewise, for events that may have been unsubscriptions */
    uint64_t unread_line;    /* of a rejected row that may have been one, and has no known user; or 0 */
    bool has_unread_tail;    /* the last line is such a row */
    uint64_t filled_tags;    /* bit N % 64 for each imported tag N that some row has a value for */
    uint64_t values_hash;    /* of an undated table: its users and values, however they are written */
    int64_t first_us, last_us;
    bool is_precise;       /* some time is, by row_time_is_precise */
    uint64_t problem_line; /* of the earliest rejected row */
    ts_error problem;
} read_counts;

/* The filled cells of one field, in the events that were kept. */
typedef struct {
    uint64_t readable, unreadable;
    uint64_t problem_line; /* of the earliest that is unreadable */
    ts_error problem;
} field_counts;

/* The rows that start before `end`, and after the span before, belong to this reading. */
typedef struct {
    uint64_t end;
    reading *reading;
} span;

/* The caller fills in the first group, and zeroes the rest. Free it even after a failure. */
typedef struct {
    const source_request *request; /* with no batch and no rejects, rows are only counted */
    feed *feed;
    row_plan plan;      /* bound */
    const span *spans;  /* the last has no end */
    reading *stand_ins; /* for rejected rows that may matter to `suppress`; otherwise NULL */

    uint64_t done_bytes, total_bytes; /* for progress: of other input before this, and of all */

    read_counts counts;
    field_counts *fields; /* by field; without a tail, which may be cut short */
    row_counts tail_rows; /* which are in the counts too */
    buffer tail_user;     /* empty unless a tail was added */

    struct row_reader_state *state;
} row_reader;

/* Every whole row. */
ts_status row_reader_rows(row_reader *p, ts_error *err);
/* Then the last line with no line end, as a tail or as an ordinary row. */
ts_status row_reader_last_line(row_reader *p, bool is_tail, ts_error *err);
/* Whether no row of JSON had this input. */
bool row_reader_never_saw(const row_reader *p, size_t input);
/* The number of each imported tag that the input has. */
const size_t *row_reader_imported_tags(const row_reader *p, size_t *count);
/* Its columns, as ledger_columns.c has them. The caller owns the object. */
json_t *row_reader_header(const row_reader *p);

/* After that, for a snapshot: the users of its rejected rows are in the dump, so they keep the tags they
 * had. */
ts_status row_reader_keep_in_dump(const row_reader *p, const reading *from, ts_error *err);
void row_reader_free(row_reader *p);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_reader, row_reader_free)

/* Fails with TS_ERR_DATA and the likely cause if the rows cannot be what the user meant. `before` counts the
 * rows that earlier runs took from the same file. A tail that is not kept proves nothing, as it may be cut
 * short. */
ts_status row_reader_judge(const row_reader *p, row_counts before, bool may_lack_users, ts_error *err);

static inline row_counts row_counts_add(row_counts a, row_counts b)
{
    return (row_counts){a.kept + b.kept, a.filtered + b.filtered, a.userless + b.userless,
                        a.rejected + b.rejected};
}

static inline bool row_reader_gave_rows(const row_reader *p)
{
    return p->counts.rows.kept || p->counts.stand_ins || p->counts.doubts;
}

static inline row_counts row_reader_whole_rows(const row_reader *p)
{
    const row_counts all = p->counts.rows, tail = p->tail_rows;
    return (row_counts){all.kept - tail.kept, all.filtered - tail.filtered, all.userless - tail.userless,
                        all.rejected - tail.rejected};
}
