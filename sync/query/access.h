#pragma once

#include "sync/query/view.h"

/* Everything that is stored about a canonical id, for an access request: "user_id", "document" (null for one
 * who has none), what stored_describe gives, and "rejected_rows". The caller owns `*out`. */
ts_status access_describe(store_view *v, str user, json_t **out, ts_error *err);
