#include "mapping/compute/suppress/standing.h"

#include "mapping/compute/tags/frame.h"
#include "mapping/compute/tags/total.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/links.h"
#include "mapping/timeline/row_inputs.h"

void standing_init(standing *s, const suppress_rule *rule, const suppress_subject *which)
{
    *s = (standing){rule, which, .for_all_time = *rule->definitions};
    s->for_all_time.keep_us = 0;
}

void standing_clear(standing *s)
{
    g_free(s->values.items);
    profiler_free(s->profiler);
}

value subject_blank(const suppress_rule *rule, const suppress_subject *s)
{
    if (!s->measure || !s->measure->function->zero_when_empty)
        return value_missing();
    return rule->definitions->tags[s->leaf->index].type == VALUE_DOUBLE ? value_double(0) : value_integer(0);
}

/* A missing value suppresses only while the document shows it. */
static void offer(standing *s, standing_value found)
{
    if (found.value.kind == VALUE_MISSING)
        return;
    for (standing_value *v = s->values.items; v < VECTOR_END(&s->values); v++) {
        if (value_compare(v->value, found.value) == 0) {
            *v = found.time_us > v->time_us ? found : *v;
            return;
        }
    }
    *VECTOR_PUSH(&s->values) = found;
}

static void offer_imported(void *context, const track *t, const import_entry *e, int64_t time_us)
{
    standing *s = context;
    const value v = e->value;
    if (value_is_unreadable(v))
        s->is_in_doubt = s->is_unknown = true;
    else
        offer(s, (standing_value){v.kind == VALUE_DOUBLE ? rounded_value(v.real) : v, time_us, NEVER_US,
                                  t->source,
                                  .alias = e->share ? s->record->shares.items[e->share - 1].alias : STR("")});
}

static standing_value compute(standing *s, timeline *t, int64_t clock_us)
{
    const suppress_subject *which = s->subject;
    const definitions *d = subject_outlasts_keep(which) ? &s->for_all_time : s->rule->definitions;
    if (!s->profiler) {
        g_autofree bool *wanted = g_new0(bool, d->tag_count);
        wanted[which->leaf->index] = true;
        s->profiler = profiler_new_for(d, wanted);
    }
    profile user;
    profile_compute(s->profiler, t, clock_us, &user);
    value v =
        user.exists ? expr_eval_tree(which->leaf, &(expr_context){.values = user.values}) : value_missing();
    if (v.kind == VALUE_STRING)
        v = value_string(arena_copy(t->scratch, value_str(v)));
    const bool runs_out = which->over_us || which->funnel || d->keep_us;
    return (standing_value){v, .until_us = runs_out ? user.due_us : NEVER_US};
}

/* `latest_us` is that of the last event that the subject reads, up to the clock. */
static void offer_computed(standing *s, timeline *t, int64_t clock_us, int64_t latest_us)
{
    standing_value computed = compute(s, t, clock_us);
    computed.time_us = latest_us;
    offer(s, computed);
}

value standing_value_of_row(standing *s, timeline *t, const event_row *row)
{
    timeline alone = *t;
    alone.events = &(event){row->time_us, row->cells, row->cells[SLOT_SESSION]};
    alone.event_count = 1;
    return compute(s, &alone, row->time_us).value;
}

/* With `id`, a row that is dated later than the one that it corrects is news about that one too, unless it is
 * another event whose id only happens to be the same. Readers have no ids, and need none: the run that stored
 * the correction has dropped what it answers. */
static int64_t corrected_at(const track *t, const event_row *replaced, int64_t clock_us)
{
    for (const event_row *row = VECTOR_END(&t->rows); --row > replaced;)
        if (row->fingerprint == replaced->fingerprint &&
            (row->time_us == RETRACTION_US ||
             (row->copies && row->cells[SLOT_EVENT] == replaced->cells[SLOT_EVENT])))
            return MIN(row->time_us, clock_us);
    return INT64_MIN;
}

static void offer_events(standing *s, timeline *view, int64_t clock_us)
{
    record *r = view->record;
    int64_t latest_us = INT64_MIN, ahead_us = INT64_MIN;
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++) {
        const bool has_ids =
            t->source->config->id_count && !r->wanted_slots && (r->kept.count || r->heard.count);
        for (const event_row *row = VECTOR_END(&t->rows); row != t->rows.items;) {
            row--;
            if ((!row->copies && !has_ids) || !subject_reads(s->rule, s->subject, r, row))
                continue;
            if (!row->copies) {
                const int64_t corrected_us = corrected_at(t, row, clock_us);
                s->news_us = MAX(s->news_us, corrected_us);
            } else if (row->time_us > clock_us) {
                ahead_us = MAX(ahead_us, row->time_us);
            } else {
                latest_us = MAX(latest_us, row->time_us);
                break;
            }
        }
    }
    s->news_us = MAX(s->news_us, latest_us);
    if (latest_us != INT64_MIN)
        offer_computed(s, view, clock_us, latest_us);
    if (ahead_us != INT64_MIN)
        offer_computed(s, view, ahead_us, ahead_us);
}

static bool has_hidden_events(const standing *s, const timeline *t, int64_t clock_us)
{
    const int64_t keep_us = s->rule->definitions->keep_us;
    return t->event_count &&
           (t->events[t->event_count - 1].time_us > clock_us ||
            (keep_us && subject_outlasts_keep(s->subject) && t->events[0].time_us <= clock_us - keep_us));
}

bool standing_has_ended(const standing *s, const kept_value *k, int64_t clock_us)
{
    const int64_t over_us = s->subject->over_us;
    return s->news_us > k->time_us || clock_us >= k->until_us ||
           (over_us && clock_us >= time_after(k->time_us, over_us));
}

static bool is_time_of_event(const suppress_subject *s)
{
    return s->measure && s->measure->function->operation == OPERATION_PICK &&
           s->measure->arguments[0]->op == EXPR_TIME;
}

static void offer_kept(standing *s, const kept_value *k, bool is_heard, int64_t clock_us)
{
    if (!kept_is_about(k, s->subject) || standing_has_ended(s, k, clock_us))
        return;
    standing_value v = {k->value, INT64_MIN, .until_us = NEVER_US};
    if (is_heard && !value_is_unreadable(k->value))
        v = (standing_value){k->value, k->time_us, k->until_us, .alias = k->alias, .heard = k};
    /* Such a tag is compared with another time, which may move on. */
    if (value_is_unreadable(k->value) && is_time_of_event(s->subject))
        v.value = value_integer(floor_divide(k->time_us, SECOND_US));
    if (value_is_unreadable(v.value)) {
        s->is_unknown = true;
        s->is_in_doubt |= k->input_count > 0;
    } else if ((v.value.kind == VALUE_STRING) == (s->subject->leaf->type == VALUE_STRING)) {
        offer(s, v);
    }
}

void standing_find(standing *s, timeline *t, value shown, int64_t clock_us, bool dates)
{
    const kept_values *kept = &t->record->kept, *heard = &t->record->heard;
    s->record = t->record;
    s->values.count = 0;
    *VECTOR_PUSH(&s->values) = (standing_value){shown, INT64_MIN, .until_us = NEVER_US};
    s->is_in_doubt = s->is_unknown = false;
    s->news_us = INT64_MIN;
    if (!s->subject->measure && !s->subject->funnel)
        s->news_us = t->has_imports
                         ? imports_standing(t->record, s->subject->leaf->index, clock_us, offer_imported, s)
                         : INT64_MIN;
    else if (dates || kept->count || heard->count || has_hidden_events(s, t, clock_us))
        offer_events(s, t, clock_us);
    for (const kept_value *k = kept->items; k < VECTOR_END(kept); k++)
        offer_kept(s, k, false, clock_us);
    for (const kept_value *k = heard->items; k < VECTOR_END(heard); k++)
        offer_kept(s, k, true, clock_us);
}

bool standing_to_keep(const standing *s, record *r, const standing_value *v, kept_value *out)
{
    *out = (kept_value){s->subject->key, v->value, v->time_us, .until_us = v->until_us};
    if (v->time_us == INT64_MIN)
        return false;
    for (size_t i = 0; v->heard && i < v->heard->input_count; i++)
        kept_add_input(out, v->heard->inputs[i]);
    if (v->source)
        kept_add_input(out, (kept_input){v->source->identity, 0});
    if (v->source || v->heard) {
        const bool can_be_kept = kept_can_stay(out, r->catalog);
        links_add_input(r, v->alias, out);
        return can_be_kept;
    }
    str alias = {0};
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++) {
        for (const event_row *row = VECTOR_END(&t->rows); row != t->rows.items;) {
            row--;
            if (!row->copies || row->time_us > v->time_us || !subject_reads(s->rule, s->subject, r, row))
                continue;
            if (t->source->config->blocklist)
                return false;
            count_in_input given;
            for (row_input_reader each = row_inputs_open(r, t, row); row_inputs_next(&each, &given);)
                kept_add_input(out, kept_input_of(t->source, given.input_id));
            alias = alias.size ? alias : row_alias(r, row);
        }
    }
    links_add_input(r, alias, out);
    return true;
}
