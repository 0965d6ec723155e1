#include "mapping/compute/suppress/verdict.h"

#include "mapping/compute/suppress/standing.h"

/* With more combinations of standing values than this, the user is taken to be suppressed. */
enum { MOST_COMBINATIONS = 4096 };
#define BLANK SIZE_MAX

struct suppress_judge {
    const suppress_rule *rule;
    profiler *profiler;
    standing *standings; /* by subject */
    size_t *chosen;      /* likewise: one of its values, or BLANK */
    size_t *blanks;
    value *values, *pairs;

    /* The user at hand. */
    timeline *timeline;
    profile user;
    bool has_combination; /* `chosen` makes `suppress` hold */
};

suppress_judge *judge_new(const suppress_rule *rule)
{
    const size_t count = rule->subject_count;
    suppress_judge *j = g_new(suppress_judge, 1);
    *j = (suppress_judge){rule,
                          profiler_new_for(rule->definitions, rule->wanted),
                          g_new(standing, count),
                          g_new(size_t, count),
                          g_new(size_t, count),
                          g_new(value, rule->definitions->tag_count + 2),
                          .pairs = g_new(value, 2 * count)};
    for (size_t i = 0; i < count; i++) {
        standing_init(&j->standings[i], rule, &rule->subjects[i]);
        j->blanks[i] = BLANK;
    }
    return j;
}

void judge_free(suppress_judge *j)
{
    if (!j)
        return;
    for (size_t i = 0; i < j->rule->subject_count; i++)
        standing_clear(&j->standings[i]);
    profiler_free(j->profiler);
    g_free(j->standings);
    g_free(j->chosen);
    g_free(j->blanks);
    g_free(j->values);
    g_free(j->pairs);
    g_free(j);
}

const bool *judge_slots(suppress_judge *j)
{
    return profiler_slots(j->profiler);
}

static bool part_holds_on(const suppress_judge *j, const expr *part, const value *values)
{
    bool gave_up = false; /* then the user is spared */
    const expr_context context = {.values = values,
                                  .zone = j->rule->definitions->zone,
                                  .scratch = j->timeline->scratch,
                                  .gave_up = &gave_up};
    return expr_holds_tree(part, &context) || gave_up;
}

static bool holds_on(const suppress_judge *j, const value *values)
{
    return part_holds_on(j, j->rule->condition, values);
}

/* Into j->values. */
static void fill_in(suppress_judge *j, const size_t *chosen)
{
    const suppress_rule *rule = j->rule;
    value *pair = j->pairs;
    memcpy(j->values, j->user.values, (rule->definitions->tag_count + 2) * sizeof *j->values);
    for (size_t i = 0; i < rule->subject_count; i++) {
        const suppress_subject *s = &rule->subjects[i];
        const value v =
            chosen[i] == BLANK ? subject_blank(rule, s) : j->standings[i].values.items[chosen[i]].value;
        value *tag_value = &j->values[s->leaf->index];
        if (s->leaf->op != EXPR_KEYED) {
            *tag_value = v;
            continue;
        }
        if (!i || s[-1].leaf->index != s->leaf->index)
            *tag_value = (value){.kind = VALUE_MAP, .members = pair};
        *pair++ = s->leaf->literal;
        *pair++ = v;
        tag_value->size++;
    }
    profile_derive(j->profiler, j->values, j->timeline->scratch);
}

static bool holds_with(suppress_judge *j, const size_t *chosen)
{
    fill_in(j, chosen);
    return holds_on(j, j->values);
}

static bool choose_next(suppress_judge *j)
{
    for (size_t i = 0; i < j->rule->subject_count; i++) {
        if (++j->chosen[i] < j->standings[i].values.count)
            return true;
        j->chosen[i] = 0;
    }
    return false;
}

static bool find_combination(suppress_judge *j)
{
    for (size_t tried = 0; tried < MOST_COMBINATIONS && !holds_with(j, j->chosen); tried++)
        if (!choose_next(j))
            return false;
    return true;
}

static suppress_verdict weigh(suppress_judge *j, int64_t clock_us, bool dates)
{
    const suppress_rule *rule = j->rule;
    suppress_verdict v = {0};
    bool has_others = false, is_unknown = false;
    for (size_t i = 0; i < rule->subject_count; i++) {
        standing *s = &j->standings[i];
        const value shown = j->user.exists
                                ? expr_eval_tree(s->subject->leaf, &(expr_context){.values = j->user.values})
                                : subject_blank(rule, s->subject);
        standing_find(s, j->timeline, shown, clock_us, dates);
        has_others |= s->values.count > 1;
        is_unknown |= s->is_unknown;
        v.is_in_doubt |= s->is_in_doubt;
        j->chosen[i] = 0;
    }
    j->has_combination = has_others || !j->user.exists ? find_combination(j) : holds_on(j, j->user.values);
    is_unknown |= j->user.gave_up && rule->definitions->asked_count;
    v.is_suppressed = is_unknown || j->has_combination;
    v.is_beyond_document = is_unknown || (j->has_combination && has_others);
    return v;
}

static void start(suppress_judge *j, timeline *t, const profile *user, int64_t clock_us)
{
    j->timeline = t;
    if (user && !j->rule->definitions->asked_count)
        j->user = *user;
    else
        profile_compute(j->profiler, t, clock_us, &j->user);
}

suppress_verdict judge_user(suppress_judge *j, timeline *t, const profile *user, int64_t clock_us)
{
    start(j, t, user, clock_us);
    return weigh(j, clock_us, false);
}

profiler *judge_profiler(suppress_judge *j)
{
    return j->profiler;
}

bool judge_tags_in_block(suppress_judge *j, size_t user, arena *scratch)
{
    profile_compute_in_block(j->profiler, user, &j->user);
    const expr_context context = {.values = j->user.values,
                                  .zone = j->rule->definitions->zone,
                                  .scratch = scratch,
                                  .gave_up = &j->user.gave_up};
    return expr_holds_tree(j->rule->condition, &context) || j->user.gave_up;
}

static bool holds_with_change(suppress_judge *j, size_t *chosen, size_t subject_index, size_t choice)
{
    const size_t before = chosen[subject_index];
    chosen[subject_index] = choice;
    const bool holds = holds_with(j, chosen);
    chosen[subject_index] = before;
    return holds;
}

/* A value is a cause if the combination needs it, or if it is enough by itself. Gives the latest, or NULL. */
static const standing_value *find_cause(suppress_judge *j, size_t subject_index)
{
    const standing *s = &j->standings[subject_index];
    const standing_value *cause = NULL;
    if (!j->has_combination)
        return NULL;
    if (!holds_with_change(j, j->chosen, subject_index, BLANK))
        cause = &s->values.items[j->chosen[subject_index]];
    for (size_t i = holds_with(j, j->blanks) ? 0 : s->values.count; i--;)
        if ((!cause || s->values.items[i].time_us > cause->time_us) &&
            holds_with_change(j, j->blanks, subject_index, i))
            cause = &s->values.items[i];
    return cause;
}

subject_set judge_causes(suppress_judge *j, timeline *t, int64_t clock_us)
{
    subject_set causes = 0;
    judge_user(j, t, NULL, clock_us);
    for (size_t i = 0; i < j->rule->subject_count; i++)
        if (j->standings[i].is_unknown || find_cause(j, i))
            causes |= j->rule->subjects[i].bit;
    return causes;
}

static bool has_part_that_holds(suppress_judge *j, const expr *e, size_t tag_index)
{
    if (e->op == EXPR_AND || e->op == EXPR_OR) {
        for (size_t i = 0; i < e->operand_count; i++)
            if (has_part_that_holds(j, e->operands[i], tag_index))
                return true;
        return false;
    }
    if (!part_holds_on(j, e, j->values))
        return false;
    bool *is_read = ARENA_NEW0(j->timeline->scratch, bool, j->rule->definitions->tag_count + 1);
    profile_mark_tags(j->rule->definitions, e, is_read);
    return is_read[tag_index];
}

bool judge_value(suppress_judge *j, timeline *t, size_t subject_index, value v)
{
    standing *s = &j->standings[subject_index];
    j->timeline = t;
    j->user.values = ARENA_NEW0(t->scratch, value, j->rule->definitions->tag_count + 2);
    s->values.count = 0;
    *VECTOR_PUSH(&s->values) = (standing_value){.value = v};
    j->blanks[subject_index] = 0;
    fill_in(j, j->blanks);
    j->blanks[subject_index] = BLANK;
    return has_part_that_holds(j, j->rule->condition, s->subject->leaf->index);
}

static bool is_about_nothing(const kept_value *k, const void *context G_GNUC_UNUSED)
{
    return !k->subject;
}

/* What is kept about tags that `suppress` does not read now stays, in case it reads them again. */
static bool drop_ended(const suppress_judge *j, kept_values *kept, int64_t clock_us)
{
    bool narrows = false;
    for (kept_value *k = kept->items; k < VECTOR_END(kept); k++) {
        subject_set ended = 0, open = 0;
        for (const standing *s = j->standings; s < j->standings + j->rule->subject_count; s++)
            if (kept_is_about(k, s->subject))
                *(standing_has_ended(s, k, clock_us) ? &ended : &open) |= s->subject->bit;
        ended &= ~open;
        narrows |= ended != 0;
        if (ended)
            k->subject = value_is_unreadable(k->value) ? k->subject & ~ended : 0;
    }
    return kept_remove_if(kept, is_about_nothing, NULL) || narrows;
}

/* The record of a user who has come back has a doubt about each subject that suppressed them. */
static void recall_erasure(suppress_judge *j, erasure erased, int64_t clock_us)
{
    record *r = j->timeline->record;
    kept_value doubt = {0, .time_us = erased.time_us, .until_us = NEVER_US};
    weigh(j, clock_us, true);
    for (const standing *s = j->standings; s < j->standings + j->rule->subject_count; s++)
        if (!standing_has_ended(s, &doubt, clock_us))
            doubt.subject |= s->subject->bit & erased.suppressed_by;
    r->is_changed |= doubt.subject && kept_add_doubt(&r->kept, doubt);
}

suppress_verdict judge_and_keep(suppress_judge *j, timeline *t, const profile *user, int64_t clock_us,
                                erasure erased)
{
    record *r = t->record;
    start(j, t, user, clock_us);
    if (erased.suppressed_by && !record_is_empty(r))
        recall_erasure(j, erased, clock_us);
    const suppress_verdict v = weigh(j, clock_us, false);
    if (j->has_combination && !r->kept.count)
        weigh(j, clock_us, true);
    r->is_changed |= drop_ended(j, &r->kept, clock_us);
    for (size_t i = 0; i < j->rule->subject_count; i++) {
        const standing_value *cause = find_cause(j, i);
        kept_value k;
        if (!cause || !standing_to_keep(&j->standings[i], r, cause, &k))
            continue;
        r->is_changed |= kept_add_value(&r->kept, kept_as_of(&k, clock_us));
    }
    return v;
}
