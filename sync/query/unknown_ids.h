/* The ids in a list to exclude that are no user's. Most are harmless, but one that spells a user's id in
 * another way excludes nobody, and that user would be mailed. A list that seems to do so is refused. */
#pragma once

#include "sync/query/ids.h"
#include "sync/store/store.h"

/* `*out` is what unknown_ids_check needs, or NULL if every id is known. TS_ERR_DATA if the list has ids, and
 * not one of them is known. */
ts_status unknown_ids_find(store *s, const id_set *excluded, id_set **out, ts_error *err);
/* TS_ERR_DATA if one of them looks like this member, whom the list does not exclude. */
ts_status unknown_ids_check(const id_set *unknown, str member, ts_error *err);
