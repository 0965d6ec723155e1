#include "sync/ingest/words.h"

#include "mapping/timeline/words.h"
#include "sync/query/view.h"

static ts_status load_sample(loaded_store *ls, const batch *b, spill_slice *sample, erasure **erased,
                             ts_error *err)
{
    enum { SAMPLED_ROWS_A_USER = 1000 };
    g_auto(user_list) users = {0};
    /* Not of aliases, of which one user may have many. */
    TRY(spill_load(batch_rows(b, ROWS_OF_USERS), 0, 0, SAMPLED_ROWS_A_USER, sample, err));
    for (size_t i = 0; i < sample->count; i++)
        user_list_borrow(&users, sample->groups[i].user);
    *erased = g_new(erasure, users.count + 1);
    return erasures_find(ls->workspace->store, users.items, users.count, *erased, err);
}

/* Any partition is a fair sample. */
ts_status words_choose(loaded_store *ls, const batch *b, uint64_t revision, ts_error *err)
{
    const catalog *c = ls->root.catalog;
    g_auto(spill_slice) sample = {0};
    g_autofree erasure *erased = NULL;
    for (size_t i = 0; i < c->sources->len; i++) {
        stored_source *source = catalog_source(c, i);
        if (source->number <= revision || source->config->kind != SOURCE_EVENTS ||
            !batch_touches(b, source->config, 0))
            continue;
        if (!erased)
            TRY(load_sample(ls, b, &sample, &erased, err));
        g_auto(word_counts) census = {0};
        for (size_t k = 0; k < sample.count; k++)
            if (erased[k].time_us == NOT_ERASED)
                word_counts_add(&census, source->config, sample.groups[k].payloads, sample.groups[k].count,
                                batch_readings(b, &(size_t){0}));
        word_counts_finish(&census, source);
    }
    return TS_OK;
}

typedef struct {
    uint64_t source_number;
    size_t source;
    uint32_t number;
    atomic_bool is_used;
} word_search;

typedef struct {
    loaded_store *stored;
    VECTOR(word_search) words;
    atomic_size_t unfound;
} word_census;

static ts_status find_words(void *context, size_t thread G_GNUC_UNUSED, timeline *t, ts_error *err)
{
    word_census *c = context;
    for (word_search *w = c->words.items; w < c->words.items + c->words.count; w++) {
        const track *from = &t->record->tracks[w->source];
        if (!w->is_used && from->rows.count &&
            text_table_find(t->texts, from->source->words.texts[w->number]) != TEXT_NONE)
            c->unfound -= !atomic_exchange(&w->is_used, true);
    }
    /* Words are common, so this usually comes within the first partition. */
    return c->unfound ? TS_OK : error_set(err, TS_ERR_STOPPED, "every word is in use");
}

static ts_status blank_unused(void *context, operations *along G_GNUC_UNUSED, ts_error *err G_GNUC_UNUSED)
{
    const word_census *c = context;
    catalog *stored = c->stored->root.catalog;
    for (const word_search *w = c->words.items; w < c->words.items + c->words.count; w++)
        if (!w->is_used && catalog_source(stored, w->source)->number == w->source_number)
            catalog_blank_word(stored, catalog_source(stored, w->source), w->number);
    return TS_OK;
}

static ts_status drop_unused(word_census *c, ts_error *err)
{
    loaded_store *ls = c->stored;
    for (size_t i = 0; i < ls->root.catalog->sources->len; i++) {
        const stored_source *source = catalog_source(ls->root.catalog, i);
        for (uint32_t k = 0; k < source->words.count; k++)
            if (source->words.texts[k].size)
                *VECTOR_PUSH(&c->words) = (word_search){source->number, i, .number = k};
    }
    c->unfound = c->words.count;
    const store_view view = store_view_of(ls);
    const ts_status status =
        c->unfound ? store_view_scan(&view, &(scan_request){0}, find_words, c, err) : TS_OK;
    if (!c->unfound)
        return TS_OK;
    return status == TS_OK ? loaded_store_edit(ls, blank_unused, c, err) : status;
}

ts_status words_drop_unused(loaded_store *ls, ts_error *err)
{
    if (!*note_text(&ls->root, NOTE_WORDS_UNCHECKED) || ls->root.catalog->is_settling)
        return TS_OK;
    word_census census = {.stored = ls};
    const ts_status status = drop_unused(&census, err);
    g_free(census.words.items);
    return status == TS_OK ? record_note(ls, ON_WORDS_CHECKED, NULL, err) : status;
}
