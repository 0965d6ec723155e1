/* In a list of ids, the name of an alias stands for its users. */
#pragma once

#include "sync/query/view.h"

typedef enum { FOLLOW_TO_LATEST, FOLLOW_TO_ALL /* who have ever linked it */ } alias_following;

/* `*out` is NULL if `ids`, which may be NULL, names no alias. One that has no such user stays. */
ts_status ids_follow_aliases(const store_view *v, const id_set *ids, alias_following how, id_set **out,
                             ts_error *err);
