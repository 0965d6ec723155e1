/* The decisions that take rows away: a snapshot's, a rewritten file's, and those of `reset --input`. */
#include "sync/ingest/decisions.h"

enum { REWRITE_LOSS_PERCENT = 1, SNAPSHOT_LOSS_PERCENT = 20 };

#define ACCEPT_HINT                                                                                          \
    "if it is cut short, write it again whole; if the loss is meant, run: tagsync sync --accept"

void decisions_note(decisions *d, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (d->made->count < G_N_ELEMENTS(d->made->first))
        g_strlcpy(d->made->first[d->made->count], text, sizeof *d->made->first);
    d->made->count++;
}

void decisions_refuse(decisions *d, const known_input *input, const ts_error *why)
{
    g_hash_table_insert(d->refused, g_strdup(input->name), g_memdup2(why, sizeof *why));
}

static input_census *new_census(const decisions *d)
{
    return g_new0(input_census, d->scope.inputs->in_order.count);
}

/* Once, for a store of format 1. */
static ts_status measure_spans(decisions *d, ts_error *err)
{
    const input_table *table = d->scope.inputs;
    g_autofree input_census *census = new_census(d);
    bool has_any = false;
    for (size_t i = 0; i < table->in_order.count; i++) {
        has_any |= table->in_order.items[i]->is_unmeasured;
        census[i] = (input_census){.is_wanted = true, .from_us = INT64_MIN};
    }
    if (!has_any)
        return TS_OK;
    TRY(survey_store(&d->scope, census, &(source_census){0}, err));
    for (size_t i = 0; i < table->in_order.count; i++) {
        known_input *input = table->in_order.items[i];
        input->span = span_join(input->span, census[i].span);
        input->rows = MAX(input->rows, census[i].rows);
        input->is_unmeasured = false;
        input->is_changed = true;
    }
    return TS_OK;
}

/* Puts the users who have rows that were withdrawn into the batch. */
static ts_status send_withdrawals(decisions *d, source_census *total, ts_error *err)
{
    const input_table *table = d->scope.inputs;
    g_autofree input_census *census = new_census(d);
    bool has_any = false;
    for (size_t i = 0; i < table->in_order.count; i++) {
        known_input *input = table->in_order.items[i];
        if (!input->is_withdrawal_owed)
            continue;
        census[i] = (input_census){true, true, .from_us = input->withdrawn_from_us};
        input->is_withdrawal_owed = false;
        has_any = input->is_withdrawal_sent = input->is_changed = true;
    }
    *total = (source_census){0};
    return has_any ? survey_store(&d->scope, census, total, err) : TS_OK;
}

static ts_status take_snapshot(decisions *d, ts_error *err)
{
    const input_table *table = d->scope.inputs;
    uint64_t arrived = 0, gone = 0;
    const known_input *example = NULL;
    for (size_t i = 0; i < table->in_order.count; i++) {
        known_input *input = table->in_order.items[i];
        arrived += input->in_batch == BATCH_WHOLE ? input->rows : 0;
        if (input->is_given || !input->rows || span_is_empty(input_span(input)))
            continue;
        input_withdraw(input, INT64_MIN);
        example = input;
        gone++;
    }
    source_census total;
    TRY(send_withdrawals(d, &total, err));
    const uint64_t lost = total.lost_events - MIN(total.lost_events, arrived);
    if (example && (d->accepts_losses || !is_sudden_loss(lost, total.events, SNAPSHOT_LOSS_PERCENT))) {
        decisions_note(d, "the snapshot of source %s no longer has %s%s, whose rows are withdrawn",
                       d->scope.source->name, example->name, gone > 1 ? " and others" : "");
    } else if (example) {
        ts_error why;
        error_describe(&why, TS_ERR_DATA,
                       "the snapshot would lose %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT " rows",
                       lost, total.events);
        error_hint(&why, ACCEPT_HINT);
        decisions_refuse(d, &(known_input){.name = d->scope.source->name}, &why);
        d->refuses_all = true;
    }
    return TS_OK;
}

/* The old content, if its file is not to be found under any name. */
static known_input *predecessor_of(const decisions *d, const known_input *input)
{
    known_input *old = input_table_find(d->scope.inputs, input->predecessor);
    return old->id && !old->is_given && !old->is_withdrawn && g_str_equal(old->name, input->name) ? old
                                                                                                  : NULL;
}

static void rewrite(decisions *d, known_input *input, known_input *old)
{
    input_table *table = d->scope.inputs;
    const int64_t from_us = rewrite_start_us(input, old);
    const bool has_rolled = from_us > old->span.first_us;
    /* It may have rolled off only some rows of its first time, so those are replaced one by one. */
    input_withdraw(old, has_rolled ? from_us + 1 : INT64_MIN);
    old->is_withdrawal_owed = false;
    old->is_withdrawal_sent = true;
    if (has_rolled)
        input_table_relate(table, input, old);
    for (size_t i = 0; old->family && i < old->rank; i++)
        if (table->in_order.items[i]->replaced_by == old->id)
            input_table_relate(table, input, table->in_order.items[i]);
    input->predecessor = 0;
    decisions_note(d, "%s was rewritten, and replaces its old rows%s%s", input->name,
                   has_rolled ? " from " : "",
                   has_rolled ? time_text_of(from_us, d->scope.source->zone).text : "");
}

static void refuse_rewrite(decisions *d, const known_input *input, const known_input *old, uint64_t lost)
{
    ts_error why;
    error_describe(&why, TS_ERR_DATA,
                   "it was rewritten, and would lose %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT " rows",
                   lost, old->rows);
    error_hint(&why, ACCEPT_HINT);
    decisions_refuse(d, input, &why);
}

ts_status decide_rewrites(decisions *d, const overlap_subject *subjects, size_t count, bool *has_any,
                          ts_error *err)
{
    g_autofree input_census *census = new_census(d);
    bool has_evidence = false;
    for (const overlap_subject *s = subjects; s < subjects + count; s++) {
        known_input *input = s->input, *old = predecessor_of(d, input);
        if (!old || !s->again_loosely)
            continue;
        const bool goes_on = input->in_batch == BATCH_APPENDED && input->rows_again;
        input->again_from_us = goes_on ? MIN(input->again_from_us, s->again_from_us) : s->again_from_us;
        input->rows_again = (goes_on ? input->rows_again : 0) + s->again_loosely;
        if (rewrite_has_evidence(input, old))
            census[old->rank] =
                (input_census){has_evidence = true, true, .from_us = rewrite_start_us(input, old)};
    }
    if (has_evidence)
        TRY(survey_store(&d->scope, census, &(source_census){0}, err));

    for (const overlap_subject *s = subjects; s < subjects + count; s++) {
        known_input *input = s->input, *old = predecessor_of(d, input);
        if (!old || !census[old->rank].is_wanted || !rewrite_is_meant(input, old, census[old->rank].rows))
            continue;
        const uint64_t kept = input->rows_again - (s->again_loosely - s->again);
        const uint64_t lost = census[old->rank].rows - MIN(census[old->rank].rows, kept);
        if (!d->accepts_losses && is_sudden_loss(lost, old->rows, REWRITE_LOSS_PERCENT))
            refuse_rewrite(d, input, old, lost);
        else
            rewrite(d, input, old);
        *has_any = true;
    }
    return TS_OK;
}

ts_status decide_inputs(decisions *d, ts_error *err)
{
    TRY(measure_spans(d, err));
    TRY(d->scope.source->snapshot && d->is_everything ? take_snapshot(d, err)
                                                      : send_withdrawals(d, &(source_census){0}, err));
    return d->scope.source->id_count || d->refuses_all ? TS_OK : decide_overlaps(d, err);
}
