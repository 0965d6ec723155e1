/* The decisions that take rows away: a snapshot's, and those of `reset --input`. */
#include "sync/ingest/decisions.h"

void decisions_note(decisions *d, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (d->made->count < G_N_ELEMENTS(d->made->first))
        g_vsnprintf(d->made->first[d->made->count], sizeof *d->made->first, format, arguments);
    va_end(arguments);
    d->made->count++;
}

void decisions_refuse(decisions *d, const char *name, const ts_error *why)
{
    g_hash_table_insert(d->refused, g_strdup(name), g_memdup2(why, sizeof *why));
}

/* Once, for a store of format 1. */
static ts_status measure_spans(decisions *d, ts_error *err)
{
    const input_table *table = d->scope.inputs;
    g_autofree input_census *census = census_new(table);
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
    g_autofree input_census *census = census_new(table);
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
    if (example && (d->accepts || !is_sudden_loss(lost, total.events, SNAPSHOT_LOSS_PERCENT))) {
        decisions_note(d, "the snapshot of source %s no longer has %s%s, whose rows are withdrawn",
                       d->scope.source->name, example->name, gone > 1 ? " and others" : "");
    } else if (example) {
        ts_error why;
        error_describe(&why, TS_ERR_DATA,
                       "the snapshot would lose %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT " rows",
                       lost, total.events);
        error_hint(&why, ACCEPT_HINT);
        decisions_refuse(d, d->scope.source->name, &why);
        d->refuses_all = true;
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
