/* An index follows one store. Otherwise an emptied or different Redis would overwrite good profiles. */
#pragma once

#include "sync/elastic/index.h"
#include "sync/store/meta.h"

/* Refuses an index that another store wrote. Find the index before loading `m`: its store exists first. */
ts_status ownership_check(const workspace *w, const meta *m, const index_info *index, ts_error *err);
/* Refuses when there is no index. */
ts_status ownership_require_index(const workspace *w, const index_info *index, ts_error *err);
/* Whether this very index, and not a deleted or replaced one, is known to follow the store. */
bool ownership_is_current(const meta *m, const index_info *index);
/* The same, or a rebuild has filled it and only its last moments may be missing. */
bool ownership_is_filled(const meta *m, const index_info *index);
/* What NOTE_INDEX calls it. */
const char *ownership_index_id(const index_info *index);
/* What NOTE_DELIVERED calls the stored definitions. */
int64_t ownership_definitions_id(const meta *m);
bool ownership_has_definitions(const meta *m);
/* Whether a rebuild has begun whose index has yet to be reconciled with the store. */
bool ownership_is_moving(const meta *m);
