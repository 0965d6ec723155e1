/* Finds out which inputs are re-exports, with as little work as will tell.
 *
 * 1. An input whose times no other input covers needs no look at all. That is most of them.
 * 2. The others' rows that have arrived are compared with what their users have. That settles a new input
 * that comes after all that it matches, and shows which files were rewritten.
 * 3. An input that has grown, or that came late, is judged in its true place in order, as `preview` would:
 * with its stored rows, and along with the later inputs that it matches. Only this has to read the whole
 * store. */
#include "sync/ingest/decisions.h"

typedef VECTOR(time_span) span_list;

typedef struct {
    VECTOR(overlap_subject) all;
    arena memory;
} subject_list;

static void subject_list_clear(subject_list *list)
{
    for (size_t i = 0; i < list->all.count; i++)
        g_free(list->all.items[i].earlier.items);
    g_free(list->all.items);
    arena_free(&list->memory);
    *list = (subject_list){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(subject_list, subject_list_clear)

/* The first of the spans, which are in order and apart, that ends at or after the time. */
static size_t find_span(const span_list *covered, int64_t time_us)
{
    size_t low = 0, high = covered->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (covered->items[middle].last_us < time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void cover(span_list *covered, time_span span)
{
    if (span_is_empty(span))
        return;
    const size_t first = find_span(covered, span.first_us);
    size_t end = first;
    for (; end < covered->count && covered->items[end].first_us <= span.last_us; end++)
        span = span_join(span, covered->items[end]);
    VECTOR_RESERVE(covered, covered->count + 1);
    memmove(&covered->items[first + 1], &covered->items[end], (covered->count - end) * sizeof span);
    covered->items[first] = span;
    covered->count += 1 - (end - first);
}

/* Unless it shares no time. What `keep` has dropped can match nothing, and so is not shared. */
static void add_subject(const decisions *d, subject_list *list, known_input *input, time_span own,
                        const span_list *covered)
{
    own.first_us = MAX(own.first_us, note_number(&d->scope.stored->root, NOTE_TRIMMED, INT64_MIN) + 1);
    const size_t first = find_span(covered, own.first_us);
    size_t count = 0;
    while (!span_is_empty(own) && first + count < covered->count &&
           covered->items[first + count].first_us <= own.last_us)
        count++;
    if (!count)
        return;
    time_span *shared = ARENA_NEW(&list->memory, time_span, count);
    for (size_t i = 0; i < count; i++)
        shared[i] = span_common(own, covered->items[first + i]);
    *VECTOR_PUSH(&list->all) =
        (overlap_subject){input, shared, count, .matches = NO_SPAN, .again_from_us = INT64_MAX};
}

static bool is_to_be_judged(const decisions *d, const known_input *input)
{
    return (input->in_batch == BATCH_WHOLE || input->in_batch == BATCH_APPENDED) && !input->is_request &&
           !input->is_of_format_1 && input->separate_rows < OVERLAP_SAMPLE_ROWS &&
           (d->scope.source->overlap != OVERLAP_ADD || input->predecessor);
}

static ts_status survey_arrivals(decisions *d, subject_list *list, ts_error *err)
{
    known_input *const *inputs = d->scope.inputs->in_order.items;
    const size_t count = d->scope.inputs->in_order.count;
    span_list covered = {0};
    subject_list_clear(list);
    for (size_t i = 0; i < count; i++) {
        if (inputs[i]->in_batch != BATCH_APPENDED || !is_to_be_judged(d, inputs[i]))
            continue;
        for (size_t k = covered.count = 0; k < count; k++)
            if (k != i)
                cover(&covered, span_common(overlap_span_of(inputs[k]), inputs[i]->batch_span));
        add_subject(d, list, inputs[i], inputs[i]->batch_span, &covered);
    }
    for (size_t i = covered.count = 0; i < count; i++)
        if (inputs[i]->in_batch != BATCH_WHOLE)
            cover(&covered, overlap_span_of(inputs[i]));
    for (size_t i = 0; i < count; i++) {
        if (inputs[i]->in_batch != BATCH_WHOLE)
            continue;
        if (is_to_be_judged(d, inputs[i]))
            add_subject(d, list, inputs[i], inputs[i]->span, &covered);
        cover(&covered, inputs[i]->span);
    }
    g_free(covered.items);
    return survey_batch(&d->scope, true, list->all.items, list->all.count, err);
}

/* `census` has the inputs that are to be judged. */
static ts_status survey_in_order(decisions *d, input_census *census, subject_list *list, ts_error *err)
{
    span_list covered = {0};
    for (size_t i = 0; i < d->scope.inputs->in_order.count; i++) {
        known_input *input = d->scope.inputs->in_order.items[i];
        if (census[i].is_wanted)
            add_subject(d, list, input, input_span(input), &covered);
        cover(&covered, overlap_span_of(input));
    }
    g_free(covered.items);
    if (list->all.count)
        TRY(survey_store(&d->scope, census, &(source_census){0}, err));
    return survey_batch(&d->scope, false, list->all.items, list->all.count, err);
}

static uint64_t rows_matching(const overlap_with *with)
{
    return with->rows[SAME_TEXTS] + with->rows[SAME_VALUES] + with->rows[SAME_CELLS];
}

static const overlap_with *most_matched(const overlap_subject *s)
{
    const overlap_with *best = NULL;
    uint64_t most = 0;
    for (const overlap_with *with = s->earlier.items; with < s->earlier.items + s->earlier.count; with++) {
        const uint64_t rows = rows_matching(with);
        best = rows > most ? with : best;
        most = MAX(most, rows);
    }
    return best;
}

static const char *name_beside(const known_input *earlier, const known_input *later)
{
    return g_str_equal(earlier->name, later->name) ? "its earlier content" : earlier->name;
}

static void ask(decisions *d, const overlap_subject *s)
{
    const overlap_with *with = most_matched(s);
    if (!with)
        return;
    ts_error why;
    error_describe(&why, TS_ERR_DATA, "cannot tell whether %s repeats rows of %s or adds to them",
                   s->input->in_batch ? "it" : s->input->name, name_beside(with->input, s->input));
    error_cause(&why,
                "%" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
                " rows in the period that they share match, %" G_GUINT64_FORMAT
                " with equal values, such as user %s at %s%s",
                s->alike[SAME_TEXTS], s->shared_rows, s->alike[SAME_VALUES], s->example_user,
                time_text_of(s->matches.first_us, d->scope.source->zone).text,
                s->input->is_precise ? "" : "; and its times are too coarse to tell events apart");
    error_hint(
        &why,
        "in source %s, write `overlap: replace` if inputs that match are re-exports, or `overlap: add` if "
        "each has events of its own; or name an `id` column",
        d->scope.source->name);
    /* If it is already stored, the question comes from those that have arrived late. */
    if (s->input->in_batch)
        decisions_refuse(d, s->input->name, &why);
    for (size_t i = 0; !s->input->in_batch && i < s->earlier.count; i++)
        if (s->earlier.items[i].input->in_batch && !s->earlier.items[i].input->is_request)
            decisions_refuse(d, s->earlier.items[i].input->name, &why);
}

static void make_reexport(decisions *d, const overlap_subject *s)
{
    const overlap_with *named = most_matched(s);
    for (const overlap_with *with = s->earlier.items; with < s->earlier.items + s->earlier.count; with++)
        if (with->input->rank < s->input->rank &&
            (with == named || overlap_is_with(s, with, d->scope.source->overlap)))
            input_table_relate(d->scope.inputs, s->input, with->input);
    if (s->input->replaces || !s->input->family || !named)
        return;
    s->input->replaces = s->input->is_changed = true;
    decisions_note(d,
                   "%s is a re-export of %s%s: %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
                   " rows in the period that they share match",
                   s->input->name, name_beside(named->input, s->input),
                   s->earlier.count > 1 ? " and others" : "", s->alike[SAME_TEXTS], s->shared_rows);
}

/* Another input's long period, or one stray time, can hide that all the rows of the period in common match.
 * So an input whose matches lie close together gets a second look at that part alone. */
static ts_status judge(decisions *d, bool is_of_arrivals, const overlap_subject *const *subjects,
                       size_t count, ts_error *err)
{
    const overlap_answer answer = d->scope.source->overlap;
    g_auto(subject_list) parts = {0};
    for (size_t i = 0; i < count; i++) {
        time_span matches = subjects[i]->matches;
        if (overlap_judge(subjects[i], answer) != VERDICT_REEXPORT && overlap_is_in_one_part(subjects[i]))
            add_subject(d, &parts, subjects[i]->input, matches, &(span_list){&matches, 1, 1});
    }
    TRY(survey_batch(&d->scope, is_of_arrivals, parts.all.items, parts.all.count, err));
    for (size_t i = 0; i < parts.all.count; i++)
        if (overlap_judge(&parts.all.items[i], answer) == VERDICT_REEXPORT)
            make_reexport(d, &parts.all.items[i]);

    for (size_t i = 0; i < count; i++) {
        const overlap_verdict verdict = overlap_judge(subjects[i], answer);
        if (verdict == VERDICT_REEXPORT)
            make_reexport(d, subjects[i]);
        else if (verdict == VERDICT_ASK)
            ask(d, subjects[i]);
        else if (overlap_is_slight(subjects[i]) && subjects[i]->input->in_batch)
            subjects[i]->input->separate_rows += is_of_arrivals ? subjects[i]->shared_rows : 0;
    }
    return TS_OK;
}

/* Whether what has arrived tells enough. If not, marks the inputs that have to be judged in order. */
static bool is_told_by_arrivals(const decisions *d, const overlap_subject *s, input_census *census)
{
    const input_census wanted = {true, true, .from_us = INT64_MIN};
    const known_input *input = s->input;
    const bool is_sensitive = !input->is_precise || d->scope.source->overlap == OVERLAP_REPLACE;
    if (!s->alike[SAME_TEXTS] ||
        (!is_sensitive && s->shared_rows >= OVERLAP_SAMPLE_ROWS && overlap_is_slight(s)))
        return true;
    if (input->in_batch == BATCH_APPENDED && !input->replaces &&
        (is_sensitive || s->alike[SAME_TEXTS] > s->alike[SAME_CELLS]))
        census[input->rank] = wanted;
    for (const overlap_with *with = s->earlier.items; with < s->earlier.items + s->earlier.count; with++) {
        if (with->input->rank < input->rank || !rows_matching(with))
            continue;
        census[input->rank] = wanted;
        if (!with->input->is_request)
            census[with->input->rank] = wanted;
    }
    return !census[input->rank].is_wanted;
}

ts_status decide_overlaps(decisions *d, ts_error *err)
{
    g_auto(subject_list) arrived = {0}, ordered = {0};
    bool has_rewrites = false;
    find_successors(d->scope.inputs);
    TRY(survey_arrivals(d, &arrived, err));
    TRY(decide_rewrites(d, arrived.all.items, arrived.all.count, &has_rewrites, err));
    if (g_hash_table_size(d->refused) || d->scope.source->overlap == OVERLAP_ADD)
        return TS_OK;
    if (has_rewrites)
        TRY(survey_arrivals(d, &arrived, err));

    g_autofree input_census *census = census_new(d->scope.inputs);
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    for (overlap_subject *s = arrived.all.items; s < arrived.all.items + arrived.all.count; s++)
        if (is_told_by_arrivals(d, s, census))
            g_ptr_array_add(ready, s);
    TRY(judge(d, true, (const overlap_subject *const *)ready->pdata, ready->len, err));

    TRY(survey_in_order(d, census, &ordered, err));
    g_ptr_array_set_size(ready, 0);
    for (size_t i = 0; i < ordered.all.count; i++)
        g_ptr_array_add(ready, &ordered.all.items[i]);
    return judge(d, false, (const overlap_subject *const *)ready->pdata, ready->len, err);
}
