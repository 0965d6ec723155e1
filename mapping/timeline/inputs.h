/* What is known of each input of a source: a file, a stream, a run of a command, or a day's requests.
 * A stored row names the inputs that gave it. How many events it stands for follows from these facts alone,
 * so it does not depend on the order in which the inputs arrived. */
#pragma once

#include "mapping/base/calendar.h"
#include "mapping/base/vector.h"

typedef enum {
    BATCH_NONE,
    BATCH_WHOLE,    /* the batch has all its rows */
    BATCH_APPENDED, /* it has those that follow the stored ones */
    BATCH_REREAD    /* it has rows that were judged before */
} share_of_batch;

typedef struct {
    int64_t first_us, last_us;
} time_span;

#define NO_SPAN ((time_span){INT64_MAX, INT64_MIN})

static inline time_span span_join(time_span a, time_span b)
{
    return (time_span){MIN(a.first_us, b.first_us), MAX(a.last_us, b.last_us)};
}

/* Empty, with its first after its last, if they have no time in common. */
static inline time_span span_common(time_span a, time_span b)
{
    return (time_span){MAX(a.first_us, b.first_us), MIN(a.last_us, b.last_us)};
}

static inline bool span_is_empty(time_span s)
{
    return s.first_us > s.last_us;
}

typedef struct known_input {
    uint64_t id;      /* 0 stands for all that are too old to be known one by one */
    int64_t order_us; /* the later input is the one with the greater, and then the greater id */
    time_span span;   /* of its rows */
    uint64_t rows, new_rows, replaced_rows;
    bool is_precise, is_request;
    bool is_of_format_1, is_unmeasured; /* that format kept no spans, and judged nothing */

    /* Re-exports. An input and those that it re-exports are of one family. */
    bool replaces;
    uint64_t separate_rows; /* how many of its rows met earlier inputs in time, and had little in common with
                               them */
    uint64_t family;        /* 0 for none */
    uint64_t replaced_by;   /* the first input that re-exported it, or 0 */

    /* The input that was at this path before, until this one is found to be a rewriting of it; then 0. */
    uint64_t predecessor;
    uint64_t rows_again;   /* of the predecessor's that it has had so far */
    int64_t again_from_us; /* the first of those */

    bool is_withdrawn; /* it no longer gives its rows from this time on */
    int64_t withdrawn_from_us;
    bool is_withdrawal_owed; /* some records may have yet to hear of that */

    /* Not stored. */
    const char *name;
    bool is_stream; /* it cannot be read again */
    bool is_changed;
    bool is_withdrawal_sent; /* with the batch at hand */
    bool is_given;           /* it is among what the source gives now */
    share_of_batch in_batch;
    time_span batch_span;
    const struct known_input *successor; /* the one in the batch that would replace it, as a rewriting */

    size_t rank; /* its place in order, from 0 */
} known_input;

typedef struct {
    uint64_t id;
    known_input *input;
} input_by_id;

/* A zeroed one is empty. It borrows its inputs. */
typedef struct {
    VECTOR(known_input *) in_order;
    VECTOR(input_by_id) by_id;
    bool has_families;
} input_table;

/* An input may be added again under another id that its rows have. The table needs one under the id 0. */
void input_table_add(input_table *table, known_input *input, uint64_t id);
void input_table_sort(input_table *table); /* after the last is added */
void input_table_free(input_table *table);

/* That of the id 0 if there is none. With a NULL table, a blank one that must not be changed. */
known_input *input_table_find(const input_table *table, uint64_t id);

/* What was at the input's path before, if the input may be a rewriting of it; otherwise NULL. */
known_input *input_rewritten_by(const input_table *table, const known_input *input);

/* Records that `later` re-exports `earlier`. */
void input_table_relate(input_table *table, known_input *later, known_input *earlier);
/* Whether rows of `later` replace those of `earlier` that have the same user, time and event. */
bool input_replaces(const input_table *table, const known_input *later, const known_input *earlier);

void input_withdraw(known_input *input, int64_t from_us);

static inline bool input_gives(const known_input *input, int64_t time_us)
{
    return !input->is_withdrawn || time_us < input->withdrawn_from_us;
}

/* Of the rows that it still gives. */
static inline time_span input_span(const known_input *input)
{
    if (!input->is_withdrawn)
        return input->span;
    return input->withdrawn_from_us == INT64_MIN
               ? NO_SPAN
               : span_common(input->span, (time_span){INT64_MIN, input->withdrawn_from_us - 1});
}
