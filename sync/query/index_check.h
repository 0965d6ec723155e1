/* How far a reader can trust the index. Both checks refuse one that another store wrote, and tell the
 * observer if it is behind the store, if the last sync failed, or if the clock is old. */
#pragma once

#include "sync/query/view.h"

/* For figures, which only the index gives: fails if the engine is down, or there is no index. */
ts_status index_check_for_counts(store_view *v, ts_error *err);

typedef enum {
    INDEX_OUT_OF_REACH,
    INDEX_USELESS /* missing, behind or ahead */,
    INDEX_CURRENT
} index_standing;

/* For lists, which the store gives. It also has the view ask the journal. */
ts_status index_check_for_lists(store_view *v, index_standing *out, ts_error *err);
/* Whether an index that is current can narrow a search: makes it searchable, and checks that it is whole. */
bool index_is_searchable(const store_view *v);

/* The part of those checks that needs no server. */
void index_note_last_sync(const store_view *v);
