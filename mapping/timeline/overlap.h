/* Gathers evidence, user by user, on how some inputs (the subjects) overlap the inputs before them, and
 * judges it. docs/counting.md has the rules. */
#pragma once

#include "mapping/timeline/record.h"

/* How alike two rows of one user and time are. Each level implies those before it. */
typedef enum { SAME_EVENT, SAME_TEXTS, SAME_VALUES, SAME_CELLS, LIKENESSES } likeness;

/* What a subject has in common with one earlier input: how many rows are this alike, and no more. */
typedef struct {
    known_input *input;
    uint64_t rows[LIKENESSES];
} overlap_with;

typedef struct {
    known_input *input;
    const time_span *shared; /* in order: the times within its own that earlier inputs cover */
    size_t shared_count;

    /* The findings. A row is paired with at most one other. */
    uint64_t shared_rows;       /* its rows at those times */
    uint64_t alike[LIKENESSES]; /* its rows that are at least this alike to an earlier one */
    uint64_t
        unfinished;    /* last lines with no line end that meet others' rows: they may differ by being cut */
    time_span matches; /* of those with SAME_TEXTS */
    uint64_t again;    /* old rows of its path that it has, with SAME_TEXTS */
    uint64_t again_loosely;       /* the same, by the likeness that marks a rewritten file */
    int64_t again_from_us;        /* the first of those that its predecessor had */
    uint64_t again_at_any_time;   /* its predecessor's, with equal values; only if rewrite_may_change_times */
    char example_user[64];        /* with matches.first_us */
    VECTOR(overlap_with) earlier; /* in order of rank, once the survey has ended */
} overlap_subject;

typedef struct {
    const source_config *source;
    const input_table *table;
    reading *const *readings;
    /* If set, a subject's rows are those that have arrived, and all that is stored counts as earlier.
     * Otherwise its stored rows count too, and the inputs' own order holds. */
    bool is_of_arrivals;
    overlap_subject *subjects;
    size_t subject_count;
} overlap_question;

/* One thread's share of the work. */
typedef struct overlap_survey overlap_survey;

overlap_survey *overlap_survey_new(const overlap_question *q);
/* Whether a row that has arrived could matter, so that its user's record has to be fetched. */
bool overlap_survey_needs(const overlap_survey *s, const str *arrivals, size_t count);
/* The record has had record_add_arrivals. */
void overlap_survey_add(overlap_survey *s, record *r);
/* Adds the findings to the question's subjects, and frees the survey. Accepts NULL. */
void overlap_survey_end(overlap_survey *s);

typedef enum { VERDICT_SEPARATE, VERDICT_REEXPORT, VERDICT_ASK } overlap_verdict;

overlap_verdict overlap_judge(const overlap_subject *subject, overlap_answer answer);
/* Whether the subject, if it is a re-export, is one of this input, rather than meeting it by chance. */
bool overlap_is_with(const overlap_subject *subject, const overlap_with *other, overlap_answer answer);
/* Whether its rows have so little in common with others that a sample of this many settles the matter. */
enum { OVERLAP_SAMPLE_ROWS = 1000 };
bool overlap_is_slight(const overlap_subject *subject);

/* Whether it has enough matches, in a small enough part of its times, to be judged on that part alone. */
bool overlap_is_in_one_part(const overlap_subject *subject);

/* Whether the input has taken the path of one that covers much the same period. */
bool rewrite_may_change_times(const known_input *input, const input_table *table);
/* As when a spreadsheet drops the seconds, or a time zone is put right. */
bool rewrite_has_changed_times(const overlap_subject *subject, const known_input *old);
/* For an input that has taken the path of `old`, and has had some of its rows again. */
bool rewrite_has_evidence(const known_input *input, const known_input *old);
/* The time from which it would replace the old rows. */
int64_t rewrite_start_us(const known_input *input, const input_table *table);
/* `old_rows` are those from that time on. */
bool rewrite_is_meant(const known_input *input, const known_input *old, uint64_t old_rows);

/* A rewritten file may have rolled off some rows of the time at which its successor starts. They stay, but
 * are no evidence of anything. */
static inline time_span overlap_span_of(const known_input *input)
{
    time_span span = input_span(input);
    span.last_us -=
        input->is_withdrawn && !span_is_empty(span) && span.last_us == input->withdrawn_from_us - 1;
    return span;
}

/* Whether losing so many rows is more likely a broken export than the truth. */
static inline bool is_sudden_loss(uint64_t lost, uint64_t of, unsigned percent)
{
    return lost > 10 && lost * 100 > of * percent;
}
