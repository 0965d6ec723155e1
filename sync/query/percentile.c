#include <math.h>

#include "mapping/base/json_writer.h"
#include "mapping/base/rank.h"
#include "mapping/base/vector.h"
#include "sync/query/members.h"

typedef struct {
    column subject;
    VECTOR(uint64_t) keys; /* which sort as the values do */
} ranking;

#define SIGN (UINT64_C(1) << 63)

static ts_status collect(void *context, str user G_GNUC_UNUSED, const value *values,
                         ts_error *err G_GNUC_UNUSED)
{
    ranking *r = context;
    const value v = column_value(&r->subject, values);
    if (v.kind != VALUE_MISSING)
        *VECTOR_PUSH(&r->keys) = value_sortable_bits(v, r->subject.subject->type);
    return TS_OK;
}

ts_status store_view_find_percentile(void *view, compiled *owner, const expr *subject, double percent,
                                     value *out, ts_error *err)
{
    const selection everyone = {.view = view, .owner.asked = owner->asked};
    ranking r = {.subject.subject = subject};
    const ts_status status =
        members_among(&everyone, NULL, (member_sink){collect, &r, {{&r.subject, 1}}}, err);
    *out = value_missing();
    if (status == TS_OK && r.keys.count) {
        const double rank = ceil(round_to_15_digits(percent * (double)r.keys.count / 100));
        const uint64_t key = number_at_rank(r.keys.items, r.keys.count, (size_t)MAX(rank, 1) - 1);
        *out =
            (value){subject->type,
                    .integer = (int64_t)(subject->type == VALUE_DOUBLE && !(key & SIGN) ? ~key : key ^ SIGN)};
    }
    g_free(r.keys.items);
    return status;
}
