/* An audience broken down by one tag. Top values and histograms are the engine's counts where it can give
 * them. Its percentiles are only estimates, so quantiles come from sorting every member's value here. */
#include <math.h>

#include "mapping/output/bins.h"
#include "sync/base/sorter.h"
#include "sync/query/members.h"
#include "sync/query/summary.h"
#include "sync/query/text_notes.h"

enum { DEFAULT_BUCKETS = 20, DEFAULT_QUANTILES = 5 };

typedef struct {
    selection selection;
    column column;
    size_t buckets;
    bool asks_engine;
    audience_size size; /* these three are from the latest search */
    summary found;
    json_t *answers;
    json_t *result;
} breakdown;

/* Takes `buckets`. */
static void set_result(breakdown *b, const char *kind, json_int_t present, json_t *buckets)
{
    b->result = json_pack("{ss ss sI sI sI so}", "tag", b->column.name, "kind", kind, "count",
                          (json_int_t)b->size.members, "suppressed", (json_int_t)b->size.suppressed,
                          "missing", (json_int_t)b->size.members - present, "buckets", buckets);
}

static ts_status tally(breakdown *b, size_t top, ts_error *err)
{
    TRY(summary_tally(&b->selection, (column_list){&b->column, 1}, &top, &b->size, &b->found, err));
    b->selection.has_been_walked = true;
    return TS_OK;
}

/* Adds the summary to `aggregations`, and searches. */
static ts_status summarise(breakdown *b, size_t top, json_t *aggregations, ts_error *err)
{
    if (!b->asks_engine)
        return tally(b, top, err);
    g_clear_pointer(&b->answers, json_decref);
    TRY(summary_ask(&b->selection, b->column.subject, top, "tag", aggregations, err));
    TRY(selection_summarise(&b->selection, aggregations, &b->size, &b->answers, err));
    b->found = summary_read(&b->selection, b->column.subject, top, "tag", b->answers);
    return TS_OK;
}

static ts_status by_values(breakdown *b, ts_error *err)
{
    json_auto_t *aggregations = json_object();
    TRY(summarise(b, b->buckets, aggregations, err));
    if (!b->found.is_exact) {
        json_decref(b->found.top);
        TRY(tally(b, b->buckets, err));
    }
    set_result(b, "values", b->found.present, b->found.top);
    json_object_set_new(b->result, "other", json_integer(b->found.other));
    return TS_OK;
}

static value just_below(value v)
{
    return v.kind == VALUE_INTEGER ? value_integer(v.integer - 1)
                                   : value_double(nextafter(v.real, -HUGE_VAL));
}

/* The outer bins are open-ended, so that a value synced since the range was read is still counted. */
static const expr *bin_condition(arena *memory, const expr *subject, const value *edges, size_t bin,
                                 size_t count)
{
    if (count == 1)
        return condition_of(memory, EXPR_PRESENT, subject, NULL, 0);
    if (bin == 0)
        return condition_of(memory, EXPR_LESS, subject, &edges[1], 1);
    if (bin == count - 1)
        return condition_of(memory, EXPR_GREATER_EQUAL, subject, &edges[bin], 1);
    return condition_of(memory, EXPR_BETWEEN, subject, (value[]){edges[bin], just_below(edges[bin + 1])}, 2);
}

typedef struct {
    const column *column;
    value edges[BREAKDOWN_MAX_BUCKETS + 1];
    size_t count;
    json_int_t users[BREAKDOWN_MAX_BUCKETS], present;
} bins;

static ts_status fill_from_engine(breakdown *b, bins *h, ts_error *err)
{
    char names[BREAKDOWN_MAX_BUCKETS][24];
    json_auto_t *aggregations = json_object();
    for (size_t i = 0; i < h->count; i++) {
        g_snprintf(names[i], sizeof names[i], "%zu", i);
        TRY(selection_add_filter(
            &b->selection, aggregations, names[i],
            bin_condition(&b->selection.owner.memory, b->column.subject, h->edges, i, h->count), NULL, err));
    }
    TRY(summarise(b, 0, aggregations, err));
    for (size_t i = 0; i < h->count; i++)
        h->users[i] = result_count(b->answers, names[i]);
    h->present = b->found.present;
    return TS_OK;
}

static ts_status put_in_bins(void *context, str user G_GNUC_UNUSED, const value *values,
                             ts_error *err G_GNUC_UNUSED)
{
    bins *h = context;
    const value v = column_value(h->column, values);
    const value *members = v.kind == VALUE_LIST ? v.members : &v;
    bool is_in[BREAKDOWN_MAX_BUCKETS] = {false};
    h->present += v.kind != VALUE_MISSING;
    for (size_t i = v.kind == VALUE_LIST ? v.size : v.kind != VALUE_MISSING; h->count && i--;) {
        size_t bin = 0;
        while (bin + 1 < h->count && value_compare(members[i], h->edges[bin + 1]) >= 0)
            bin++;
        h->users[bin] += !is_in[bin];
        is_in[bin] = true;
    }
    return TS_OK;
}

static ts_status by_bins(breakdown *b, ts_error *err)
{
    const value_kind type = query_tag(selection_definitions(&b->selection), b->column.subject)->type;
    bins h = {.column = &b->column};
    if (b->found.least.kind != VALUE_MISSING)
        h.count =
            bins_choose(value_real(b->found.least), value_real(b->found.greatest), type, b->buckets, h.edges);
    TRY(b->asks_engine
            ? fill_from_engine(b, &h, err)
            : members_list(&b->selection, (member_sink){put_in_bins, &h, {{&b->column, 1}}}, &b->size, err));
    json_t *buckets = json_array();
    for (size_t i = 0; i < h.count; i++)
        json_array_append_new(buckets, json_pack("{so so sI}", "from", value_to_json(h.edges[i]), "below",
                                                 value_to_json(h.edges[i + 1]), "count", h.users[i]));
    set_result(b, "histogram", h.present, buckets);
    return TS_OK;
}

static ts_status by_numbers(breakdown *b, breakdown_kind kind, ts_error *err)
{
    json_auto_t *aggregations = json_object();
    TRY(summarise(b, 0, aggregations, err));
    const bool is_narrow = b->found.least.kind == VALUE_INTEGER && b->found.greatest.kind == VALUE_INTEGER &&
                           b->found.greatest.integer - b->found.least.integer < (int64_t)b->buckets;
    return kind == BREAKDOWN_AUTOMATIC && is_narrow ? by_values(b, err) : by_bins(b, err);
}

typedef struct {
    column_list order;
    sorter *values;
    buffer key;
    uint64_t count, seen, parts;
    json_t *cuts, *buckets;
    /* The bucket being filled. It closes at the first greater value after it has reached a cut. */
    value from, to;
    uint64_t size;
    bool has_reached_cut;
} quantiles;

static ts_status collect_value(void *context, str user G_GNUC_UNUSED, const value *values, ts_error *err)
{
    quantiles *q = context;
    const value v = column_value(q->order.items, values);
    if (v.kind == VALUE_MISSING)
        return TS_OK;
    q->count++;
    q->key.size = 0;
    order_write_key(&q->key, &q->order, values);
    return sorter_add(q->values, buffer_str(&q->key), (str){(const char *)&v, sizeof v}, err);
}

static void close_bucket(quantiles *q)
{
    if (q->size)
        json_array_append_new(q->buckets, json_pack("{so so sI}", "from", value_to_json(q->from), "to",
                                                    value_to_json(q->to), "count", (json_int_t)q->size));
    q->size = 0;
    q->has_reached_cut = false;
}

static ts_status rank_value(void *context, str key G_GNUC_UNUSED, str payload, ts_error *err G_GNUC_UNUSED)
{
    quantiles *q = context;
    value v;
    memcpy(&v, payload.data, sizeof v);
    if (q->has_reached_cut && value_compare(v, q->to) > 0)
        close_bucket(q);
    if (q->size++ == 0)
        q->from = v;
    q->to = v;
    q->seen++;
    for (size_t k = json_array_size(q->cuts) + 1; k < q->parts && q->seen * q->parts >= k * q->count; k++) {
        json_array_append_new(q->cuts, value_to_json(v));
        q->has_reached_cut = true;
    }
    return TS_OK;
}

static ts_status by_quantiles(breakdown *b, ts_error *err)
{
    g_autoptr(sorter) values = sorter_new(SORTER_MEMORY_BYTES);
    json_auto_t *cuts = json_array();
    json_auto_t *buckets = json_array();
    quantiles q = {{&b->column, 1}, values, .parts = b->buckets, .cuts = cuts, .buckets = buckets};
    const ts_status status =
        members_list(&b->selection, (member_sink){collect_value, &q, {q.order}}, &b->size, err);
    buffer_free(&q.key);
    TRY(status);
    TRY(sorter_drain(values, UINT64_MAX, rank_value, &q, err));
    close_bucket(&q);
    set_result(b, "quantiles", (json_int_t)q.count, json_incref(buckets));
    json_object_set(b->result, "cuts", cuts);
    return TS_OK;
}

static ts_status break_down(breakdown *b, store_view *v, const breakdown_request *by, ts_error *err)
{
    const bool wants_quantiles = by->kind == BREAKDOWN_QUANTILES;
    b->buckets = by->buckets ? by->buckets : wants_quantiles ? DEFAULT_QUANTILES : DEFAULT_BUCKETS;
    if (b->buckets > BREAKDOWN_MAX_BUCKETS)
        return error_set(err, TS_ERR_CONFIG, "a breakdown has at most %d buckets", BREAKDOWN_MAX_BUCKETS);
    TRY(column_parse(v, by->tag, wants_quantiles, &b->selection.owner, &b->column, err));
    const bool is_numeric = summary_is_numeric(&b->selection, b->column.subject);
    if (!is_numeric && (wants_quantiles || by->kind == BREAKDOWN_HISTOGRAM))
        return error_set(err, TS_ERR_CONFIG, "%s is not a number, so it has no histogram or quantiles",
                         by->tag);
    if (wants_quantiles)
        return by_quantiles(b, err);
    b->asks_engine = selection_suits_engine(&b->selection) &&
                     b->column.subject->index <= v->config->definitions->tag_count;
    if (b->asks_engine) {
        TRY(index_check_for_counts(v, err));
        text_notes_from_engine(&b->selection);
    }
    return is_numeric && by->kind != BREAKDOWN_VALUES ? by_numbers(b, by->kind, err) : by_values(b, err);
}

ts_status audience_breakdown(store_view *v, const audience_selection *who, const breakdown_request *by,
                             json_t **out, ts_error *err)
{
    breakdown b = {0};
    ts_status status = selection_compile(v, who, &b.selection, err);
    if (status == TS_OK)
        status = break_down(&b, v, by, err);
    selection_free(&b.selection);
    json_decref(b.answers);
    *out = b.result;
    return status;
}
