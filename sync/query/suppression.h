/* Who must not be mailed. Beside those for whom `suppress` holds in the index, the store may know of more:
 * users with an unreadable value for a tag that it reads, and users for whom it holds on input that is dated
 * after the clock of the last sync. */
#pragma once

#include "mapping/model/names/compile.h"
#include "sync/query/view.h"

/* `suppress`, which must be set, widened to those users. The result lives in `owner`. */
ts_status suppression_compile(store_view *v, compiled *owner, const expr **out, ts_error *err);
/* Before a list of users is made: refuses while a source has missed input that the result could depend on. */
ts_status suppression_require_input(store_view *v, const expr *suppress, ts_error *err);
