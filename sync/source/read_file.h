/* Reads what is new in one file, and brings its entry up to date. */
#pragma once

#include "sync/source/intake.h"
#include "sync/source/recognise.h"

/* `f` is open on the file, anywhere in it. `known` is no copy, and `index` has the other files. The entry
 * changes only on success; `*out` is then the file's entry, or NULL if the file changed under our hands and
 * is left for the next run. */
ts_status read_file(intake *in, const listed_file *file, feed *f, recognition known, GHashTable *index,
                    ledger_entry **out, ts_error *err);
/* Whether a last line with no line end may be about to be finished. */
bool file_is_fresh(file_stamp stamp);
