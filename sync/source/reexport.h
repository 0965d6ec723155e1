/* Catches input that comes back with other columns. Without `id`, such rows would count twice.
 *
 * The first and the last row of each known input are kept. A re-export has one of them again, alike in
 * all that the source keeps, but under other columns; a rotated log whose new rows have a new column has
 * neither. */
#pragma once

#include "mapping/input/row_map.h"
#include "sync/source/ledger.h"

typedef struct reexport_check reexport_check;

/* The ledger's entries must outlive it. */
reexport_check *reexport_check_new(const ledger *l);
void reexport_check_free(reexport_check *w); /* accepts NULL */
void reexport_check_add(reexport_check *w, const ledger_entry *e);

edge_row edge_row_of(const row_mapper *m);
/* Starts on one input. `self` is its entry, or NULL. Returns whether its rows need checking at all. */
bool reexport_check_begin(reexport_check *w, const row_plan *plan, const ledger_entry *self);
/* Any thread may call it, for each row that is kept. */
void reexport_check_row(reexport_check *w, const row_mapper *m);
/* Fails with TS_ERR_DATA if the input, whose rows lie from `first_us` to `last_us`, is a known one with other
 * columns. */
ts_status reexport_check_judge(const reexport_check *w, const source_config *source, int64_t first_us,
                               int64_t last_us, ts_error *err);
