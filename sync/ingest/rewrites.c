/* A file that is rewritten says what it says now. Its old rows are those of the content that it had last, and
 * those that a rolling export has left behind at the same path. */
#include "sync/ingest/decisions.h"

enum { REWRITE_LOSS_PERCENT = 1 };

void find_successors(const input_table *table)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    known_input *const *first = table->in_order.items, *const *end = first + table->in_order.count;
    for (known_input *const *at = first; at < end; at++) {
        const known_input *old = input_table_find(table, (*at)->predecessor);
        if ((*at)->in_batch && old->id && !old->is_given && !old->is_withdrawn &&
            g_str_equal(old->name, (*at)->name))
            g_hash_table_insert(by_name, (char *)old->name, *at);
    }
    /* Format 1 never withdrew what was rewritten. */
    for (known_input *const *at = first; at < end; at++) {
        known_input *old = *at;
        const known_input *input = old->id && !old->is_given ? g_hash_table_lookup(by_name, old->name) : NULL;
        const bool is_left_behind =
            (old->is_withdrawn || old->is_of_format_1) && !span_is_empty(input_span(old));
        old->successor =
            input && input != old && (old->id == input->predecessor || is_left_behind) ? input : NULL;
    }
}

/* Returns whether some of the old rows stay. */
static bool withdraw_from(input_table *table, known_input *input, known_input *old, int64_t from_us)
{
    const bool has_rolled = from_us > old->span.first_us;
    if (from_us > input_span(old).last_us)
        return true;
    /* It may have rolled off only some rows of its first time, so those are replaced one by one. */
    input_withdraw(old, has_rolled ? from_us + 1 : INT64_MIN);
    old->is_withdrawal_owed = false;
    old->is_withdrawal_sent = true;
    if (has_rolled)
        input_table_relate(table, input, old);
    for (size_t i = 0; old->family && i < old->rank; i++)
        if (table->in_order.items[i]->replaced_by == old->id)
            input_table_relate(table, input, table->in_order.items[i]);
    return has_rolled;
}

static void rewrite(decisions *d, known_input *input, int64_t from_us)
{
    input_table *table = d->scope.inputs;
    bool keeps_some = false;
    input->predecessor = 0;
    for (size_t i = 0; i < table->in_order.count; i++)
        if (table->in_order.items[i]->successor == input)
            keeps_some |= withdraw_from(table, input, table->in_order.items[i], from_us);
    decisions_note(d, "%s was rewritten, and replaces its old rows%s%s", input->name,
                   keeps_some ? " from " : "",
                   keeps_some ? time_text_of(from_us, d->scope.source->zone).text : "");
}

static void refuse_loss(decisions *d, const known_input *input, const known_input *old, uint64_t lost,
                        uint64_t of)
{
    const time_zone *zone = d->scope.source->zone;
    ts_error why;
    error_describe(&why, TS_ERR_DATA,
                   "it was rewritten, and would lose %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT " rows",
                   lost, of);
    if (input->span.last_us < old->span.last_us)
        error_cause(&why, "its rows went up to %s, and now end at %s",
                    time_text_of(old->span.last_us, zone).text, time_text_of(input->span.last_us, zone).text);
    error_hint(&why, ACCEPT_HINT "; to keep those rows, give the file another name");
    decisions_refuse(d, input->name, &why);
}

static void refuse_other_times(decisions *d, const overlap_subject *s, const known_input *old)
{
    ts_error why;
    error_describe(&why, TS_ERR_DATA,
                   "it was rewritten, and has %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
                   " rows again, but at other times",
                   s->again_at_any_time, old->rows);
    error_cause(&why, "a spreadsheet may have dropped the seconds, or the time zone has changed");
    error_hint(&why,
               "if they are the same events, run: tagsync sync --accept; if not, give the file another name, "
               "or write `overlap: add` in source %s",
               d->scope.source->name);
    decisions_refuse(d, s->input->name, &why);
}

static bool has_changed_times(const decisions *d, const overlap_subject *s, const known_input *old)
{
    return rewrite_has_changed_times(s, old) && (d->scope.source->overlap != OVERLAP_ADD || d->accepts);
}

/* Returns whether there is evidence of a rewriting, and then says which old rows to count. */
static bool find_old_rows(const decisions *d, const overlap_subject *s, const known_input *old,
                          input_census *out)
{
    known_input *input = s->input;
    if (s->again_loosely) {
        const bool goes_on = input->in_batch == BATCH_APPENDED && input->rows_again;
        input->again_from_us = goes_on ? MIN(input->again_from_us, s->again_from_us) : s->again_from_us;
        input->rows_again = (goes_on ? input->rows_again : 0) + s->again_loosely;
    }
    if (has_changed_times(d, s, old))
        *out = (input_census){true, true, .from_us = old->span.first_us};
    else if (s->again_loosely && rewrite_has_evidence(input, old))
        *out = (input_census){true, true, .from_us = rewrite_start_us(input, d->scope.inputs)};
    return out->is_wanted;
}

/* Returns whether it has decided anything. */
static bool decide_rewrite(decisions *d, const overlap_subject *s, const known_input *old,
                           const input_census *old_rows)
{
    known_input *input = s->input;
    if (has_changed_times(d, s, old)) {
        if (d->accepts || d->scope.source->overlap == OVERLAP_REPLACE)
            rewrite(d, input, old_rows->from_us);
        else
            refuse_other_times(d, s, old);
        return true;
    }
    if (!rewrite_is_meant(input, old, old_rows->rows))
        return false;
    /* Other texts in most rows may be other events. In some, as with a status, they are corrections. */
    const uint64_t changed = s->again_loosely - s->again;
    const uint64_t kept = input->rows_again - (changed > s->again ? changed : 0);
    const uint64_t lost = old_rows->rows - MIN(old_rows->rows, kept), of = MAX(old->rows, old_rows->rows);
    if (!d->accepts && is_sudden_loss(lost, of, REWRITE_LOSS_PERCENT))
        refuse_loss(d, input, old, lost, of);
    else
        rewrite(d, input, old_rows->from_us);
    return true;
}

ts_status decide_rewrites(decisions *d, const overlap_subject *subjects, size_t count, bool *has_any,
                          ts_error *err)
{
    const input_table *table = d->scope.inputs;
    g_autofree input_census *census = census_new(table);
    bool has_evidence = false;
    for (const overlap_subject *s = subjects; s < subjects + count; s++) {
        const known_input *old = input_rewritten_by(table, s->input);
        has_evidence |= old && find_old_rows(d, s, old, &census[old->rank]);
    }
    if (!has_evidence)
        return TS_OK;
    for (size_t i = 0; i < table->in_order.count; i++)
        if (table->in_order.items[i]->successor)
            census[i].counts_as = input_rewritten_by(table, table->in_order.items[i]->successor);
    TRY(survey_store(&d->scope, census, &(source_census){0}, err));

    for (const overlap_subject *s = subjects; s < subjects + count; s++) {
        const known_input *old = input_rewritten_by(table, s->input);
        *has_any |= old && census[old->rank].is_wanted && decide_rewrite(d, s, old, &census[old->rank]);
    }
    return TS_OK;
}
