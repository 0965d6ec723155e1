#include "sync/query/members.h"

#include <math.h>

#include "mapping/base/json_writer.h"
#include "sync/base/sorter.h"

typedef struct {
    column_list order;
    sorter *values;
    buffer key;
    uint64_t count;
    value last;
} ranking;

static ts_status collect(void *context, str user G_GNUC_UNUSED, const value *values, ts_error *err)
{
    ranking *r = context;
    const value v = column_value(r->order.items, values);
    if (v.kind == VALUE_MISSING)
        return TS_OK;
    r->count++;
    r->key.size = 0;
    order_write_key(&r->key, &r->order, values);
    return sorter_add(r->values, buffer_str(&r->key), (str){(const char *)&v, sizeof v}, err);
}

static ts_status keep_last(void *context, str key G_GNUC_UNUSED, str payload, ts_error *err G_GNUC_UNUSED)
{
    memcpy(&((ranking *)context)->last, payload.data, sizeof(value));
    return TS_OK;
}

ts_status store_view_find_percentile(void *view, compiled *owner, const expr *subject, double percent,
                                     value *out, ts_error *err)
{
    const selection everyone = {.view = view, .owner.asked = owner->asked};
    g_autoptr(sorter) values = sorter_new(SORTER_MEMORY_BYTES);
    ranking r = {{&(column){.subject = subject}, 1}, .values = values};
    const ts_status status = members_among(&everyone, NULL, (member_sink){collect, &r, {r.order}}, err);
    buffer_free(&r.key);
    TRY(status);
    const double rank = ceil(round_to_15_digits(percent * (double)r.count / 100));
    TRY(sorter_drain(values, (uint64_t)MAX(rank, 1), keep_last, &r, err));
    *out = r.last;
    return TS_OK;
}
