/* The lists behind `export --changes`. Each has a copy in the engine, so that it outlasts a restore of Redis.
 */
#pragma once

#include "sync/workspace/workspace.h"

/* Before member_list_compare: takes the engine's copy where that is the later. */
ts_status changes_recall(const workspace *w, const char *name, member_list *list, ts_error *err);
/* member_list_commit, and then the copy if it `copies`. A copy that fails is only noted. */
ts_status changes_commit(const workspace *w, const char *name, member_list *list, bool copies, ts_error *err);

/* An erased user stays on a list until an export has reported them as `left`. This drops those who have
 * waited 30 days from the lists that nobody has exported for as long. */
ts_status changes_drop_erased(const workspace *w, int64_t now_us, ts_error *err);
