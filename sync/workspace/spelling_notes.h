/* What runs have found out about the names that the definitions and `suppress` use, as notes in the store's
 * root. */
#pragma once

#include "mapping/compute/spelling.h"
#include "sync/store/store.h"

/* The names of the definitions and of the rule, which may be NULL, with what the root knows of them. */
spelling *spelling_of_root(const store_root *root, const definitions *d, const suppress_rule *rule);

/* Stores what the root lacks. Any thread may, on a store of its own, inside spelling_tell_news. */
ts_status spelling_notes_save(store *s, const store_root *root, const spelling *names, ts_error *err);
/* Drops the notes of near texts that a look at all the data, which gave `fresh`, has not found. */
ts_status spelling_notes_prune(store *s, store_root *root, const spelling *fresh, ts_error *err);
/* Records for good that none of the near texts is what its name means. */
ts_status spelling_notes_settle(store *s, store_root *root, const spelling *names, ts_error *err);

/* TS_ERR_REFUSED, with the way out, if `suppress` may be missing the data's own spelling of a name. */
ts_status spelling_check(const store_root *root, const spelling *names, ts_error *err);
/* A note for each name that has a near text, and if it `tells_all` for each other that no data has. */
void spelling_report(const store_root *root, const spelling *names, bool tells_all, const observer *o);
