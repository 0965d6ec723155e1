/* Every occurrence of a value goes into a sorter, so equal ones come out together, the least first. */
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
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(counter, counter_free)

static ts_status add_value(counter *c, value v, ts_error *err)
{
    c->key.size = c->text.size = 0;
    value_write_sortable(&c->key, v, c->subject->subject->type);
    json_write_value(&c->text, v);
    c->found.other++;
    return sorter_add(c->occurrences, buffer_str(&c->key), buffer_str(&c->text), err);
}

static ts_status add_member(void *context, str user G_GNUC_UNUSED, const value *values, ts_error *err)
{
    counter *c = context;
    const value v = column_value(c->subject, values);
    c->found.present += v.kind != VALUE_MISSING;
    if (v.kind != VALUE_LIST && v.kind != VALUE_MAP)
        return v.kind == VALUE_MISSING ? TS_OK : add_value(c, v, err);
    for (size_t i = 0; i < v.size; i++)
        TRY(add_value(c, v.members[v.kind == VALUE_MAP ? 2 * i : i], err));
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

ts_status frequent_count(selection *s, column *subject, size_t top, audience_size *size, summary *out,
                         ts_error *err)
{
    g_auto(counter)
        c = {subject, top, sorter_new(SORTER_MEMORY_BYTES), .found = {.top = json_array(), .is_exact = true}};
    TRY(members_list(s, (member_sink){add_member, &c, {{subject, 1}}}, size, err));
    TRY(sorter_drain(c.occurrences, UINT64_MAX, count_occurrence, &c, err));
    end_run(&c);
    for (size_t i = 0; i < json_array_size(c.found.top); i++)
        c.found.other -= count_at(c.found.top, i);
    *out = c.found;
    c.found.top = NULL;
    return TS_OK;
}
