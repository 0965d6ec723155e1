/* The two looks that ingest takes at the store before it decides how one source's new input counts. */
#pragma once

#include "mapping/timeline/overlap.h"
#include "sync/ingest/pass.h"

typedef struct {
    loaded_store *stored; /* its catalog has adopted the definitions */
    batch *batch;
    const source_config *source;
    input_table *inputs;
    bool has_stored_rows;
} survey_scope;

/* What to find out about one input's stored rows, and the answer. */
typedef struct {
    bool is_wanted;
    bool reviews;    /* their users join the batch, so that the merge sees them */
    int64_t from_us; /* earlier rows are passed over */

    const known_input *counts_as; /* if set, the answer goes to that input's, where a row counts once */

    uint64_t rows;
    time_span span;
} input_census;

/* One for each input, by rank, with none wanted. g_free it. */
static inline input_census *census_new(const input_table *inputs)
{
    return g_new0(input_census, inputs->in_order.count);
}

typedef struct {
    uint64_t events;      /* that the source has */
    uint64_t lost_events; /* of those, the ones that no input gives any more */
} source_census;

/* Reads every record. `inputs` comes from census_new. */
ts_status survey_store(const survey_scope *scope, input_census *inputs, source_census *total, ts_error *err);

/* Fills in the findings of the subjects, from the users of the batch. It stops at a sample if that shows them
 * all to be separate. */
ts_status survey_batch(const survey_scope *scope, bool is_of_arrivals, overlap_subject *subjects,
                       size_t count, ts_error *err);
