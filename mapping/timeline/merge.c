/* Sorts a user's arrivals into their tracks, and accounts for each. */
#include "mapping/timeline/imports.h"
#include "mapping/timeline/rows.h"

/* A user's arrivals lie scattered over their partition. */
enum { PREFETCHED_ARRIVALS = 64 };

typedef struct {
    arrival *imports; /* kept until all of a source's are known */
    size_t import_count, accepted;
    bool was_erased;
} pending_arrivals;

static void add_doubt(record *r, const arrival *a)
{
    const kept_value doubt = {
        (subject_set)a->fingerprint, .time_us = a->time_us, .is_tail = a->is_tail, .input_count = 1,
        .inputs = {kept_input_of(r->tracks[a->from->source->index].source, a->input_id)}};
    r->is_changed |= kept_add_doubt(&r->kept, doubt);
}

static bool is_tail_of(const kept_value *k, const void *input)
{
    const kept_input *withdrawn = input;
    return k->is_tail && k->input_count && k->inputs[0].source == withdrawn->source &&
           k->inputs[0].token == withdrawn->token;
}

static void add_arrival(record *r, arrival *a, pending_arrivals *d, size_t most)
{
    track *t = &r->tracks[a->from->source->index];
    t->arrived_from = a->from;
    t->needs_review |= a->from->starts_over;
    if (a->is_withdrawal) {
        rows_withdraw_tail(r, t, a->input_id);
        imports_withdraw_tail(t, a->input_id);
        const kept_input input = kept_input_of(t->source, a->input_id);
        r->is_changed |= kept_remove_if(&r->kept, is_tail_of, &input);
        return;
    }
    d->accepted += !a->is_uncounted;
    if (a->from->source->kind == SOURCE_EVENTS) {
        rows_add(r, t, a, most);
        return;
    }
    if (!d->imports)
        d->imports = ARENA_NEW(&r->memory, arrival, most);
    d->imports[d->import_count++] = *a;
}

static void merge_imports(record *r, track *t, pending_arrivals *d)
{
    size_t count = 0;
    for (size_t i = 0; i < d->import_count; i++) {
        const arrival a = d->imports[i];
        if (a.from->source == t->source->config) {
            d->imports[i] = d->imports[count];
            d->imports[count++] = a;
        }
    }
    imports_merge(r, t, d->imports, count, d->was_erased);
}

static void merge_track(record *r, track *t, pending_arrivals *d, reading *const *readings)
{
    if (t->source->config->kind == SOURCE_TAGS)
        merge_imports(r, t, d);
    else if (t->source->config->id_count)
        rows_merge_by_id(r, t, readings);
    else
        rows_merge_by_content(r, t, readings);
}

static size_t count_events(const record *r)
{
    size_t count = 0;
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++)
        count += track_event_count(t);
    return count;
}

merge_counts record_merge(record *r, const str *arrivals, size_t count, reading *const *readings,
                          int64_t erased_us)
{
    merge_counts counts = {0};
    pending_arrivals d = {.was_erased = erased_us != NOT_ERASED};
    for (size_t i = 0; i < count && i < PREFETCHED_ARRIVALS; i++) {
        __builtin_prefetch(arrivals[i].data);
        __builtin_prefetch(arrivals[i].data + arrivals[i].size - 1);
    }
    for (size_t i = 0; i < count; i++) {
        arrival a = arrival_unpack(arrivals[i], readings);
        if (a.from->is_discarded)
            continue;
        if (G_UNLIKELY(a.is_doubt))
            add_doubt(r, &a);
        else if (!a.is_withdrawal && a.time_us <= erased_us)
            counts.erased_rows += !a.is_uncounted;
        else
            add_arrival(r, &a, &d, count - i);
    }
    for (track *t = r->tracks; t < r->tracks + r->track_count; t++)
        if (t->arrived_from)
            merge_track(r, t, &d, readings);
    for (size_t i = 0; i < r->changes.count; i++) {
        counts.new_rows += r->changes.items[i].new_rows;
        counts.replaced_rows += r->changes.items[i].replaced_rows;
    }
    counts.repeated_rows = d.accepted - MIN(d.accepted, counts.new_rows);

    if (erased_us != NOT_ERASED)
        record_erase(r, erased_us);
    if (erased_us != NOT_ERASED && record_is_empty(r))
        return (merge_counts){.erased_rows = counts.erased_rows + d.accepted};
    if (counts.new_rows && count_events(r) > USER_MAX_EVENTS)
        return (merge_counts){.erased_rows = counts.erased_rows, .excess_rows = d.accepted};
    return counts;
}

void record_add_arrivals(record *r, const source_config *source, const str *arrivals, size_t count,
                         reading *const *readings)
{
    for (size_t i = 0; i < count; i++) {
        arrival a = arrival_unpack(arrivals[i], readings);
        if (a.from->source == source && !a.from->is_discarded && !a.is_withdrawal)
            rows_add(r, &r->tracks[source->index], &a, count - i);
    }
}
