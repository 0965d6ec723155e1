/* A list waits while the store may lack an unsubscription that it cannot pin on a user. Each refusal is
 * TS_ERR_REFUSED, with the way out. */
#pragma once

#include "mapping/compute/spelling.h"
#include "sync/query/view.h"

ts_status list_check(const store_view *v, const suppress_rule *rule, ts_error *err);
/* Any list waits while the store lacks input that the next sync is to read again. */
ts_status list_check_restore(const store_view *v, ts_error *err);

/* Has the names meet every user of the store. */
ts_status spelling_survey(const store_view *v, spelling *names, ts_error *err);
