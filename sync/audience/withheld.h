/* The index can be behind the store, and still offer a user who has unsubscribed or been forgotten since. */
#pragma once

#include "sync/audience/audience.h"

/* Of the users whose documents are pending or parked, those whom the store suppresses (unless `who` includes
 * them) or no longer has. `*out` is NULL if there is none. May replace the view's configuration. */
ts_status withheld_find(store_view *v, const audience_selection *who, id_set **out, ts_error *err);
