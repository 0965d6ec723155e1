/* The index can be behind the store, and still offer a user who has unsubscribed, been forgotten or left the
 * audience since. Whatever lists users asks the store about those for whom the two may differ. */
#pragma once

#include "sync/audience/audience.h"

/* Whom a walk of the index must pass over. A set is NULL if there is nobody in it. */
typedef struct {
    id_set *suppressed; /* in the store, they meet the condition but are suppressed */
    id_set *departed;   /* in the store, they do not meet the condition, or are not there at all */
} withheld;

/* These two may replace the view's configuration, and with it whatever was compiled for that. Free `*out`,
 * which starts zeroed, even after a failure. */

/* Reviews every user whose document the index may lack, and makes all the others' searchable. */
ts_status withheld_find(store_view *v, const audience_selection *who, withheld *out, ts_error *err);
/* Reviews these users. */
ts_status withheld_among(store_view *v, const audience_selection *who, const str *users, size_t count,
                         withheld *out, ts_error *err);
void withheld_free(withheld *w);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(withheld, withheld_free)

static inline bool withheld_has(const withheld *w, str user)
{
    return (w->suppressed && id_set_has(w->suppressed, user)) ||
           (w->departed && id_set_has(w->departed, user));
}
