/* "Same event": folds the rows that have arrived in a track into its stored ones. */
#pragma once

#include "mapping/timeline/record.h"

/* Appends the row unmerged. Up to `expected` rows, this one included, are yet to come. */
void rows_add(record *r, track *t, arrival *a, size_t expected);
void rows_withdraw_tail(record *r, track *t, uint64_t input_id);
/* Returns how many of the arrivals changed the events. */
size_t rows_merge(record *r, track *t);
