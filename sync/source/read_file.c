#include "sync/source/read_file.h"
#include "sync/source/path_history.h"

enum { FRESH_SECONDS = 5 };

typedef struct {
    intake *in;
    const listed_file *file;
    recognition known;
    GHashTable *index;
    bool resumes;
    int64_t order_us; /* of the new bytes */
    span spans[KEPT_STRETCHES + 1];
    uint64_t known_size; /* how much of the file is as its entry had it */
    prefix_mark prefix;
    uint64_t lines;
    bool is_waiting;
    row_reader reader;
} file_pass;

bool file_is_fresh(file_stamp stamp)
{
    return ABS(g_get_real_time() - (int64_t)(stamp.modified_ns / 1000)) < FRESH_SECONDS * SECOND_US;
}

static ledger_entry *file_at_path(const file_pass *pass)
{
    return ledger_at_path(pass->in->request->checkpoint, pass->file->name);
}

static bool is_undated(const file_pass *pass)
{
    return !pass->in->request->source->time.is_set;
}

/* The file's modification time, but after whatever its path has held before, and not in the future. */
static int64_t place_in_order(const file_pass *pass)
{
    const ledger_entry *before = pass->known.entry ? pass->known.entry : file_at_path(pass);
    const size_t stretches = before ? list_length(before->stretches) : 0;
    int64_t order_us =
        MIN((int64_t)(stream_stamp(pass->reader.feed->stream).modified_ns / 1000), g_get_real_time());
    if (before)
        order_us = MAX(order_us, before->input.order_us + 1);
    return stretches
               ? MAX(order_us, (int64_t)g_array_index(before->stretches, stretch, stretches - 1).order_us + 1)
               : order_us;
}

/* With `id`, bytes that were read before keep their place in order, or they would undo the corrections made
 * since. */
static void begin_readings(file_pass *pass)
{
    const ledger_entry *e = pass->known.entry;
    span *next = pass->spans;
    for (size_t i = 0; e && i < list_length(e->stretches); i++) {
        const stretch *s = &g_array_index(e->stretches, stretch, i);
        const uint64_t end = MIN(s->size, pass->known_size);
        if (end > pass->reader.feed->passed.size)
            *next++ = (span){end, intake_begin_reading(pass->in, (int64_t)s->order_us)};
    }
    pass->order_us = place_in_order(pass);
    *next = (span){UINT64_MAX, intake_begin_reading(pass->in, pass->order_us)};
    next->reading->starts_over = e && !pass->resumes;
    next->reading->only_adds = pass->resumes;
    if (pass->in->request->source->kind == SOURCE_TAGS)
        path_describe_reading(pass->in->request->checkpoint, pass->file->name, pass->known, next->reading);
    pass->reader.spans = pass->spans;
    intake_begin_stand_ins(pass->in, &pass->reader);
}

static bool may_have_given_tail(const ledger_entry *e)
{
    return e->tail_rows.kept || (e->tail_rows.filtered && e->gave_stand_ins) ||
           (e->tail_rows.rejected && e->gave_doubts);
}

/* The store may have missed earlier withdrawals if it missed rows, and repeating them is harmless. */
static ts_status withdraw_tails(const file_pass *pass, ts_error *err)
{
    const ledger_entry *e = pass->known.entry;
    const size_t count = e ? list_length(e->tails) : 0;
    if (!count || (is_undated(pass) && pass->known.is_same))
        return TS_OK;
    for (size_t i = pass->resumes && !may_have_given_tail(e) ? count : 0; i < count; i++) {
        const given_tail *tail = &g_array_index(e->tails, given_tail, i);
        TRY(batch_withdraw_tail(pass->in->request->batch, 0, pass->spans[0].reading, str_of(tail->user),
                                tail->input_id, err));
    }
    return TS_OK;
}

/* A log that has just been rotated may have had only anonymous visitors so far. */
static bool may_lack_users(const file_pass *pass)
{
    const source_request *request = pass->in->request;
    return (request->is_following || pass->reader.feed->layout.dialect.format == FORMAT_ACCESS_LOG) &&
           ledger_has_had_rows(request->checkpoint);
}

static ts_status read_rows(file_pass *pass, ts_error *err)
{
    row_reader *p = &pass->reader;
    const ledger_entry *e = pass->known.entry;
    TRY(withdraw_tails(pass, err));
    TRY(row_reader_rows(p, err));
    pass->prefix = prefix_mark_of(&p->feed->passed);
    pass->lines = p->feed->lines;
    /* A tail that has been counted is not taken away just to wait for it. */
    const bool has_counted_tail =
        e && e->tail_size && pass->prefix.size == e->prefix.size && pass->known.is_same;
    pass->is_waiting = p->feed->ahead.size && pass->in->request->is_following && !has_counted_tail &&
                       file_is_fresh(stream_stamp(p->feed->stream));
    if (!pass->is_waiting)
        TRY(row_reader_last_line(p, true, err));
    return row_reader_judge(p, e && pass->resumes ? e->rows : (row_counts){0}, may_lack_users(pass), err);
}

static void record_stretch(const file_pass *pass, ledger_entry *e, prefix_mark end)
{
    size_t count = list_length(e->stretches);
    for (; count && g_array_index(e->stretches, stretch, count - 1).size > pass->known_size; count--) {
        stretch *cut = &g_array_index(e->stretches, stretch, count - 1);
        if (count > 1 && cut[-1].size >= pass->known_size)
            continue;
        *cut = (stretch){e->prefix.size, e->prefix.hash, cut->order_us};
        break;
    }
    if (e->stretches)
        g_array_set_size(e->stretches, (unsigned)count);
    if (end.size > pass->known_size)
        entry_add_stretch(e, (stretch){end.size, end.hash, (uint64_t)pass->order_us});
}

static ledger_entry *record_file(file_pass *pass)
{
    const row_reader *p = &pass->reader;
    ledger *l = pass->in->request->checkpoint;
    const source_request *request = pass->in->request;
    reading *from = pass->spans->reading;
    ledger_entry *e = pass->known.entry, *before = e ? NULL : file_at_path(pass);
    if (!e) {
        e = ledger_add(l, ENTRY_FILE);
        e->input.order_us = pass->order_us;
        if (before) /* an export may have been seen with its header alone */
            e->input.predecessor =
                row_total(before->rows) || before->tail_size ? before->input.id : before->input.predecessor;
    }
    const prefix_mark end = prefix_mark_of(&p->feed->passed);
    if (request->source->id_count)
        record_stretch(pass, e, end);
    if (may_have_given_tail(e)) /* withdrawing it is news for the store too */
        ledger_note_reading(e);
    e->head = p->feed->head;
    e->prefix = pass->prefix;
    e->lines = pass->lines;
    e->tail_size = end.size - e->prefix.size;
    e->tail_hash = end.hash;
    e->rows = row_counts_add(pass->resumes ? e->rows : (row_counts){0}, row_reader_whole_rows(p));
    e->tail_rows = p->tail_rows;

    e->is_waiting = pass->is_waiting;
    e->is_doubted = e->is_lost = e->is_unresumable = false;
    if (p->tail_user.size)
        entry_add_tail(e, e->input.id, buffer_str(&p->tail_user));
    ledger_place(l, e, pass->file->name, stream_stamp(p->feed->stream));
    intake_record_columns(p, e);
    intake_record(p, e, pass->resumes ? BATCH_APPENDED : pass->known.is_same ? BATCH_REREAD : BATCH_WHOLE);
    e->origin = from->origin;
    e->values_hash = p->counts.values_hash;
    from->is_copy |= is_undated(pass) && (entry_has_older_twin(e, pass->index) ||
                                          path_was_no_news(request->former, e->name, e->stamp));
    e->was_no_news = from->is_copy;
    if (before)
        entry_succeed(e, before, request->source, request->clues != NULL);
    return e;
}

static ts_status read_from_prefix(file_pass *pass, ledger_entry **out, ts_error *err)
{
    const ledger_entry *e = pass->known.entry;
    const bool resumes = e && pass->resumes;
    bool is_in_place = false;
    TRY(feed_jump(pass->reader.feed, resumes ? e->prefix : (prefix_mark){0}, resumes ? e->lines : 0,
                  &is_in_place, err));
    if (!is_in_place)
        return TS_OK;
    TRY(intake_prepare(pass->in, &pass->reader, err));
    begin_readings(pass);
    TRY(intake_settle(pass->in, &pass->reader, read_rows(pass, err), err));
    *out = record_file(pass);
    return TS_OK;
}

ts_status read_file(intake *in, const listed_file *file, feed *f, recognition known, GHashTable *index,
                    ledger_entry **out, ts_error *err)
{
    ledger_entry *e = known.entry;
    const file_stamp stamp = stream_stamp(f->stream);
    file_pass pass = {.in = in, .file = file, .known = known, .index = index};
    pass.reader = (row_reader){
        .feed = f, .plan = {.file = file->name, .undated_us = (int64_t)(stamp.modified_ns / 1000)}};
    *out = NULL;
    if (e) {
        const bool is_redated =
            is_undated(&pass) && (stamp.modified_ns != e->stamp.modified_ns || !known.is_same);
        const bool starts_over = entry_needs_reading_again(e) || is_redated;
        if (known.is_same && !starts_over) {
            e->is_waiting = false;
            ledger_place(in->request->checkpoint, e, file->name, stamp);
            *out = e;
            return TS_OK;
        }
        pass.resumes = !starts_over && !e->is_unresumable;
        pass.known_size = e->prefix.size + (known.has_same_tail ? e->tail_size : 0);
    }
    const ts_status status = read_from_prefix(&pass, out, err);
    row_reader_free(&pass.reader);
    return status;
}
