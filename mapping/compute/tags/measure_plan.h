/* Evaluates a measure on a frame. A tag summarises one user's events; a trend report goes on adding other
 * users to the same summaries, so the two cannot disagree. */
#pragma once

#include "mapping/compute/tags/filter.h"
#include "mapping/compute/tags/grouping.h"
#include "mapping/compute/tags/total.h"

typedef struct {
    const measure *measure;
    frame *frame;
    column *argument, *weight, *by;
    filter *filter; /* events that meet `where` and have each of those three */
} measure_plan;

/* What a function has seen so far. A zeroed one has seen nothing. */
typedef struct {
    int64_t count;
    total sum;
    value best; /* borrows its text from the frame */
    int64_t best_us;
} summary;

/* Over several users, `gather` adds each to one summary; but for OPERATION_DISTINCT the caller counts the
 * values, and for OPERATION_RANK it weighs them and calls measure_rank. */
typedef struct {
    void (*gather)(const measure_plan *plan, event_subset events, summary *seen); /* never with no events */
    value (*finish)(const measure_plan *plan, const summary *seen);
} measure_code;

extern const measure_code MEASURE_CODE[]; /* by measure_operation */

void measure_prepare(measure_plan *plan, frame *f, const measure *m);
/* The value for the frame's user, a map if the measure has `by`. Lowers *due_us to when `over` changes it. */
value measure_evaluate(const measure_plan *plan, int64_t *due_us);

/* Adds what another summary of the same measure has seen. */
void summary_merge(const measure_plan *plan, summary *seen, const summary *other);

typedef struct {
    value key, weight;
} candidate;

/* The total weight of each value of `top`'s first argument, in the frame's `work`. */
const total *measure_weigh(const measure_plan *plan, grouping values, event_subset events);
/* The type of the totals that `top` compares, and one of them as a candidate's weight. */
value_kind measure_weight_kind(const measure_plan *plan);
value measure_weight(const measure_plan *plan, const total *sum);
/* The result of top or topN, from at least one candidate. Reorders them; a list goes into `memory`. */
value measure_rank(const measure *m, candidate *candidates, size_t count, arena *memory);
/* For qsort: the greatest weight first, then the least key. */
int candidate_order(const void *a, const void *b);
