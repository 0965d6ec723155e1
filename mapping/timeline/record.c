#include "mapping/timeline/record.h"

#include "mapping/model/alias.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/links.h"
#include "mapping/timeline/shares.h"

record *record_new(const catalog *c)
{
    record *r = g_new0(record, 1);
    r->catalog = c;
    r->track_count = r->source_count = c->sources->len;
    r->tracks = g_new0(track, 2 * r->source_count);
    for (size_t i = 0; i < 2 * r->source_count; i++)
        r->tracks[i].source = catalog_source(c, i % r->source_count);

    return r;
}

void record_free(record *r)
{
    if (!r)
        return;
    for (size_t i = 0; i < 2 * r->source_count; i++) {
        g_free(r->tracks[i].rows.items);
        g_free(r->tracks[i].entries.items);
    }
    g_free(r->tracks);
    g_free(r->kept.items);
    g_free(r->linked.items);
    g_free(r->shares.items);
    g_free(r->heard.items);
    g_free(r->deciding.items);
    text_table_free(&r->texts);
    arena_free(&r->memory);
    buffer_free(&r->scratch);
    arena_free(&r->merge_memory);
    g_free(r->changes.items);
    g_free(r);
}

void record_clear(record *r, str user)
{
    enum { KEPT_ROWS = 1 << 16 }; /* a bot's memory is not held for the rest of the run */
    arena_reset(&r->memory);
    text_table_clear(&r->texts);
    for (size_t i = 0; i < r->track_count; i++) {
        track *t = &r->tracks[i];
        if (t->rows.capacity > KEPT_ROWS) {
            g_clear_pointer(&t->rows.items, g_free);
            t->rows.capacity = 0;
        }
        t->rows.count = t->entries.count = t->blank_count = 0;
        t->arrived_from = NULL;
        t->needs_review = false;
        if (i < r->source_count)
            text_table_append(&r->texts, str_of(t->source->name));
    }
    r->is_changed = r->hides_repeats = false;
    r->track_count = r->source_count;
    r->changes.count = r->kept.count = 0;
    r->linked.count = r->latest_owner = r->shares.count = r->heard.count = r->deciding.count = 0;
    r->holder = name_is_alias(r->catalog->adopted->alias_kinds, user) ? HOLDER_VISITOR : HOLDER_USER;
    record_set_alias(r, r->holder == HOLDER_USER ? STR("") : user);
    r->view = (timeline){.user = user, .texts = &r->texts, .scratch = &r->memory, .record = r};
}

bool record_is_empty(const record *r)
{
    for (size_t i = 0; i < r->source_count; i++)
        if (r->tracks[i].rows.count || r->tracks[i].entries.count)
            return false;
    return !r->kept.count && !r->linked.count;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_spared(const spared_data *spared, record *r, const track *t, const event_row *row)
{
    return (spared->has_row && spared->has_row(spared->context, r, row)) ||
           (spared->links && row_is_link(t, row) && times_have(spared->links, row->time_us));
}

/* Returns the time of the last row dropped, or INT64_MIN. `spared` is NULL for an erasure. */
static int64_t drop_rows_until(record *r, track *t, int64_t until_us, const spared_data *spared)
{
    event_row *rows = t->rows.items;
    size_t old = 0, kept = 0;
    while (old < t->rows.count && rows[old].time_us <= until_us)
        old++;
    if (!old)
        return INT64_MIN;
    /* With `id`, a correction stays as long as a row that it replaces: else that one would count again. */
    g_autoptr(GArray) replaced = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = old; spared && t->source->config->id_count && i < t->rows.count; i++)
        if (!rows[i].copies)
            g_array_append_val(replaced, rows[i].fingerprint);
    g_array_sort(replaced, by_number);
    int64_t last_us = INT64_MIN;
    for (size_t i = 0; i < t->rows.count; i++) {
        if (i >= old || g_array_binary_search(replaced, &rows[i].fingerprint, by_number, NULL) ||
            (spared && is_spared(spared, r, t, &rows[i])))
            rows[kept++] = rows[i];
        else
            last_us = rows[i].time_us;
    }
    r->is_changed |= kept < t->rows.count;
    t->rows.count = kept;
    return last_us;
}

int64_t record_trim(record *r, int64_t until_us, const spared_data *spared)
{
    int64_t lost_us = INT64_MIN;
    for (size_t i = 0; i < r->source_count; i++) {
        const int64_t dropped_us = drop_rows_until(r, &r->tracks[i], until_us, spared);
        const int64_t replaced_us = imports_trim(&r->tracks[i], until_us, spared->tags);
        lost_us = MAX(lost_us, MAX(dropped_us, replaced_us));
    }
    r->is_changed |= lost_us != INT64_MIN;
    return lost_us;
}

/* The doubt that the erasure itself leaves has no input. */
static bool is_erased(const kept_value *k, const void *erased_us)
{
    return k->input_count && k->time_us <= *(const int64_t *)erased_us;
}

void record_erase(record *r, int64_t erased_us)
{
    bool is_back = r->linked.count > 0;
    for (track *t = r->tracks; t < r->tracks + r->source_count; t++) {
        drop_rows_until(r, t, erased_us, NULL);
        r->is_changed |= imports_erase(t, erased_us);
        is_back |= track_event_count(t) > 0;
    }
    r->is_changed |= kept_remove_if(&r->kept, is_erased, &erased_us);
    if (!is_back && r->shares.count)
        shares_drop(r);
    if (is_back || record_is_empty(r))
        return;
    for (track *t = r->tracks; t < r->tracks + r->track_count; t++)
        t->rows.count = t->entries.count = 0;
    r->kept.count = 0;
    r->is_changed = true;
}

/* Merges a track's events into the `count` that are at the start of `events`, from the back. At equal times
 * the earlier source comes first. */
static void merge_track(event *events, size_t count, const track *t, size_t added)
{
    event *to = events + count + added;
    for (size_t i = t->rows.count; i--;) {
        const event_row *row = &t->rows.items[i];
        while (count && events[count - 1].time_us > row->time_us)
            *--to = events[--count];
        for (uint32_t copies = row->copies; copies; copies--)
            *--to = (event){row->time_us, row->cells, row->cells[SLOT_SESSION]};
    }
}

timeline *record_timeline(record *r)
{
    if (G_UNLIKELY(r->shares.count))
        shares_hide_repeats(r);
    size_t *sizes = ARENA_NEW(&r->memory, size_t, r->track_count);
    size_t total = 0;
    r->view.has_imports = false;
    for (size_t i = 0; i < r->track_count; i++) {
        total += sizes[i] = track_event_count(&r->tracks[i]);
        r->view.has_imports |= r->tracks[i].entries.count > 0;
    }
    r->view.events = ARENA_NEW(&r->memory, event, total);
    r->view.event_count = 0;
    /* What was done before a login comes before it. */
    for (size_t source = 0; source < r->source_count; source++) {
        for (size_t i = source + r->track_count; i >= r->source_count;) {
            i -= r->source_count;
            merge_track(r->view.events, r->view.event_count, &r->tracks[i], sizes[i]);
            r->view.event_count += sizes[i];
        }
    }
    return &r->view;
}
