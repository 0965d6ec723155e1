/* Input that cannot be read twice: standard input, pipes, requests and commands. Each has an entry, but a
 * day's requests share one. */
#include "sync/source/intake.h"

#include "sync/source/command.h"
#include "sync/source/path_history.h"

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

/* Content that came before is the same input again, unless it may now be taking a correction back. */
static bool is_same_input(const ledger_entry *e, const source_request *request, entry_kind kind,
                          prefix_mark content)
{
    if (e->kind != kind || e->input.is_withdrawn || !e->input.id)
        return false;
    if (request->body && !request->source->snapshot)
        return e->input.is_request && e->input.order_us / DAY_US == g_get_real_time() / DAY_US;
    return e->prefix.size == content.size && e->prefix.hash == content.hash &&
           !order_of_rows_matters(request->source) && !e->input.replaced_by;
}

static ledger_entry *record_stream(intake *in, const row_reader *p, entry_kind kind, const char *name)
{
    const source_request *request = in->request;
    const prefix_mark content = prefix_mark_of(&p->feed->passed);
    ledger_entry *e = NULL;
    bool is_known = false;
    for (GHashTableIter at = entry_walk(request->checkpoint); !is_known && entry_next(&at, &e);)
        is_known = is_same_input(e, request, kind, content);
    reading *from = p->spans->reading;
    if (!is_known) {
        e = ledger_add(request->checkpoint, kind);
        e->name = g_strdup(name);
        e->input.order_us = from->order_us;
        e->input.is_request = request->body && !request->source->snapshot;
    }
    from->is_request = e->input.is_request;
    from->starts_over = is_known && !from->is_request;
    /* Rows of two requests add up unless they are surely one event; but a request that is sent again adds
     * none. */
    if (from->is_request && (!p->counts.is_precise || request->source->overlap == OVERLAP_ADD))
        from->salt = content.hash;
    e->prefix = content;
    e->rows = row_counts_add(from->is_request ? e->rows : (row_counts){0}, p->counts.rows);
    intake_record(p, e, from->is_request ? BATCH_APPENDED : is_known ? BATCH_REREAD : BATCH_WHOLE);
    return e;
}

static ts_status read_rows(intake *in, feed *f, const char *name, running_command *command, ts_error *failure,
                           ts_error *err)
{
    ledger *l = in->request->checkpoint;
    g_auto(row_reader) p = {.feed = f, .plan = {.file = name, .undated_us = g_get_real_time()}};
    TRY(intake_prepare(in, &p, err));
    const span whole = {UINT64_MAX, intake_begin_reading(in, g_get_real_time())};
    p.spans = &whole;
    whole.reading->origin = origin_of_name(name);
    whole.reading->only_adds = !command;
    intake_begin_stand_ins(in, &p);
    ts_status status = row_reader_rows(&p, err);
    if (status == TS_OK)
        status =
            command ? finish_command(in, &p, command, failure, err) : row_reader_last_line(&p, false, err);
    if (status == TS_OK)
        status = row_reader_judge(&p, (row_counts){0}, false, err);
    TRY(intake_settle(in, &p, status, err));
    if (!row_reader_gave_rows(&p) && !p.counts.unread_line)
        return TS_OK;
    ledger_entry *e = record_stream(in, &p, command ? ENTRY_RUN : ENTRY_STREAM, name);
    intake_record_columns(&p, command ? ledger_summary(l, ENTRY_COMMAND, name, true) : e);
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
        e->is_changed = e->is_found = true;
    }
    return intake_absorb(in, name, status, err);
}
