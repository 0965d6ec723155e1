/* A needless question costs one line of YAML, and a wrong guess costs money: so only overwhelming evidence
 * decides. */
#include "mapping/timeline/overlap.h"

enum { FEW_ROWS = 10 };

static bool is_nearly_all(uint64_t part, uint64_t whole)
{
    return part * 10 >= whole * 9;
}

static bool is_small_share(uint64_t part, uint64_t whole)
{
    return part * 20 <= whole;
}

static double length_of(time_span span)
{
    return (double)span.last_us - (double)span.first_us;
}

/* How many of an input's rows lie in a span, if they are spread evenly. */
static double rows_within(const known_input *input, time_span span)
{
    const time_span common = span_common(input->span, span);
    return span_is_empty(common)
               ? 0
               : (double)input->rows * (length_of(common) + 1) / (length_of(input->span) + 1);
}

bool overlap_is_with(const overlap_subject *subject, const overlap_with *other, overlap_answer answer)
{
    const uint64_t equal = other->rows[SAME_VALUES] + other->rows[SAME_CELLS];
    const double possible =
        MIN((double)subject->shared_rows, rows_within(other->input, subject->input->span));
    /* A row that matches with other numbers has no better match, and is a correction of this input's. */
    return other->rows[SAME_TEXTS] ||
           (equal && (answer == OVERLAP_REPLACE || !is_small_share(equal, (uint64_t)possible)));
}

/* Rows that are equal in every cell are one event either way. Whether the answer would matter for enough
 * others: those that match, or that meet the rows of a re-exported input with other texts. Among rows that
 * mostly come again unchanged, a single corrected one is enough. */
static bool is_contested(const overlap_subject *subject)
{
    const uint64_t identical = subject->alike[SAME_CELLS], matching = subject->alike[SAME_TEXTS] - identical;
    uint64_t rows = matching;
    for (size_t i = 0; i < subject->earlier.count; i++)
        if (overlap_is_with(subject, &subject->earlier.items[i], OVERLAP_UNSTATED))
            rows += subject->earlier.items[i].rows[SAME_EVENT];
    return !is_small_share(rows, subject->shared_rows - MIN(identical, subject->shared_rows)) &&
           (rows >= FEW_ROWS || (matching > subject->unfinished && identical * 2 > subject->shared_rows));
}

/* A few rows may all fall on midnight, and yet be copies from inputs with precise times. */
static bool is_coarse_by_chance(const overlap_subject *subject)
{
    for (size_t i = 0; i < subject->earlier.count; i++)
        if (!subject->earlier.items[i].input->is_precise)
            return false;
    return subject->input->rows < FEW_ROWS;
}

overlap_verdict overlap_judge(const overlap_subject *subject, overlap_answer answer)
{
    const known_input *input = subject->input;
    const uint64_t matching = subject->alike[SAME_TEXTS], identical = subject->alike[SAME_CELLS];
    if (input->replaces || (matching && answer == OVERLAP_REPLACE))
        return VERDICT_REEXPORT;
    if (identical && !input->is_precise && !is_coarse_by_chance(subject))
        return VERDICT_ASK;
    if (matching < FEW_ROWS)
        return VERDICT_SEPARATE;
    /* Two busy logs that meet in one second have much in common there. */
    const bool is_spread =
        subject->matches.first_us < subject->matches.last_us || input->span.first_us == input->span.last_us;
    if (input->is_precise && is_spread && is_nearly_all(subject->alike[SAME_VALUES], subject->shared_rows))
        return VERDICT_REEXPORT;
    return is_small_share(matching, subject->shared_rows) || !is_contested(subject) ? VERDICT_SEPARATE
                                                                                    : VERDICT_ASK;
}

static bool matches_are_scattered(const overlap_subject *subject)
{
    const time_span all = {subject->shared[0].first_us, subject->shared[subject->shared_count - 1].last_us};
    return length_of(subject->matches) >= 0.9 * length_of(all);
}

bool overlap_is_slight(const overlap_subject *subject)
{
    const uint64_t matching = subject->alike[SAME_TEXTS];
    return subject->input->is_precise && !subject->again_loosely &&
           subject->again_at_any_time * 2 <= subject->shared_rows &&
           (!matching || (matching * 100 <= subject->shared_rows && matches_are_scattered(subject)));
}

bool overlap_is_in_one_part(const overlap_subject *subject)
{
    return subject->input->is_precise && subject->alike[SAME_VALUES] >= FEW_ROWS && subject->shared_count &&
           !matches_are_scattered(subject);
}

bool rewrite_may_change_times(const known_input *input, const input_table *table)
{
    const known_input *old = input_rewritten_by(table, input);
    return old && input->in_batch == BATCH_WHOLE &&
           2 * length_of(span_common(input->span, old->span)) > length_of(old->span);
}

bool rewrite_has_changed_times(const overlap_subject *subject, const known_input *old)
{
    return subject->again_at_any_time >= FEW_ROWS && is_nearly_all(subject->again_at_any_time, old->rows) &&
           subject->again_loosely * 2 <= old->rows;
}

/* A rotated log may meet its successor by chance, but only at its very end. */
bool rewrite_has_evidence(const known_input *input, const known_input *old)
{
    const time_span span = input_span(old);
    if (input->again_from_us == INT64_MAX ||
        (input->again_from_us == span.last_us && span.first_us < span.last_us &&
         input->span.first_us > span.first_us))
        return false;
    return input->rows_again >= (input->is_precise ? 3 : FEW_ROWS) || input->rows_again * 2 > old->rows;
}

/* A file that starts when it once did has not rolled on, even if its first row was corrected. */
int64_t rewrite_start_us(const known_input *input, const input_table *table)
{
    for (size_t i = 0; i < table->in_order.count; i++)
        if (table->in_order.items[i]->successor == input &&
            table->in_order.items[i]->span.first_us == input->span.first_us)
            return input->span.first_us;
    return input->again_from_us;
}

/* The second case is a file that has little else than old rows, but lacks most of them: one cut short. */
bool rewrite_is_meant(const known_input *input, const known_input *old, uint64_t old_rows)
{
    return input->rows_again * 2 > old_rows ||
           (input->rows_again >= FEW_ROWS && is_nearly_all(input->rows_again, input->rows) &&
            input->span.first_us == old->span.first_us);
}
