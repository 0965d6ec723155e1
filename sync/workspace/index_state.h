/* How an index stands to the store, by the store's notes. An index follows one store: otherwise an emptied or
 * different Redis would overwrite good profiles. */
#pragma once

#include "sync/elastic/index.h"
#include "sync/workspace/notes.h"
#include "sync/workspace/workspace.h"

/* Refuses an index that another store wrote. Find the index before loading `root`: its store exists first. */
ts_status index_check_owner(const workspace *w, const store_root *root, const index_info *index,
                            ts_error *err);
/* Refuses when there is no index. */
ts_status index_require(const workspace *w, const index_info *index, ts_error *err);

/* What the notes call an index, and the stored definitions. */
const char *index_id(const index_info *index);
int64_t index_definitions_id(const store_root *root);

/* Whether this very index, and not a deleted or replaced one, is known to follow the store. */
bool index_follows(const store_root *root, const index_info *index);
bool index_has_definitions(const store_root *root);
/* Whether a rebuild has begun whose index has yet to be reconciled with the store. */
bool index_is_being_rebuilt(const store_root *root);
