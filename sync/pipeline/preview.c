#include "sync/pipeline/preview.h"

#include "mapping/base/lock.h"
#include "sync/pipeline/summary.h"

enum { OUTPUT_BYTES = 8 << 20, MOST_PARKED = 4 };

/* Partitions take turns to write, in order. One that is done a little early parks its lines and moves on. */
typedef struct {
    ts_status (*write)(void *context, str lines, ts_error *err);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t turn_over;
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
    return write_lines(out, &w->filed, err);
}

static ts_status write_users(output *out, worker *w, ts_error *err)
{
    const spill *rows = batch_rows(w->pipeline->batch);
    for (size_t slice = 0; slice < spill_slice_count(rows, w->partition); slice++) {
        TRY(observer_check(w->workspace->observer, err));
        TRY(spill_load(rows, w->partition, slice, USER_MAX_ROWS_A_RUN, &w->slice, err));
        for (const spill_group *user = w->slice.groups; user < w->slice.groups + w->slice.count; user++) {
            record_clear(w->record, user->user);
            TRY(worker_merge(w, (str){0}, user, NOT_ERASED, &w->tally, err));
            if (!worker_compute(w, w->pipeline->meta.clock_us, &w->tally).digest)
                continue;
            w->tally.documents_changed++;
            buffer_add_str(&w->filed, buffer_str(&w->document));
            buffer_add_byte(&w->filed, '\n');
            if (w->filed.size > OUTPUT_BYTES)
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
    out->parked[w->partition % MOST_PARKED] = w->filed;
    w->filed = emptied;
    out->is_parked[w->partition] = true;
    while (status == TS_OK && out->is_parked[out->turn])
        status = write_lines(out, &out->parked[out->turn++ % MOST_PARKED], err);
    out->has_failed |= status != TS_OK;
    pthread_cond_broadcast(&out->turn_over);
    return status;
}

static ts_status read_source(pipeline *p, source_request request, source_totals *totals, ts_error *err)
{
    if (!request.paths && !request.source->files && !request.source->command)
        return TS_OK;
    g_autoptr(checkpoint) fresh = checkpoint_new(0);
    g_autoptr(GArray) tags = g_array_new(FALSE, FALSE, sizeof(met_tag));
    request.checkpoint = fresh;
    totals->imported_tags = tags;
    TRY(source_read(&request, totals, err));
    stored_source *stored = catalog_source(p->meta.catalog, request.source->index);
    TRY(catalog_add_tags(p->meta.catalog, stored, tags, batch_imported_tags(request.batch), err));
    g_autoptr(GArray) dump_times = batch_find_dumps(request.batch, request.source);
    catalog_add_dumps(p->meta.catalog, stored, dump_times);
    catalog_advance_dumps(p->meta.catalog, stored, DUMP_ARRIVING, DUMP_COMPLETE);
    return TS_OK;
}

static ts_status read_sources(pipeline *p, const sync_options *options, batch *rows, source_totals *totals,
                              ts_error *err)
{
    const source_config *chosen = NULL;
    if (options->source || options->paths)
        TRY(definitions_find_source(p->config->definitions, options->source, &chosen, err));
    g_autoptr(rejects) unread = rejects_new(p->config, p->workspace->observer);
    source_request request = {.config = p->config,
                              .batch = rows,
                              .rejects = unread,
                              .observer = p->workspace->observer,
                              .paths = options->paths};
    for (size_t i = 0; i < p->config->definitions->source_count; i++) {
        request.source = &p->config->definitions->sources[i];
        if (!chosen || request.source == chosen)
            TRY(read_source(p, request, totals, err));
    }
    return TS_OK;
}

ts_status preview_run(workspace *w, const sync_options *options,
                      ts_status (*write)(void *context, str lines, ts_error *err), void *context,
                      sync_summary *summary, ts_error *err)
{
    g_autoptr(pipeline) p = pipeline_new(w);
    TRY(pipeline_define(p, w->config->definitions->text, err));
    g_autoptr(batch) rows = batch_new();
    source_totals totals = {0};
    p->is_dry_run = true;
    p->batch = rows;
    p->meta.catalog = catalog_new("");
    TRY(catalog_adopt(p->meta.catalog, p->config->definitions, err));
    TRY(read_sources(p, options, rows, &totals, err));

    p->meta.clock_us = options->has_clock ? options->clock_us : g_get_real_time();
    output out = {write, context, PTHREAD_MUTEX_INITIALIZER, .turn_over = PTHREAD_COND_INITIALIZER};
    const ts_status status = pipeline_each_partition(p, "computing", write_partition, &out, err);
    for (size_t i = 0; i < MOST_PARKED; i++)
        buffer_free(&out.parked[i]);
    TRY(status);
    const tally counted = pipeline_take_tally(p);
    *summary = (sync_summary){.clock_us = p->meta.clock_us};
    summary_add(summary, &totals, &counted, p);
    return TS_OK;
}
