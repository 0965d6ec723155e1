/* Every occurrence of a value goes into a sorter, so equal ones come out together, the least first. */
#include <math.h>

#include "sync/query/summary.h"

#include "mapping/base/json_writer.h"
#include "sync/base/sorter.h"
#include "sync/query/members.h"

typedef struct {
    const column *subject;
    size_t top;
    sorter *occurrences;
    buffer key, text; /* of one value: how it sorts, and its JSON */
    json_int_t run;   /* how often that value has come */
    summary found;
} counter;

static void counter_free(counter *c)
{
    sorter_free(c->occurrences);
    buffer_free(&c->key);
    buffer_free(&c->text);
    json_decref(c->found.top);
}

static ts_status add_value(counter *c, value v, ts_error *err)
{
    summary *found = &c->found;
    if (!c->top) {
        /* As the engine gives them. */
        v = v.kind == VALUE_INTEGER && fabs(value_real(v)) >= 0x1p53 ? value_double(value_real(v)) : v;
        found->least =
            found->least.kind == VALUE_MISSING || value_compare(v, found->least) < 0 ? v : found->least;
        found->greatest = value_compare(v, found->greatest) > 0 ? v : found->greatest;
        return TS_OK;
    }
    c->key.size = c->text.size = 0;
    value_write_sortable(&c->key, v, c->subject->subject->type);
    json_write_value(&c->text, v);
    c->found.other++;
    return sorter_add(c->occurrences, buffer_str(&c->key), buffer_str(&c->text), err);
}

static ts_status add_subject(counter *c, const value *values, ts_error *err)
{
    const value v = column_value(c->subject, values);
    c->found.present += v.kind != VALUE_MISSING;
    if (v.kind != VALUE_LIST && v.kind != VALUE_MAP)
        return v.kind == VALUE_MISSING ? TS_OK : add_value(c, v, err);
    for (size_t i = 0; i < v.size; i++)
        TRY(add_value(c, v.members[v.kind == VALUE_MAP ? 2 * i : i], err));
    return TS_OK;
}

static ts_status add_member(void *counters, str user G_GNUC_UNUSED, const value *values, ts_error *err)
{
    for (counter *c = counters; c->subject; c++)
        TRY(add_subject(c, values, err));
    return TS_OK;
}

static json_int_t count_at(const json_t *top, size_t place)
{
    return json_integer_at(json_array_get(top, place), "count");
}

static void end_run(counter *c)
{
    json_t *top = c->found.top;
    size_t place = json_array_size(top);
    while (place && count_at(top, place - 1) < c->run)
        place--;
    if (c->run && place < c->top) {
        json_t *v = json_loadb(c->text.data, c->text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        json_array_insert_new(top, place, json_pack("{so sI}", "value", v, "count", c->run));
        json_array_remove(top, c->top);
    }
    c->run = 0;
}

static ts_status count_occurrence(void *context, str key G_GNUC_UNUSED, str text, ts_error *err G_GNUC_UNUSED)
{
    counter *c = context;
    if (!str_equal(text, buffer_str(&c->text))) {
        end_run(c);
        c->text.size = 0;
        buffer_add_str(&c->text, text);
    }
    c->run++;
    return TS_OK;
}

static ts_status finish(counter *c, ts_error *err)
{
    c->text.size = 0;
    TRY(sorter_drain(c->occurrences, UINT64_MAX, count_occurrence, c, err));
    end_run(c);
    for (size_t i = 0; i < json_array_size(c->found.top); i++)
        c->found.other -= count_at(c->found.top, i);
    return TS_OK;
}

ts_status summary_tally(const selection *s, column_list subjects, const size_t *tops, audience_size *size,
                        summary *out, ts_error *err)
{
    g_autofree counter *counters = g_new0(counter, subjects.count + 1);
    for (size_t i = 0; i < subjects.count; i++)
        counters[i] =
            (counter){&subjects.items[i], tops[i], sorter_new(SORTER_MEMORY_BYTES / MIN(subjects.count, 16)),
                      .found = {.top = tops[i] ? json_array() : NULL, .is_exact = true}};
    ts_status status = members_list(s, (member_sink){add_member, counters, {subjects}}, size, err);
    for (size_t i = 0; status == TS_OK && i < subjects.count; i++)
        status = finish(&counters[i], err);
    for (size_t i = 0; i < subjects.count; i++) {
        if (status == TS_OK) {
            out[i] = counters[i].found;
            counters[i].found.top = NULL;
        }
        counter_free(&counters[i]);
    }
    return status;
}
