/* Catches input that comes back with other columns. Without `id`, such rows would count twice.
 *
 * The first and the last row of each known input stand witness. A re-export has one of them again, alike in
 * all that the source keeps, but under other columns; a rotated log whose new rows have a new column has
 * neither. */
#pragma once

#include "mapping/input/row_map.h"
#include "sync/source/ledger.h"

typedef struct witnesses witnesses;

/* The ledger's entries must outlive it. */
witnesses *witnesses_new(const ledger *l);
void witnesses_free(witnesses *w); /* accepts NULL */
void witnesses_add(witnesses *w, const ledger_entry *e);

witness witness_of(const row_mapper *m);
/* Starts on one input. `self` is its entry, or NULL. Returns whether its rows need checking at all. */
bool witnesses_begin(witnesses *w, const row_plan *plan, const ledger_entry *self);
/* Any thread may call it, for each row that is kept. */
void witnesses_check(witnesses *w, const row_mapper *m);
/* Fails with TS_ERR_DATA if the input, whose rows lie from `first_us` to `last_us`, is a known one with other
 * columns. */
ts_status witnesses_judge(const witnesses *w, const source_config *source, int64_t first_us, int64_t last_us,
                          ts_error *err);
