/* The one path for lists. The engine may propose candidates, but the store decides on each: the condition,
 * `suppress` and the columns are all computed from the user's timeline. */
#pragma once

#include "sync/query/columns.h"
#include "sync/query/index_check.h"
#include "sync/query/selection.h"

/* Gets each member once, in no order, from one thread at a time. `values` are as in a profile, but only the
 * wanted tags are there. */
typedef ts_status (*member_visitor)(void *context, str user, const value *values, ts_error *err);

typedef struct {
    member_visitor visit; /* NULL to count only */
    void *context;
    column_list wanted[2]; /* such as the columns and the order */

} member_sink;

/* Every member of the selection. */
ts_status members_list(const selection *s, member_sink sink, audience_size *size, ts_error *err);
/* The same in two steps, for a caller that wants to know how the index stands. */
ts_status members_check_index(const selection *s, index_standing *out, ts_error *err);
ts_status members_list_with(const selection *s, index_standing index, member_sink sink, audience_size *size,
                            ts_error *err);
/* Only those among these candidates; NULL for everyone. Makes no check. */
ts_status members_among(const selection *s, const id_set *candidates, member_sink sink, ts_error *err);
