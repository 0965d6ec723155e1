/* Each time at which a user has rows from several inputs is looked at by itself. Its rows are sorted into
 * classes of the closest likeness first, then of looser ones, and in each class a subject's rows that are
 * still unpaired take what earlier inputs have left. */
#include "mapping/timeline/overlap.h"

#include "mapping/base/hash.h"
#include "mapping/base/sort.h"
#include "mapping/timeline/rows.h"

enum { NEIGHBOURS = 8 }; /* how far back a pairing looks for the input to credit */
#define NO_SUBJECT UINT32_MAX

/* A row of a rewritten file, or of its old content, apart from its time. */
typedef struct {
    uint32_t subject;
    bool is_old;
    uint32_t count;
    uint64_t values; /* their hash */
} timeless_row;

/* One input's copies of one row. */
typedef struct {
    const event_row *row;
    known_input *input;
    const struct overlap_survey *survey;
    size_t order;
    uint32_t count, subject;
    uint32_t paired;     /* of a subject's count */
    uint32_t events;     /* the part of `count` that no earlier input's identical row stands for */
    const void *partner; /* the last subject that was paired with it */
    bool has_tail;
} given_row;

struct overlap_survey {
    const overlap_question *question;
    uint32_t *subject_of;      /* by rank */
    overlap_subject *findings; /* by subject */
    GHashTable *credits;       /* subject << 32 | rank, to overlap_with */
    bool *ignores_times;       /* by subject */
    VECTOR(given_row) rows;
    VECTOR(timeless_row) timeless;
    const record *record;
    likeness level;
    bool *is_compared; /* by slot, at this time */
};

overlap_survey *overlap_survey_new(const overlap_question *q)
{
    overlap_survey *s = g_new(overlap_survey, 1);
    *s = (overlap_survey){q, g_new(uint32_t, q->table->in_order.count),
                          g_new0(overlap_subject, q->subject_count),
                          .ignores_times = g_new(bool, q->subject_count),
                          .credits = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    memset(s->subject_of, 0xFF, q->table->in_order.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < q->subject_count; i++) {
        s->subject_of[q->subjects[i].input->rank] = i;
        s->ignores_times[i] = rewrite_may_change_times(q->subjects[i].input, q->table);
        s->findings[i] = (overlap_subject){.matches = NO_SPAN, .again_from_us = INT64_MAX};
    }
    return s;
}

static int compare_to_span(const void *time, const void *item)
{
    const time_span *span = item;
    return *(const int64_t *)time < span->first_us ? -1 : *(const int64_t *)time > span->last_us;
}

/* The subject that the input is, if the time is one that it shares. */
static uint32_t subject_at(const overlap_survey *s, const known_input *input, int64_t time_us)
{
    const uint32_t index = s->subject_of[input->rank];
    const overlap_subject *subject = index == NO_SUBJECT ? NULL : &s->question->subjects[index];
    return subject && subject->shared_count &&
                   bsearch(&time_us, subject->shared, subject->shared_count, sizeof(time_span),
                           compare_to_span)
               ? index
               : NO_SUBJECT;
}

static bool ignores_times(const overlap_survey *s, const known_input *input)
{
    return input && s->subject_of[input->rank] != NO_SUBJECT && s->ignores_times[s->subject_of[input->rank]];
}

bool overlap_survey_needs(const overlap_survey *s, const str *arrivals, size_t count)
{
    const overlap_question *q = s->question;
    for (size_t i = 0; i < count; i++) {
        const arrival a = arrival_unpack(arrivals[i], q->readings);
        if (a.from->source != q->source || a.from->is_discarded)
            continue;
        const known_input *input = input_table_find(q->table, a.input_id);
        if (a.is_withdrawal ? !q->is_of_arrivals
                            : subject_at(s, input, a.time_us) != NO_SUBJECT || ignores_times(s, input))
            return true;
    }
    return false;
}

static int compare_class(const given_row *a, const given_row *b)
{
    const overlap_survey *s = a->survey;
    const definitions *d = s->record->catalog->adopted;
    if (s->level == SAME_CELLS && (uint32_t)a->row->fingerprint != (uint32_t)b->row->fingerprint)
        return COMPARE((uint32_t)a->row->fingerprint, (uint32_t)b->row->fingerprint);
    for (size_t i = SLOT_EVENT; i < (s->level == SAME_EVENT ? SLOT_EVENT + 1 : d->slot_count); i++)
        if (a->row->cells[i] != b->row->cells[i] && s->is_compared[i] &&
            (s->level != SAME_TEXTS || d->slots[i].type == VALUE_STRING))
            return COMPARE(a->row->cells[i], b->row->cells[i]);
    return 0;
}

static int by_class_then_order(const void *a, const void *b)
{
    const int order = compare_class(a, b);
    return order ? order : COMPARE(((const given_row *)a)->order, ((const given_row *)b)->order);
}

/* To the nearest earlier row that this subject has not been paired with yet, or else the nearest. */
static void credit(overlap_survey *s, given_row *rows, size_t first, uint32_t subject, uint32_t count)
{
    const known_input *own = s->question->subjects[subject].input;
    given_row *chosen = NULL;
    for (size_t i = first; i && first - i < NEIGHBOURS; i--)
        if (rows[i - 1].input != own && (!chosen || (chosen->partner == own && rows[i - 1].partner != own)))
            chosen = &rows[i - 1];
    if (!chosen)
        return;
    /* Inputs that share the row have all had their partner. */
    for (size_t i = first; i && first - i < NEIGHBOURS; i--)
        if (rows[i - 1].row == chosen->row || (rows[i - 1].row->fingerprint == chosen->row->fingerprint))
            rows[i - 1].partner = own;
    void *key = GSIZE_TO_POINTER((uint64_t)subject << 32 | chosen->input->rank);
    overlap_with *with = g_hash_table_lookup(s->credits, key);
    if (!with)
        g_hash_table_insert(s->credits, key, with = g_new0(overlap_with, 1));
    with->input = chosen->input;
    with->rows[s->level] += count;
}

static void note_match(overlap_survey *s, overlap_subject *found, int64_t time_us)
{
    if (time_us < found->matches.first_us)
        g_snprintf(found->example_user, sizeof found->example_user, "%.*s", STR_ARG(s->record->view.user));
    found->matches = span_join(found->matches, (time_span){time_us, time_us});
}

/* A file that comes again under its path with precise times is the same table even if a text has changed. */
static void note_again(overlap_survey *s, const given_row *rows, size_t first, uint32_t count)
{
    const known_input *input = rows[first].input;
    overlap_subject *found = &s->findings[rows[first].subject];
    uint32_t old = 0;
    bool is_of_predecessor = false;
    for (size_t i = 0; i < first; i++) {
        old += rows[i].input->successor == input ? rows[i].count : 0;
        is_of_predecessor |= rows[i].input->id == input->predecessor;
    }
    const bool is_loose = input->is_precise && s->question->source->overlap != OVERLAP_ADD;
    if (s->level == SAME_TEXTS)
        found->again += MIN(old, count);
    if (old && s->level == (is_loose ? SAME_EVENT : SAME_TEXTS)) {
        found->again_loosely += MIN(old, count);
        if (is_of_predecessor)
            found->again_from_us = MIN(found->again_from_us, rows->row->time_us);
    }
}

/* rows[first] to rows[end] are a subject's, and those before them have `events` in all. */
static void pair(overlap_survey *s, given_row *rows, size_t first, size_t end, uint32_t events)
{
    const known_input *input = rows[first].input;
    overlap_subject *found = &s->findings[rows[first].subject];
    uint32_t count = 0, paired = 0;
    for (size_t i = first; i < end; i++) {
        count += rows[i].count;
        paired += rows[i].paired;
    }
    for (size_t i = 0; input->in_batch == BATCH_APPENDED && i < first; i++)
        events -= rows[i].input == input ? rows[i].events : 0;
    if (input->predecessor && s->level <= SAME_TEXTS)
        note_again(s, rows, first, count);

    uint32_t more = MIN(count, events) - MIN(paired, MIN(count, events));
    found->alike[s->level] += paired + more;
    if (s->level == SAME_TEXTS && paired + more)
        note_match(s, found, rows->row->time_us);
    if (more)
        credit(s, rows, first, rows[first].subject, more);
    for (size_t i = first; i < end; i++) {
        const uint32_t taken = MIN(more, rows[i].count - rows[i].paired);
        rows[i].paired += taken;
        more -= taken;
    }
}

static void survey_class(overlap_survey *s, given_row *rows, size_t count)
{
    uint32_t events = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].order == rows[first].order)
            end++;
        if (rows[first].subject != NO_SUBJECT && first)
            pair(s, rows, first, end, events);
        uint32_t repeats = s->level == SAME_CELLS ? events : 0;
        for (size_t i = first; i < end; i++) {
            const uint32_t repeated = MIN(repeats, rows[i].events);
            rows[i].events -= repeated;
            repeats -= repeated;
            events += rows[i].events;
        }
    }
}

/* A field that the earliest input lacks throughout may have been added since, and says nothing. */
static void choose_slots(overlap_survey *s)
{
    const size_t slots = s->record->catalog->adopted->slot_count;
    size_t earliest = SIZE_MAX;
    for (size_t i = 0; i < s->rows.count; i++)
        earliest = MIN(earliest, s->rows.items[i].order);
    memset(s->is_compared, false, slots * sizeof(bool));
    for (const given_row *given = s->rows.items; given < s->rows.items + s->rows.count; given++)
        for (size_t i = 0; given->order == earliest && i < slots; i++)
            s->is_compared[i] |= given->row->cells[i] != CELL_MISSING || i == SLOT_EVENT;
}

static void survey_time(overlap_survey *s)
{
    given_row *rows = s->rows.items;
    bool has_subject = false, has_others = false, has_tail = false;
    for (size_t i = 0; i < s->rows.count; i++) {
        has_others |= rows[i].input != rows->input;
        has_tail |= rows[i].has_tail;
        has_subject |= rows[i].subject != NO_SUBJECT;
        if (rows[i].subject != NO_SUBJECT)
            s->findings[rows[i].subject].shared_rows += rows[i].count;
    }
    if (!has_subject || !has_others)
        return;
    for (size_t i = 0; has_tail && i < s->rows.count; i++)
        if (rows[i].subject != NO_SUBJECT)
            s->findings[rows[i].subject].unfinished++;
    choose_slots(s);
    for (s->level = LIKENESSES; s->level--;) {
        sort_nearly_ordered(rows, s->rows.count, sizeof *rows, by_class_then_order);
        for (size_t first = 0, end = 0; first < s->rows.count; first = end) {
            while (end < s->rows.count && compare_class(&rows[first], &rows[end]) == 0)
                end++;
            survey_class(s, rows + first, end - first);
        }
    }
}

static void add_given(overlap_survey *s, const event_row *row, count_in_input given)
{
    const overlap_question *q = s->question;
    known_input *input = input_table_find(q->table, given.input_id);
    const bool is_read_again = input->in_batch == BATCH_WHOLE || input->in_batch == BATCH_REREAD;
    if (!input_gives(input, row->time_us + 1) /* see overlap_span_of */ ||
        (!row->arrived_in && is_read_again))
        return;
    const known_input *rewritten = row->arrived_in ? input : input->successor;
    if (ignores_times(s, rewritten) && (row->arrived_in || rewritten->predecessor == input->id)) {
        const str cells = {(const char *)row->cells, s->record->catalog->adopted->slot_count * sizeof(cell)};
        *VECTOR_PUSH(&s->timeless) =
            (timeless_row){s->subject_of[rewritten->rank], !row->arrived_in, given.count, hash_str(cells)};
    }
    const bool is_later = q->is_of_arrivals && row->arrived_in;
    *VECTOR_PUSH(&s->rows) =
        (given_row){row,
                    input,
                    s,
                    input->rank + (is_later ? q->table->in_order.count : 0),
                    given.count,
                    is_later || !q->is_of_arrivals ? subject_at(s, input, row->time_us) : NO_SUBJECT,
                    .events = given.count,
                    .has_tail = given.has_tail};
}

static int by_subject_and_values(const void *a, const void *b)
{
    const timeless_row *x = a, *y = b;
    return x->subject != y->subject ? COMPARE(x->subject, y->subject) : COMPARE(x->values, y->values);
}

static void pair_timeless(overlap_survey *s)
{
    timeless_row *rows = s->timeless.items;
    sort_nearly_ordered(rows, s->timeless.count, sizeof *rows, by_subject_and_values);
    for (size_t first = 0, end = 0; first < s->timeless.count; first = end) {
        uint64_t counts[2] = {0};
        for (; end < s->timeless.count && by_subject_and_values(&rows[first], &rows[end]) == 0; end++)
            counts[rows[end].is_old] += rows[end].count;
        s->findings[rows[first].subject].again_at_any_time += MIN(counts[0], counts[1]);
    }
    s->timeless.count = 0;
}

void overlap_survey_add(overlap_survey *s, record *r)
{
    track *t = &r->tracks[s->question->source->index];
    const event_row *rows = t->rows.items;
    s->record = r;
    s->is_compared = ARENA_NEW(&r->memory, bool, r->catalog->adopted->slot_count);
    sort_nearly_ordered(t->rows.items, t->rows.count, sizeof *rows, rows_by_time);
    for (size_t i = 0; i < t->rows.count; i++) {
        count_in_input given;
        if (rows[i].arrived_in)
            add_given(s, &rows[i],
                      (count_in_input){s->question->readings[rows[i].arrived_in - 1]->input_id, 0, 1,
                                       rows[i].is_tail});
        for (row_input_reader each = row_inputs_open(r, t, &rows[i]); row_inputs_next(&each, &given);)
            add_given(s, &rows[i], given);
        if (i + 1 == t->rows.count || rows[i + 1].time_us != rows[i].time_us) {
            survey_time(s);
            s->rows.count = 0;
        }
    }
    pair_timeless(s);
}

static void add_findings(overlap_subject *sum, const overlap_subject *more)
{
    sum->shared_rows += more->shared_rows;
    for (size_t i = 0; i < LIKENESSES; i++)
        sum->alike[i] += more->alike[i];
    if (more->matches.first_us < sum->matches.first_us)
        memcpy(sum->example_user, more->example_user, sizeof sum->example_user);
    sum->matches = span_join(sum->matches, more->matches);
    sum->unfinished += more->unfinished;
    sum->again += more->again;
    sum->again_at_any_time += more->again_at_any_time;
    sum->again_loosely += more->again_loosely;
    sum->again_from_us = MIN(sum->again_from_us, more->again_from_us);
}

static int by_rank(const void *a, const void *b)
{
    return COMPARE(((const overlap_with *)a)->input->rank, ((const overlap_with *)b)->input->rank);
}

static void sum_credits(overlap_subject *subject)
{
    overlap_with *all = subject->earlier.items;
    size_t count = 0;
    if (subject->earlier.count)
        qsort(all, subject->earlier.count, sizeof *all, by_rank);
    for (size_t i = 0; i < subject->earlier.count; i++) {
        const bool is_repeat = count && all[count - 1].input == all[i].input;
        for (size_t level = 0; is_repeat && level < LIKENESSES; level++)
            all[count - 1].rows[level] += all[i].rows[level];
        if (!is_repeat)
            all[count++] = all[i];
    }
    subject->earlier.count = count;
}

void overlap_survey_end(overlap_survey *s)
{
    if (!s)
        return;
    overlap_subject *subjects = s->question->subjects;
    GHashTableIter each;
    g_hash_table_iter_init(&each, s->credits);
    for (void *key = NULL, *with = NULL; g_hash_table_iter_next(&each, &key, &with);)
        *VECTOR_PUSH(&subjects[GPOINTER_TO_SIZE(key) >> 32].earlier) = *(overlap_with *)with;
    for (size_t i = 0; i < s->question->subject_count; i++) {
        add_findings(&subjects[i], &s->findings[i]);
        sum_credits(&subjects[i]);
    }
    g_hash_table_unref(s->credits);
    g_free(s->subject_of);
    g_free(s->findings);
    g_free(s->ignores_times);
    g_free(s->timeless.items);
    g_free(s->rows.items);
    g_free(s);
}
