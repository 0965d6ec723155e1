#include "sync/run/preview.h"

#include "mapping/base/lock.h"
#include "sync/ingest/compute.h"
#include "sync/ingest/exchange.h"
#include "sync/ingest/ingest.h"
#include "sync/run/summary.h"
#include "sync/workspace/spelling_notes.h"

enum { OUTPUT_BYTES = 8 << 20, MOST_PARKED = 4 };

/* Partitions take turns to write, in order. One that is done a little early parks its lines and moves on. */
typedef struct {
    ts_status (*write)(void *context, str lines, ts_error *err);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t turn_over;
    const stage *stage;
    unsigned turn;
    bool has_failed, is_parked[PARTITIONS + 1];
    buffer parked[MOST_PARKED]; /* by partition, counting round */
} output;

/* These two are called with the lock held. */
static void wait_until_near(output *out, unsigned partition, unsigned distance)
{
    while (partition - out->turn > distance && !out->has_failed)
        pthread_cond_wait(&out->turn_over, &out->lock);
}

static ts_status write_lines(output *out, buffer *lines, ts_error *err)
{
    const str text = buffer_str(lines);
    lines->size = 0;
    return text.size && !out->has_failed ? out->write(out->context, text, err) : TS_OK;
}

static ts_status write_in_turn(output *out, worker *w, ts_error *err)
{
    HOLD_LOCK(&out->lock);
    wait_until_near(out, w->partition, 0);
    return write_lines(out, &w->packed, err);
}

static ts_status write_users(output *out, worker *w, ts_error *err)
{
    const spill *rows = out->stage->rows, *letters = out->stage->letters;
    const erasure none = {.time_us = NOT_ERASED};
    for (size_t slice = 0; slice < spill_slice_count_both(rows, letters, w->partition); slice++) {
        TRY(observer_check(worker_observer(w), err));
        TRY(spill_load_both(rows, letters, w->partition, slice, USER_MAX_ROWS_A_RUN, &w->slice, err));
        for (const spill_group *user = w->slice.groups; user < w->slice.groups + w->slice.count; user++) {
            record_clear(w->record, user->user);
            TRY(worker_merge(w, (str){0}, user, NOT_ERASED, &w->counts, err));
            if (letters) {
                worker_settle(w, &(holder_news){user, none, none, .clock_us = w->stored->root.clock_us},
                              &w->counts);
                TRY(exchange_send(w, 0, err));
            }
            if (!worker_compute(w, w->stored->root.clock_us, &w->counts).digest)
                continue;
            w->counts.documents_changed++;
            buffer_add_str(&w->packed, buffer_str(&w->document));
            buffer_add_byte(&w->packed, '\n');
            if (w->packed.size > OUTPUT_BYTES)
                TRY(write_in_turn(out, w, err));
        }
    }
    return TS_OK;
}

static ts_status write_partition(worker *w, void *context, ts_error *err)
{
    output *out = context;
    ts_status status = write_users(out, w, err);
    HOLD_LOCK(&out->lock);
    out->has_failed |= status != TS_OK;
    wait_until_near(out, w->partition, MOST_PARKED - 1);
    const buffer emptied = out->parked[w->partition % MOST_PARKED];
    out->parked[w->partition % MOST_PARKED] = w->packed;
    w->packed = emptied;
    out->is_parked[w->partition] = true;
    while (status == TS_OK && out->is_parked[out->turn])
        status = write_lines(out, &out->parked[out->turn++ % MOST_PARKED], err);
    out->has_failed |= status != TS_OK;
    pthread_cond_broadcast(&out->turn_over);
    return status;
}

static ts_status write_stage(pass *p, const stage *s, void *context, ts_error *err)
{
    output *out = context;
    out->stage = s;
    out->turn = 0;
    memset(out->is_parked, false, sizeof out->is_parked);
    return pass_run(p, s->name, write_partition, out, err);
}

static ts_status write_all(pass *p, output *out, ts_error *err)
{
    if (!p->stored->config->definitions->alias_kinds)
        return write_stage(p, &(stage){"computing", .rows = batch_rows(p->batch, ROWS_OF_USERS)}, out, err);
    g_auto(exchange) x = {0};
    TRY(exchange_open(&x, p, err));
    return exchange_batch(&x, write_stage, out, err);
}

ts_status preview_run(workspace *w, const sync_options *options,
                      ts_status (*write)(void *context, str lines, ts_error *err), void *context,
                      sync_summary *summary, ts_error *err)
{
    g_autoptr(store) empty = store_open_memory(w->config->name, UINT64_MAX, w->observer);
    g_auto(loaded_store)
        ls = {.workspace = &(workspace){.config = w->config, .observer = w->observer, .store = empty}};
    sync_options dry = *options;
    dry.is_dry_run = true;
    TRY(loaded_store_define(&ls, w->config->definitions->text, err));
    g_autoptr(ingest) in = ingest_new(&ls, &dry);
    TRY(ingest_choose_sources(in, err));
    TRY(ingest_read(in, true, err));
    if (in->failure.status != TS_OK)
        return (*err = in->failure).status;
    TRY(ingest_record(in, err));

    compute_watch_names(&ls);
    pass p = {.stored = &ls, .is_dry_run = true, .batch = in->batch, .shares = in->shares};
    output out = {write, context, PTHREAD_MUTEX_INITIALIZER, .turn_over = PTHREAD_COND_INITIALIZER};
    const ts_status status = write_all(&p, &out, err);
    for (size_t i = 0; i < MOST_PARKED; i++)
        buffer_free(&out.parked[i]);
    TRY(status);

    *summary = (sync_summary){.clock_us = ls.root.clock_us};
    summary_add(summary, in, &p.counts);
    spelling_report(&ls.root, ls.names, true, w->observer);
    return TS_OK;
}
