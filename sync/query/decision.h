/* Decides from their timelines which users are members. */
#pragma once

#include "sync/query/members.h"

typedef struct {
    member_sink sink;
    const id_set *candidates;  /* NULL for everyone */
    const id_set *unknown_ids; /* of the list to exclude; may be NULL */
} decision_request;

ts_status decide_members(const selection *s, const decision_request *request, audience_size *size,
                         doubt_tally *doubts, ts_error *err);
