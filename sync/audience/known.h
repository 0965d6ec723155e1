/* Whether ids that someone typed or listed are those of any user. */
#pragma once

#include "sync/workspace.h"

/* For each canonical id, whether the store has a record of the user, or of their erasure. */
ts_status users_are_known(workspace *w, const str *users, size_t count, bool *is_known, ts_error *err);
