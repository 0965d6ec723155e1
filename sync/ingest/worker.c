/* What a worker does with one user, be it for a sync, a preview or a check. */
#include "sync/ingest/pass.h"

#include "mapping/lang/pattern.h"

ts_status worker_merge(worker *w, str packed, const spill_group *arrivals, int64_t erased_us,
                       pass_counts *counts, ts_error *err)
{
    if (!arrivals || !arrivals->count) {
        if (erased_us != NOT_ERASED)
            record_erase(w->record, erased_us);
        return TS_OK;
    }
    size_t unused = 0;
    merge_counts merged = {.excess_rows = arrivals->count + arrivals->dropped};
    if (!arrivals->dropped)
        merged = record_merge(w->record, arrivals->payloads, arrivals->count,
                              batch_readings(w->pass->batch, &unused), erased_us);
    pass_counts_add(counts, &(pass_counts){.rows = merged});
    for (size_t i = 0;
         (merged.new_rows || merged.replaced_rows) && !w->pass->is_dry_run && i < w->record->changes.count;
         i++)
        *VECTOR_PUSH(&w->changes) = w->record->changes.items[i];
    if (!merged.excess_rows)
        return TS_OK;
    observer_note(worker_observer(w),
                  "rejected %" G_GUINT64_FORMAT
                  " rows of user %.*s, who would have more than the limit of %d events; "
                  "if that is a bot or a placeholder, leave it out with the source's `where`",
                  merged.excess_rows, STR_ARG(arrivals->user), USER_MAX_EVENTS);
    return record_load(w->record, arrivals->user, packed, err);
}

record_header worker_compute(worker *w, int64_t clock_us, pass_counts *counts)
{
    timeline *t = record_timeline(w->record);
    const bool has_document = holder_has_document(w->record->holder, w->stored->config->definitions);
    profile_compute(has_document ? w->profiler : w->tagless, t, clock_us, &w->profile);
    w->profile.exists &= has_document;
    const profile computed = w->profile;
    if (w->stored->names)
        spelling_meet_user(w->stored->names, &w->met, t, computed.values);
    counts->users_computed += has_document;
    counts->keys_dropped += computed.keys_dropped;
    if (computed.gave_up && !counts->users_rejected && !w->counts.users_rejected)
        observer_note(worker_observer(w),
                      "user %.*s gets no document: " PATTERN_GAVE_UP_MESSAGE "; " PATTERN_GAVE_UP_HINT,
                      STR_ARG(computed.user));
    counts->users_rejected += computed.gave_up;
    w->document.size = 0;
    if (!computed.exists)
        return (record_header){.due_us = computed.due_us};
    profile_write(w->profiler, &computed, &w->document);
    return (record_header){.digest = hash_str(buffer_str(&w->document)) | 1, .due_us = computed.due_us};
}

ts_status worker_render(worker *w, str user, str packed, const partition_state *state, bool *agrees,
                        ts_error *err)
{
    const record_header stored = record_header_of(packed);
    TRY(record_load(w->record, user, packed, err));
    /* The document is the same at every clock from its computing until it is due. */
    const int64_t clock_us = packed.size ? MIN(state->clock_us, stored.due_us - 1) : 0;
    *agrees = worker_compute(w, clock_us, &(pass_counts){0}).digest == stored.digest;
    return TS_OK;
}
