#include "sync/source/intake.h"

/* Ten thousand files with one quirk get a few notes. */
#define NOTE(in, ...)                                                                                        \
    do {                                                                                                     \
        if ((in)->notes++ < MAX_NOTES)                                                                       \
            observer_note((in)->request->observer, __VA_ARGS__);                                             \
    } while (0)

ts_status source_open_feed(const source_config *source, stream_origin origin, feed *f, ts_error *err)
{
    layout_hints hints = layout_hints_of(source);
    if (origin.bytes) /* a request comes in its own format, and in UTF-8 */
        hints.format = FORMAT_DETECT;
    origin.encoding = origin.bytes ? NULL : source->encoding;
    TRY(feed_open(f, &origin, err));
    return feed_detect(f, &hints, err);
}

static bool has_column(const layout *l, const char *name)
{
    size_t column = 0;
    ts_error missing;
    return column_find(l->names, l->name_count, name, &column, &missing) == TS_OK;
}

static const layout *newest_layout(intake *in)
{
    if (!in->newest) {
        const listed_file *file = &g_array_index(in->files, listed_file, in->files->len - 1);
        ts_error unreadable;
        in->newest = g_new0(feed, 1);
        if (!file->is_stream)
            (void)source_open_feed(in->request->source, (stream_origin){.path = file->path}, in->newest,
                                   &unreadable);
    }
    return &in->newest->layout;
}

/* A field can be added along with its column: a file may lack columns that only fields read, if the newest
 * file has them and all of its own. A column that was renamed or dropped is still a failure. */
static ts_status bind_plan(intake *in, row_plan *plan, ts_error *err)
{
    const source_config *source = plan->source;
    const ts_status status = row_plan_bind(plan, NULL, err);
    if (status == TS_OK || in->files->len < 2)
        return status;
    const layout *newest = newest_layout(in);
    for (size_t i = 0; i < plan->layout->name_count; i++)
        if (plan->layout->names[i].size && !has_column(newest, plan->layout->names[i].data))
            return status;
    g_autofree bool *excused = g_new(bool, source->input_count);
    for (size_t i = 0; i < source->input_count; i++)
        excused[i] = source_input_is_optional(source, i) && has_column(newest, source->inputs[i].name);
    return row_plan_bind(plan, excused, err);
}

void intake_free(intake *in)
{
    if (in->newest)
        feed_close(in->newest);
    g_free(in->newest);
    g_free(in->is_key_seen);
    g_array_unref(in->files);
}

ts_status intake_prepare(intake *in, row_reader *p, ts_error *err)
{
    const source_request *request = p->request = in->request;
    p->done_bytes = in->done_bytes;
    p->total_bytes = in->total_bytes;
    p->plan.definitions = request->config->definitions;
    p->plan.imports = in->imports;
    p->plan.source = request->source;
    p->plan.layout = &p->feed->layout;
    return bind_plan(in, &p->plan, err);
}

reading *intake_begin_reading(const intake *in, int64_t order_us)
{
    const source_request *request = in->request;
    reading *r = batch_begin_reading(request->batch, request->source);
    r->order_us = order_us;
    r->is_undated = !request->source->time.is_set;
    r->is_piecemeal = request->body != NULL;
    return r;
}

void intake_begin_stand_ins(const intake *in, row_reader *p)
{
    if (in->request->source->kind != SOURCE_TAGS && !in->request->clues)
        return;
    p->stand_ins = batch_begin_reading(in->request->batch, in->request->source);
    p->stand_ins->is_stand_in = p->stand_ins->is_undated = true;
    p->stand_ins->origin = p->spans->reading->origin;
}

static void add_tag_once(GArray *tags, met_tag met)
{
    for (unsigned i = 0; i < tags->len; i++) {
        met_tag *known = &g_array_index(tags, met_tag, i);
        if (known->number == met.number) {
            known->latest_us = MAX(known->latest_us, met.latest_us);
            return;
        }
    }
    g_array_append_val(tags, met);
}

void intake_count(source_totals *totals, const row_reader *p)
{
    const read_counts *t = &p->counts;
    if (t->rows.kept) {
        totals->first_us = totals->rows_added ? MIN(totals->first_us, t->first_us) : t->first_us;
        totals->last_us = totals->rows_added ? MAX(totals->last_us, t->last_us) : t->last_us;
    }
    totals->rows_read += row_total(t->rows);
    totals->rows_added += t->rows.kept;
    totals->rows_skipped += t->rows.filtered + t->rows.userless;
    totals->rows_rejected += t->rows.rejected + t->all_unreadable;
    totals->cells_rejected += t->cells_rejected;
    size_t tag_count = 0;
    const size_t *tags = row_reader_imported_tags(p, &tag_count);
    for (size_t i = 0; totals->imported_tags && i < tag_count; i++)
        add_tag_once(totals->imported_tags, (met_tag){tags[i], t->last_us});
}

static void note_quirks(intake *in, const row_reader *p)
{
    const source_config *source = in->request->source;
    const layout *l = &p->feed->layout;
    const char *file = p->plan.file;
    if (l->rows_above)
        NOTE(in, "%s: %zu full lines above the header are not read", file, l->rows_above);
    if (p->plan.ignored_column != NO_COLUMN)
        NOTE(in, "%s: the column \"%s\" is not imported, as it is not named like a tag (crm.age_i)", file,
             l->names[p->plan.ignored_column].data);
    for (size_t i = 0; l->dialect.format != FORMAT_JSONL && i < source->input_count; i++)
        if (p->plan.columns[i] == NO_COLUMN && !source->inputs[i].is_file && !in->request->body)
            NOTE(in, "%s has no column \"%s\", %s", file, source->inputs[i].name,
                 p->plan.lacks_links ? "so it links no user to that alias"
                                     : "which newer files have, so its rows lack that value");
}

static void note_keys_seen(intake *in, const row_reader *p)
{
    const size_t count = in->request->source->input_count;
    if (p->feed->layout.dialect.format != FORMAT_JSONL || !row_total(row_reader_whole_rows(p)))
        return;
    if (!in->is_key_seen)
        in->is_key_seen = g_new0(bool, count);
    for (size_t i = 0; i < count; i++)
        in->is_key_seen[i] |= !row_reader_never_saw(p, i);
}

enum { SHORT_TABLE_ROWS = 10 }; /* in which a column may well be empty throughout */

ts_status intake_settle(intake *in, const row_reader *p, ts_status status, ts_error *err)
{
    if (in->request->source->kind == SOURCE_TAGS && p->counts.rows.kept > SHORT_TABLE_ROWS)
        p->spans->reading->blank_tags = ~p->counts.filled_tags;
    if (status == TS_OK && in->request->source->snapshot && in->request->source->kind == SOURCE_TAGS)
        status = row_reader_keep_in_dump(p, p->spans->reading, err);
    /* Lists wait for a file of events that fails, and mending it must leave no doubt behind. */
    if (p->stand_ins && in->request->clues)
        p->stand_ins->is_discarded = status != TS_OK && !in->request->body;
    for (const span *s = p->spans; s; s = s->end == UINT64_MAX ? NULL : s + 1)
        s->reading->is_discarded = status != TS_OK;
    TRY(rejects_settle(in->request->rejects, status != TS_OK, err));
    if (status != TS_OK)
        return status;

    intake_count(in->totals, p);
    if (row_total(p->counts.rows))
        g_strlcpy(in->totals->latest_input, p->plan.file, sizeof in->totals->latest_input);
    note_quirks(in, p);
    note_keys_seen(in, p);
    return TS_OK;
}

void intake_record(const row_reader *p, ledger_entry *e, share_of_batch share)
{
    const read_counts *t = &p->counts;
    for (const span *s = p->spans; s; s = s->end == UINT64_MAX ? NULL : s + 1)
        s->reading->input_id = e->input.id;
    if (p->stand_ins)
        p->stand_ins->input_id = e->input.id;
    const bool keeps_unread = share == BATCH_APPENDED && e->unread_line;
    e->unread_line = keeps_unread ? e->unread_line : t->unread_line;
    e->has_unread_tail = t->has_unread_tail;
    e->gave_doubts |= t->doubts > 0;
    known_input *input = &e->input;
    input->rows = e->rows.kept + e->tail_rows.kept;
    input->is_precise |= t->is_precise;
    input->is_given = e->is_changed = true;
    e->is_doubted &= share == BATCH_APPENDED;
    e->gave_stand_ins |= t->stand_ins > 0;
    if (row_reader_gave_rows(p))
        ledger_note_reading(e);
    if (!t->rows.kept)
        return;
    input->batch_span =
        span_join(input->in_batch ? input->batch_span : NO_SPAN, (time_span){t->first_us, t->last_us});
    input->span = span_join(input->span, input->batch_span);
    input->in_batch = input->in_batch ? input->in_batch : share;
}

void intake_record_columns(const row_reader *p, ledger_entry *e)
{
    const source_request *request = p->request;
    if (request->source->kind != SOURCE_TAGS || request->source->snapshot)
        return;
    const bool is_one_table = entry_is_file(e) || e->kind == ENTRY_COMMAND;
    e->has_header = is_one_table && p->feed->layout.dialect.format != FORMAT_JSONL;
    entry_note_columns(request->checkpoint, e, row_reader_header(p), e->has_header);
}

ts_status intake_absorb(intake *in, const char *name, ts_status status, ts_error *err)
{
    if (status == TS_OK || status == TS_ERR_STOPPED || status == TS_ERR_SYSTEM)
        return status;
    if (name)
        error_prefix(err, "%s: ", name);
    err->status = TS_ERR_DATA;
    if (in->failure.status == TS_OK)
        in->failure = *err;
    else if (in->later_failures++ < MAX_NOTES)
        observer_note_error(in->request->observer, err);
    return TS_OK;
}
