#include "mapping/compute/suppress/heard.h"

#include "mapping/compute/suppress/standing.h"
#include "mapping/compute/tags/frame.h"
#include "mapping/compute/tags/total.h"
#include "mapping/model/alias.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/row_inputs.h"

/* For each subject. Older ones are heard only if they suppress by themselves. */
enum { MOST_VALUES = 16 };

struct heard_finder {
    const suppress_rule *rule;
    suppress_judge *judge;
    standing *standings; /* by subject */
    VECTOR(heard_value) found;
    kept_values passed_on; /* each to its `alias` */
    buffer letter;

    /* The alias and the subject at hand. */
    division *division;
    int64_t clock_us;
    size_t subject, first;
};

heard_finder *heard_finder_new(const suppress_rule *rule, suppress_judge *judge)
{
    heard_finder *f = g_new(heard_finder, 1);
    *f = (heard_finder){rule, judge, .standings = g_new(standing, rule->subject_count)};
    for (size_t i = 0; i < rule->subject_count; i++)
        standing_init(&f->standings[i], rule, &rule->subjects[i]);
    return f;
}

void heard_finder_free(heard_finder *f)
{
    if (!f)
        return;
    for (size_t i = 0; i < f->rule->subject_count; i++)
        standing_clear(&f->standings[i]);
    g_free(f->standings);
    g_free(f->found.items);
    g_free(f->passed_on.items);
    buffer_free(&f->letter);
    g_free(f);
}

static void add_found(heard_finder *f, heard_value next)
{
    heard_value *oldest = NULL;
    for (size_t i = f->first; i < f->found.count; i++) {
        heard_value *h = &f->found.items[i];
        if (h->owner == next.owner && value_compare(h->value.value, next.value.value) == 0) {
            *h = next.value.time_us > h->value.time_us ? next : *h;
            return;
        }
        oldest = !oldest || h->value.time_us < oldest->value.time_us ? h : oldest;
    }
    if (f->found.count - f->first < MOST_VALUES)
        *VECTOR_PUSH(&f->found) = next;
    else if (oldest && next.value.time_us > oldest->value.time_us)
        *oldest = next;
}

static void pass_to(heard_finder *f, kept_value k, str alias)
{
    k.alias = alias;
    if (!str_equal(alias, f->division->record->view.user))
        *VECTOR_PUSH(&f->passed_on) = k;
}

/* `row` is NULL for an imported value. */
static void pass_to_others(heard_finder *f, kept_value k, const track *t, const event_row *row)
{
    record *r = f->division->record;
    const source_config *source = t->source->config;
    for (size_t i = 0; row && i < source->alias_count; i++) {
        const cell text = row->cells[source->fields[source_alias_field(source, i)].slot];
        if (text != CELL_MISSING)
            pass_to(f, k, alias_name(source->aliases[i].kind, r->texts.texts[text], &r->memory));
    }
    for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); e++)
        if (e->column == LINK_COLUMN)
            pass_to(f, k, value_str(e->value));
}

static void hear(heard_finder *f, kept_value k, const track *t, const event_row *row)
{
    const suppress_subject *s = &f->rule->subjects[f->subject];
    record *r = f->division->record;
    const int32_t owner = division_owner(f->division, k.time_us);
    const bool is_doubt = value_is_unreadable(k.value);
    if (k.value.kind == VALUE_MISSING)
        return;
    k.subject = is_doubt ? s->bit : s->key;
    k.until_us = s->over_us ? time_after(k.time_us, s->over_us) : NEVER_US;
    if (owner != OWNER_ERASED)
        add_found(f, (heard_value){k, owner});
    if (f->clock_us >= k.until_us || !(is_doubt || judge_value(f->judge, &r->view, f->subject, k.value)))
        return;
    kept_as_of(&k, f->clock_us);
    if (owner == OWNER_ERASED)
        erased_links_add_cause(&f->division->erased, s->bit, k.time_us);
    if (is_doubt || !kept_can_stay(&k, r->catalog))
        return;
    if (owner != OWNER_ERASED)
        r->is_changed |= kept_add_value(&r->kept, &k);
    pass_to_others(f, k, t, row);
}

static void hear_imported(void *f, const track *t, const import_entry *e, int64_t time_us)
{
    const value v = e->value.kind == VALUE_DOUBLE ? rounded_value(e->value.real) : e->value;
    hear(f,
         (kept_value){.value = v, .time_us = time_us, .input_count = 1, .inputs = {{t->source->identity, 0}}},
         t, NULL);
}

static void hear_events(heard_finder *f, timeline *view)
{
    record *r = view->record;
    standing *s = &f->standings[f->subject];
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++) {
        for (const event_row *row = VECTOR_END(&t->rows); row != t->rows.items;) {
            row--;
            if (!row->copies || !subject_reads(f->rule, s->subject, r, row))
                continue;
            kept_value k = {.value = standing_value_of_row(s, view, row), .time_us = row->time_us};
            count_in_input given;
            for (row_input_reader each = row_inputs_open(r, t, row); row_inputs_next(&each, &given);)
                kept_add_input(&k, kept_input_of(t->source, given.input_id));
            hear(f, k, t, row);
        }
    }
}

/* What no row says any more has no owner. */
static void hear_kept(heard_finder *f)
{
    const suppress_subject *s = &f->rule->subjects[f->subject];
    const kept_values *kept = &f->division->record->kept;
    const size_t end = f->found.count;
    for (const kept_value *k = kept->items; k < VECTOR_END(kept); k++) {
        bool is_said = !kept_is_about(k, s);
        for (size_t i = f->first; i < end; i++)
            is_said |= f->found.items[i].value.time_us >= k->time_us &&
                       value_compare(f->found.items[i].value.value, k->value) == 0;
        if (!is_said && division_owner(f->division, k->time_us) == OWNER_ERASED)
            erased_links_add_cause(&f->division->erased, s->bit, k->time_us);
        else if (!is_said)
            *VECTOR_PUSH(&f->found) = (heard_value){*k, OWNER_NOBODY};
    }
}

static bool has_run_out(const kept_value *k, const void *clock_us)
{
    return k->until_us <= *(const int64_t *)clock_us;
}

/* A subject that reads every event, as count() does, is about the user's own. */
const heard_value *heard_find(heard_finder *f, division *d, int64_t clock_us, size_t *count)
{
    record *r = d->record;
    f->division = d;
    f->clock_us = clock_us;
    f->found.count = f->passed_on.count = 0;
    r->is_changed |= kept_remove_if(&r->kept, has_run_out, &clock_us);
    for (f->subject = 0; f->subject < f->rule->subject_count; f->subject++) {
        const suppress_subject *s = &f->rule->subjects[f->subject];
        f->first = f->found.count;
        if (!s->measure && !s->funnel)
            imports_each(r, s->leaf->index, clock_us, hear_imported, f);
        else if (s->is_selective)
            hear_events(f, &r->view);
        else
            continue;
        hear_kept(f);
    }
    *count = f->found.count;
    return f->found.items;
}

void heard_pass_on(heard_finder *f, mailbag *out)
{
    for (kept_value *k = f->passed_on.items; k < VECTOR_END(&f->passed_on); k++) {
        f->letter.size = 0;
        kept_pack(&(kept_values){k, 1, 1}, &f->letter);
        mailbag_add(out, k->alias, f->division->record->view.user, buffer_str(&f->letter));
    }
}

static void note_any(void *found, const track *t G_GNUC_UNUSED, const import_entry *e G_GNUC_UNUSED,
                     int64_t time_us G_GNUC_UNUSED)
{
    *(bool *)found = true;
}

bool heard_has_any(const suppress_rule *rule, record *r, int64_t clock_us)
{
    bool found = false;
    bool has_others = r->linked.count > (r->latest_owner > 0);
    for (const track *t = r->tracks; r->holder != HOLDER_USER && t < r->tracks + r->source_count; t++)
        has_others |= (t->rows.count || t->entries.count) && t->source->config->alias_count > 1;
    if (!has_others)
        return false;
    for (const suppress_subject *s = rule->subjects; s < rule->subjects + rule->subject_count; s++) {
        if (!s->measure && !s->funnel)
            imports_each(r, s->leaf->index, clock_us, note_any, &found);
        for (const track *t = r->tracks; s->is_selective && t < r->tracks + r->track_count; t++)
            for (const event_row *row = t->rows.items; row < VECTOR_END(&t->rows) && !found; row++)
                found = subject_reads(rule, s, r, row);
    }
    return found;
}
