/* One key of a `by` tag lies two aggregations down: nested, then a filter on the key. Members who lack the
 * key are not there at all, but may have a value all the same: the fallback, zero. */
#include "sync/query/summary.h"

#include <math.h>

/* Each shard offers this many leading values, which makes the counts exact unless there are more. */
enum { SHARD_VALUES = 10000 };

bool summary_is_numeric(const selection *s, const expr *subject)
{
    const tag *t = query_tag(selection_definitions(s), subject);
    return t->type != VALUE_STRING && (t->shape != SHAPE_KEYED || subject->op == EXPR_KEYED);
}

static bool has_fallback(const expr *subject)
{
    return subject->op == EXPR_KEYED && subject->fallback.kind != VALUE_MISSING;
}

static json_t *values_aggregation(const tag *t, const expr *subject, size_t top)
{
    const char *member = t->shape != SHAPE_KEYED ? "" : subject->op == EXPR_KEYED ? ".value" : ".key";
    g_autofree char *field = g_strconcat(t->name, member, NULL);
    json_t *inner = top ? json_pack("{s{ss si si}}", "terms", "field", field, "size", (int)top + 1,
                                    "shard_size", SHARD_VALUES)
                        : json_pack("{s{ss}}", "stats", "field", field);
    if (subject->op == EXPR_KEYED)
        inner = json_pack("{s{s{s+o}} s{so}}", "filter", "term", t->name, ".key",
                          value_to_json(subject->literal), "aggs", "inner", inner);
    if (t->shape == SHAPE_KEYED)
        inner = json_pack("{s{ss} s{so}}", "nested", "path", t->name, "aggs", "inner", inner);
    return inner;
}

ts_status summary_ask(const selection *s, const expr *subject, size_t top, const char *name,
                      json_t *aggregations, ts_error *err)
{
    g_autofree char *zero = g_strconcat(name, "_zero", NULL), *present = g_strconcat(name, "_present", NULL);
    g_auto(arena) memory = {0};
    json_object_set_new(aggregations, name,
                        values_aggregation(query_tag(s->view->config->definitions, subject), subject, top));
    if (has_fallback(subject))
        TRY(selection_add_filter(s, aggregations, zero,
                                 condition_of(&memory, EXPR_EQUAL, subject, &subject->fallback, 1), NULL,
                                 err));
    return selection_add_filter(s, aggregations, present,
                                condition_of(&memory, EXPR_PRESENT, subject, NULL, 0), NULL, err);
}

/* The engine gives the range of any field in doubles. */
static value number_from(const json_t *number, value_kind type)
{
    const double x = json_number_value(number);
    if (!json_is_number(number))
        return value_missing();
    return type == VALUE_INTEGER && fabs(x) < 0x1p53 ? value_integer((int64_t)x) : value_double(x);
}

static void read_range(summary *out, const json_t *stats, value_kind type, value fallback)
{
    out->least = number_from(json_object_get(stats, "min"), type);
    out->greatest = number_from(json_object_get(stats, "max"), type);
    if (fallback.kind == VALUE_MISSING)
        return;
    if (out->least.kind == VALUE_MISSING || value_compare(fallback, out->least) < 0)
        out->least = fallback;
    if (value_compare(fallback, out->greatest) > 0)
        out->greatest = fallback;
}

/* `zeroes` members have the fallback, of whom `keyless` are not in the engine's buckets. */
static void read_top(summary *out, const json_t *terms, size_t top, value fallback, json_int_t zeroes,
                     json_int_t keyless)
{
    const json_t *buckets = json_object_get(terms, "buckets");
    size_t place_of_zero = 0;
    out->top = json_array();
    out->is_exact = json_integer_at(terms, "doc_count_error_upper_bound") == 0;
    out->other = json_integer_at(terms, "sum_other_doc_count") + keyless;
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        const json_t *key = json_object_get(json_array_get(buckets, i), "key");
        const json_int_t count = json_integer_at(json_array_get(buckets, i), "doc_count");
        out->other += count;
        if (zeroes && json_number_value(key) == 0)
            continue;
        json_array_append_new(out->top, json_pack("{sO sI}", "value", key, "count", count));
        place_of_zero += count > zeroes || (count == zeroes && json_number_value(key) < 0);
    }
    if (zeroes)
        json_array_insert_new(out->top, place_of_zero,
                              json_pack("{so sI}", "value", value_to_json(fallback), "count", zeroes));
    while (json_array_size(out->top) > top)
        json_array_remove(out->top, top);
    for (size_t i = 0; i < json_array_size(out->top); i++)
        out->other -= json_integer_at(json_array_get(out->top, i), "count");
}

summary summary_read(const selection *s, const expr *subject, size_t top, const char *name,
                     const json_t *results)
{
    const tag *t = query_tag(s->view->config->definitions, subject);
    g_autofree char *zero = g_strconcat(name, "_zero", NULL), *present = g_strconcat(name, "_present", NULL);
    summary out = {.present = result_count(results, present), .is_exact = true};
    const json_t *answer = json_object_get(results, name);
    if (t->shape == SHAPE_KEYED)
        answer = json_object_get(answer, "inner");
    const json_int_t keyless = has_fallback(subject) ? out.present - json_integer_at(answer, "doc_count") : 0;
    if (subject->op == EXPR_KEYED)
        answer = json_object_get(answer, "inner");
    const json_int_t zeroes = result_count(results, zero);
    if (top)
        read_top(&out, answer, top, subject->fallback, zeroes, keyless);
    else
        read_range(&out, answer, t->type, zeroes ? subject->fallback : value_missing());
    return out;
}
