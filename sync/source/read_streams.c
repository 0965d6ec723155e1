/* Input that cannot be read twice: standard input, pipes, requests and commands. The ledger keeps one entry
 * for all of a name. */
#include "sync/source/intake.h"

#include "sync/source/command.h"

/* What the command's end has to say. A failed command keeps its whole lines, but half a snapshot would take
 * their tags from all the other users. */
static ts_status finish_command(intake *in, row_reader *p, running_command *command, ts_error *failure,
                                ts_error *err)
{
    const ts_status ended = command_wait(command, in->request->observer, failure);
    if (ended == TS_OK)
        return row_reader_last_line(p, false, err);
    *err = *failure;
    return ended == TS_ERR_STOPPED || in->request->source->snapshot ? ended : TS_OK;
}

static ts_status read_rows(intake *in, feed *f, const char *name, running_command *command, ts_error *failure,
                           ts_error *err)
{
    ledger *l = in->request->checkpoint;
    g_auto(row_reader) p = {.feed = f, .plan = {.file = name, .undated_us = g_get_real_time()}};
    TRY(intake_prepare(in, &p, err));
    const uint64_t input_id = in->request->source->id_count ? intake_take_input_id(in) : 0;
    const span whole = {UINT64_MAX, intake_begin_reading(in, input_id)};
    p.spans = &whole;
    intake_begin_stand_ins(in, &p);
    ts_status status = row_reader_rows(&p, err);
    if (status == TS_OK)
        status =
            command ? finish_command(in, &p, command, failure, err) : row_reader_last_line(&p, false, err);
    if (status == TS_OK)
        status = row_reader_judge(&p, (row_counts){0}, false, err);
    TRY(intake_settle(in, &p, status, err));
    if (row_reader_gave_rows(&p)) {
        ledger_entry *e = ledger_summary(l, command ? ENTRY_COMMAND : ENTRY_STREAMS, name, true);
        e->rows = row_counts_add(e->rows, p.counts.rows);
        e->input_id = input_id;
        intake_record(in, &p, e);
    }
    return TS_OK;
}

ts_status intake_read_stream(intake *in, const char *name, stream_origin origin, ts_error *err)
{
    g_auto(feed) f = {0};
    origin.observer = in->request->observer;
    ts_status status = source_open_feed(in->request->source, origin, &f, err);
    if (status == TS_OK && !f.layout.is_empty)
        status = read_rows(in, &f, name, NULL, NULL, err);
    return intake_absorb(in, name, status, err);
}

static int64_t last_success_us(const ledger_entry *e)
{
    const size_t runs = e ? list_length(e->runs) : 0;
    return runs ? (int64_t)g_array_index(e->runs, command_run, runs - 1).started_us : 0;
}

ts_status intake_read_command(intake *in, ts_error *err)
{
    const source_request *request = in->request;
    g_autofree char *name = command_entry_name(request->source);
    const int64_t started_us = g_get_real_time();
    const int64_t since_us = last_success_us(ledger_summary(request->checkpoint, ENTRY_COMMAND, name, false));
    g_auto(running_command) command = {0};
    if (command_start(request->config, request->source, since_us, &command, err) != TS_OK)
        return intake_absorb(in, NULL, TS_ERR_DATA, err);

    g_auto(feed) f = {0};
    ts_error failure = {0};
    const stream_origin origin = {.fd = command.output, .observer = request->observer};
    ts_status status = source_open_feed(request->source, origin, &f, err);
    if (status == TS_OK && !f.layout.is_empty)
        status = read_rows(in, &f, name, &command, &failure, err);
    if (status == TS_ERR_STOPPED || status == TS_ERR_SYSTEM)
        return status;
    /* That it failed says more than what is wrong with its output. */
    if (command.pid && f.is_drained)
        (void)command_wait(&command, request->observer, &failure);
    if (failure.status != TS_OK) {
        *err = failure;
        return intake_absorb(in, request->source->name, failure.status, err);
    }
    if (status == TS_OK) {
        ledger_entry *e = ledger_summary(request->checkpoint, ENTRY_COMMAND, name, true);
        entry_add_run(e, (command_run){.started_us = (uint64_t)started_us});
        e->is_changed = true;
    }
    return intake_absorb(in, name, status, err);
}
